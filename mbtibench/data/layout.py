"""From a table with a row per author, or a row per post, to a corpus."""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from mbtibench.core.arrays import offsets_of
from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import UserError
from mbtibench.core.files import path_digest
from mbtibench.core.traits import AXES, TYPES
from mbtibench.data import labels as label_reader
from mbtibench.data.files import Table, as_text, column_key, existing_file, read_table
from mbtibench.data.settings import DataSettings

TEXT_COLUMNS = ("posts", "text", "body", "comment", "post", "comments", "essay", "tweet", "tweets", "content")
AUTHOR_COLUMN = re.compile(r"(?:author|user|participant|screen|#auth)[ _-]?(?:id|name)?")
SEPARATOR = "|||"
SINGLE_POST_CHARACTERS = 1000  # a median row shorter than this is a post; essays are longer
NO_COLUMN = "none"
UNGROUPED = "rows look like single posts, and authors could not be kept apart; data.author_column names their column"


def read_corpus(path: str | Path, settings: DataSettings, *, labelled: bool = True) -> Corpus:
    names = (column_key(settings.text_column),) if settings.text_column else TEXT_COLUMNS
    table = read_table(
        path,
        # A title that reads "Posts" is no header: a labelled file has two columns or more.
        lambda cells: any(name in cells for name in names) and sum(map(bool, cells)) > labelled,
        f"a text column ({', '.join(names[:4])}){' and a label column' * labelled}; data.text_column names another",
    )
    text_column, author_column = _text_column(table, names), _author_column(table, settings)
    posts = [split_posts(cell) for cell in table.columns[text_column]]
    if not any(posts):
        raise UserError(f"{table.file_name}: the corpus is empty, since no row has text in column {text_column!r}")

    traits, labels, soft_labels, clarity = AXES, np.zeros((len(posts), len(AXES)), np.int8), None, None
    if labelled:
        taken = (text_column, author_column)
        traits, labels = label_reader.read_labels(table, settings.type_column, settings.trait_columns, taken)
    if labelled and traits == AXES:
        soft_labels = label_reader.read_soft_labels(table, labels)
        clarity = label_reader.read_clarity(table, soft_labels)

    if labelled and not author_column and settings.author_column != NO_COLUMN:
        _refuse_hidden_authors(table, text_column, labels)

    notes = list(table.notes)
    if traits != AXES and not settings.trait_columns:
        notes.append(f"no types found; the traits are the y/n columns {', '.join(trait.name for trait in traits)}")
    first_rows = list(range(len(posts)))
    if author_column:
        values = np.hstack([part for part in (labels, soft_labels, clarity) if part is not None])
        first_rows = _gather(table, author_column, posts, values)
    elif (
        np.median([len(row) for row in posts]) <= 1
        and np.median([sum(map(len, row)) for row in posts]) < SINGLE_POST_CHARACTERS
    ):
        notes.append(UNGROUPED)
    posts = [posts[row] for row in first_rows]
    if silent := sum(not row for row in posts):
        notes.append(f"authors with no text, kept as they are: {silent}")
    return Corpus(
        *pack_posts(posts),
        labels=labels[first_rows],
        traits=traits,
        clarity=None if clarity is None else clarity[first_rows],
        soft_labels=None if soft_labels is None else soft_labels[first_rows],
        name=table.file_name,
        file_sha256=path_digest(existing_file(path)),
        notes=tuple(notes),
        author_names=np.array(table.texts(author_column), object)[first_rows].tolist() if author_column else None,
    )


def from_texts(texts: Sequence[str | Sequence[str]], types: Sequence[str] | None = None) -> Corpus:
    """A corpus from each author's text, or list of posts, and their type."""
    if isinstance(texts, str) or not len(texts) or (types is not None and len(types) != len(texts)):
        raise UserError("pass a list of texts, one per author, and as many types")
    labels = np.zeros((len(texts), len(AXES)), np.int8)
    if types is not None:
        labels = label_reader.read_types(Table("types", {"type": list(types)}, list(range(len(types)))), "type")
    return Corpus(*pack_posts([split_posts(text) for text in texts]), labels, name="texts")


def split_posts(cell: Any) -> list[str]:
    """A cell holds one post, posts joined by `|||`, or a list of posts."""
    if isinstance(cell, str) and cell[:2] in ("['", '["') and cell[-2:] in ("']", '"]'):  # as pandas saves a list
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            cell = ast.literal_eval(cell)
    text = SEPARATOR.join(map(as_text, cell)) if isinstance(cell, list | tuple) else as_text(cell)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return [post for post in map(str.strip, text.split(SEPARATOR)) if post]


def pack_posts(posts: list[list[str]]) -> tuple[pa.LargeStringArray, np.ndarray]:
    # JSON and command lines can carry half a surrogate pair, which is no character.
    encoded = [post.encode(errors="replace") for row in posts for post in row]
    offsets = offsets_of(np.fromiter(map(len, encoded), np.int64, len(encoded)))
    packed = pa.LargeStringArray.from_buffers(len(encoded), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))
    return packed, offsets_of(np.array([len(row) for row in posts], dtype=np.int64))


def _text_column(table: Table, names: tuple[str, ...]) -> str:
    found = [name for name in names if name in table.columns]
    if len(found) == 1:
        return found[0]
    # `posts` may be a count and `comment` a remark. Only a column with most of the text by far is beyond doubt.
    sizes = {name: sum(map(len, table.texts(name))) for name in found}
    longest = max(found, key=sizes.__getitem__)
    if sizes[longest] < 0.9 * sum(sizes.values()):
        raise UserError(f"{table.file_name}: any of the columns {found} could hold the text; set data.text_column")
    return longest


def _author_column(table: Table, settings: DataSettings) -> str | None:
    if settings.author_column == NO_COLUMN:
        return None
    if settings.author_column:
        return label_reader.named_column(table, settings.author_column, "data.author_column")
    return next(filter(AUTHOR_COLUMN.fullmatch, table.columns), None)


def _refuse_hidden_authors(table: Table, text_column: str, labels: np.ndarray) -> None:
    """A column whose values repeat, always with the same labels, probably names authors, who would leak."""
    _, kinds = np.unique(labels, axis=0, return_inverse=True)
    for column in table.columns.keys() - {text_column}:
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


def _gather(table: Table, column: str, posts: list[list[str]], values: np.ndarray) -> list[int]:
    """Move each author's posts to their first row, and return those rows."""
    first_row: dict[str, int] = {}
    owners = []
    for row, author in enumerate(table.texts(column)):
        if not author:
            raise table.error(row, f"column {column!r} is empty; every row needs its author")
        owners.append(first_row.setdefault(author.casefold(), row))
        if owners[row] != row:
            posts[owners[row]] += posts[row]
    for row in np.flatnonzero((values != values[owners]).any(axis=1)).tolist():
        # The message names rows, not the author: errors are stored with the run.
        raise table.error(row, f"this author has conflicting labels; see also row {table.row_numbers[owners[row]]}")
    return list(first_row.values())
