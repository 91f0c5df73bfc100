"""From a table with a row per author, or a row per post, to a corpus."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mbtibench.core.arrays import as_numpy, offsets_of
from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import UserError
from mbtibench.core.files import path_digest
from mbtibench.core.traits import AXES
from mbtibench.data import authors
from mbtibench.data import labels as label_reader
from mbtibench.data.files import Table, existing_file, read_table
from mbtibench.data.posts import TEXT_COLUMNS, split_posts, text_candidates, text_columns
from mbtibench.spec.schema import DataSettings

SINGLE_POST_CHARACTERS = 1000  # a median row shorter than this is a post; essays are longer
UNGROUPED = "rows look like single posts, and authors could not be kept apart; data.author_column names their column"


class Reading(NamedTuple):
    """A corpus, with what is needed to compare its authors with another file's."""

    corpus: Corpus
    author_column: str | None
    possible_names: dict[str, list[str]]  # by column, a cell per author: that column, or else all but the text


def read_corpus(path: str | Path, settings: DataSettings, *, labelled: bool = True) -> Corpus:
    """The corpus in a file. Bad input raises a UserError that names its cause."""
    return read_file(path, settings, labelled=labelled).corpus


def read_file(path: str | Path, settings: DataSettings, *, labelled: bool = True) -> Reading:
    """`read_corpus`, with the columns that may name the authors."""

    def is_header(cells: list[str]) -> bool:
        # A title that reads "Posts" is no header: a labelled file has two columns or more.
        return bool(text_candidates(cells, settings.text_column)) and sum(map(bool, cells)) > labelled

    wanted = f"a text column ({settings.text_column or ', '.join(TEXT_COLUMNS[:4])})"
    wanted += " and a label column" if labelled else ""
    table = read_table(path, is_header, f"{wanted}; data.text_column names another", settings.encoding)
    with_text = text_columns(table, settings.text_column)
    author_column = authors.author_column(table, settings.author_column, is_one_of_two=bool(settings.test_path))
    posts, offsets = split_posts(zip(*(table.columns[name] for name in with_text), strict=True))
    if not len(posts):
        raise UserError(f"{table.file_name}: the corpus is empty, since no row has text in column {with_text[0]!r}")

    corpus, notes, possible_names = _unlabelled(posts, offsets), list(table.notes), {}
    if labelled:
        corpus = _with_labels(corpus, table, settings, taken=[*with_text, author_column])
        if not author_column and settings.author_column != authors.NO_COLUMN:
            possible_names = {name: table.texts(name) for name in table.columns if name not in with_text}
            authors.refuse_hidden_authors(possible_names, corpus.labels, table.file_name)
        if not corpus.has_types and not settings.trait_columns:
            notes.append(label_reader.describe_choice(table, corpus.traits))
    if author_column:
        corpus = authors.by_author(corpus, table, author_column)
        possible_names = {author_column: corpus.author_names or []}
    elif _look_like_single_posts(corpus):
        corpus = replace(corpus, unit="posts")
        notes.append(UNGROUPED)
    if silent := np.count_nonzero(np.diff(corpus.post_offsets) == 0):
        notes.append(f"{corpus.unit} with no text, kept as they are: {silent}")
    corpus = replace(corpus, name=table.file_name, file_sha256=path_digest(existing_file(path)), notes=tuple(notes))
    return Reading(corpus, author_column, possible_names)


def from_texts(texts: Sequence[str | Sequence[str]], types: Sequence[str] | None = None) -> Corpus:
    """A corpus from each author's text, or list of posts, and their type."""
    if isinstance(texts, str) or not len(texts) or (types is not None and len(types) != len(texts)):
        raise UserError("pass a list of texts, one per author, and as many types")
    corpus = _unlabelled(*split_posts([text] for text in texts))
    if types is None:
        return corpus
    table = Table("types", {"type": list(types)}, list(range(len(types))))
    return replace(corpus, traits=AXES, labels=label_reader.read_types(table, "type"))


def _unlabelled(posts: pa.LargeStringArray, offsets: np.ndarray) -> Corpus:
    return Corpus(posts, offsets, np.zeros((len(offsets) - 1, 0), np.int8), traits=(), name="texts")


def _with_labels(rows: Corpus, table: Table, settings: DataSettings, taken: list[str | None]) -> Corpus:
    traits, labels = label_reader.read_labels(table, settings.type_column, settings.trait_columns, taken)
    if traits != AXES:
        return replace(rows, traits=traits, labels=labels)
    soft_labels = label_reader.read_soft_labels(table, labels)
    clarity = label_reader.read_clarity(table, soft_labels)
    return replace(rows, traits=AXES, labels=labels, soft_labels=soft_labels, clarity=clarity)


def _look_like_single_posts(rows: Corpus) -> bool:
    if np.median(np.diff(rows.post_offsets)) > 1:
        return False
    characters = np.diff(offsets_of(as_numpy(pc.utf8_length(rows.posts)))[rows.post_offsets])
    return bool(np.median(characters) < SINGLE_POST_CHARACTERS)
