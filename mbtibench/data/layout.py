"""From a table with a row per author, or a row per post, to a corpus."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mbtibench.core.arrays import as_numpy, offsets_of
from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import UserError
from mbtibench.core.files import path_digest
from mbtibench.core.traits import AXES, TYPES
from mbtibench.data import labels as label_reader
from mbtibench.data.files import Table, existing_file, read_table
from mbtibench.data.posts import TEXT_COLUMNS, split_posts, text_candidates, text_columns
from mbtibench.data.settings import DataSettings

AUTHOR_COLUMN = re.compile(r"(?:author|user|participant|screen|#auth)[ _-]?(?:id|name)?")
SINGLE_POST_CHARACTERS = 1000  # a median row shorter than this is a post; essays are longer
NO_COLUMN = "none"
UNGROUPED = "rows look like single posts, and authors could not be kept apart; data.author_column names their column"


def read_corpus(path: str | Path, settings: DataSettings, *, labelled: bool = True) -> Corpus:
    def is_header(cells: list[str]) -> bool:
        # A title that reads "Posts" is no header: a labelled file has two columns or more.
        return bool(text_candidates(cells, settings.text_column)) and sum(map(bool, cells)) > labelled

    wanted = f"a text column ({settings.text_column or ', '.join(TEXT_COLUMNS[:4])})"
    wanted += " and a label column" if labelled else ""
    table = read_table(path, is_header, f"{wanted}; data.text_column names another")
    with_text, author_column = text_columns(table, settings.text_column), _author_column(table, settings)
    posts, offsets = split_posts(zip(*(table.columns[name] for name in with_text), strict=True))
    if not len(posts):
        raise UserError(f"{table.file_name}: the corpus is empty, since no row has text in column {with_text[0]!r}")

    rows, notes = _unlabelled(posts, offsets), list(table.notes)
    if labelled:
        rows = _with_labels(rows, table, settings, taken=[*with_text, author_column])
    if labelled and not author_column and settings.author_column != NO_COLUMN:
        _refuse_hidden_authors(table, with_text, rows.labels)
    if not rows.has_types and not settings.trait_columns:
        notes.append(f"no types found; the traits are the y/n columns {', '.join(t.name for t in rows.traits)}")
    if not author_column and _look_like_single_posts(rows):
        notes.append(UNGROUPED)
    corpus = _by_author(rows, table, author_column) if author_column else rows
    if silent := np.count_nonzero(np.diff(corpus.post_offsets) == 0):
        notes.append(f"authors with no text, kept as they are: {silent}")
    return replace(corpus, name=table.file_name, file_sha256=path_digest(existing_file(path)), notes=tuple(notes))


def from_texts(texts: Sequence[str | Sequence[str]], types: Sequence[str] | None = None) -> Corpus:
    """A corpus from each author's text, or list of posts, and their type."""
    if isinstance(texts, str) or not len(texts) or (types is not None and len(types) != len(texts)):
        raise UserError("pass a list of texts, one per author, and as many types")
    corpus = _unlabelled(*split_posts([text] for text in texts))
    if types is None:
        return corpus
    table = Table("types", {"type": list(types)}, list(range(len(types))))
    return replace(corpus, labels=label_reader.read_types(table, "type"))


def _unlabelled(posts: pa.LargeStringArray, offsets: np.ndarray) -> Corpus:
    return Corpus(posts, offsets, np.zeros((len(offsets) - 1, len(AXES)), np.int8), name="texts")


def _with_labels(rows: Corpus, table: Table, settings: DataSettings, taken: list[str | None]) -> Corpus:
    traits, labels = label_reader.read_labels(table, settings.type_column, settings.trait_columns, taken)
    if traits != AXES:
        return replace(rows, traits=traits, labels=labels)
    soft_labels = label_reader.read_soft_labels(table, labels)
    return replace(rows, labels=labels, soft_labels=soft_labels, clarity=label_reader.read_clarity(table, soft_labels))


def _look_like_single_posts(rows: Corpus) -> bool:
    if np.median(np.diff(rows.post_offsets)) > 1:
        return False
    characters = np.diff(offsets_of(as_numpy(pc.utf8_length(rows.posts)))[rows.post_offsets])
    return bool(np.median(characters) < SINGLE_POST_CHARACTERS)


def _author_column(table: Table, settings: DataSettings) -> str | None:
    if settings.author_column == NO_COLUMN:
        return None
    if settings.author_column:
        return label_reader.named_column(table, settings.author_column, "data.author_column")
    return next(filter(AUTHOR_COLUMN.fullmatch, table.columns), None)


def _refuse_hidden_authors(table: Table, with_text: list[str], labels: np.ndarray) -> None:
    """A column whose values repeat, always with the same labels, probably names authors, who would leak."""
    _, kinds = np.unique(labels, axis=0, return_inverse=True)
    for column in table.columns.keys() - set(with_text):
        cells = table.texts(column)
        distinct = len(set(cells))
        repeats = len(cells) - distinct >= max(10, len(cells) / 4)
        is_label = len({cell.upper()[:4] for cell in cells} - set(TYPES)) == 0  # such as INFP beside infp-T
        if (
            repeats
            and not is_label
            and 1 < kinds.max() + 1 < distinct == len(set(zip(cells, kinds.tolist(), strict=True)))
        ):
            raise UserError(
                f"{table.file_name}: column {column!r} looks as if it names authors; set data.author_column to it, "
                f"or to {NO_COLUMN} if every row is another author"
            )


def _by_author(rows: Corpus, table: Table, column: str) -> Corpus:
    """Gather each author's posts, in the order of the authors' first rows."""
    names, first_row = table.texts(column), dict[str, int]()
    if "" in names:
        raise table.error(names.index(""), f"column {column!r} is empty; every row needs its author")
    owners = np.array([first_row.setdefault(name.casefold(), row) for row, name in enumerate(names)])
    values = np.hstack([part for part in (rows.labels, rows.soft_labels, rows.clarity) if part is not None])
    for row in np.flatnonzero((values != values[owners]).any(axis=1)).tolist():
        # The message names rows, not the author: errors are stored with the run.
        raise table.error(row, f"this author has conflicting labels; see also row {table.row_numbers[owners[row]]}")
    firsts, sizes = np.unique(owners, return_counts=True)
    ordered = rows.subset(np.argsort(owners, kind="stable"))
    return replace(
        rows.subset(firsts),
        posts=ordered.posts,
        post_offsets=ordered.post_offsets[offsets_of(sizes)],
        author_names=[names[row] for row in firsts],
    )
