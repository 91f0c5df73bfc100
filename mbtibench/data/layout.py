"""From a user's files to a corpus: a row per author or per post, labels beside them or in another file."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from mbtibench.core.arrays import as_arrow, as_numpy, offsets_of
from mbtibench.core.cache import Cache
from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import UserError
from mbtibench.core.traits import AXES
from mbtibench.data import authors, joined, labelling, labels, large, post_rows, stamps
from mbtibench.data.files import Table, column_key, existing_file, read_table
from mbtibench.data.post_rows import PostRows
from mbtibench.data.posts import posts_in, split_posts, text_columns, unlabelled
from mbtibench.spec.schema import DataSettings

SINGLE_POST_CHARACTERS = 1000  # a median row shorter than this is a post; essays are longer
UNGROUPED = "rows look like single posts, and authors could not be kept apart; data.author_column names their column"


class Reading(NamedTuple):
    """A corpus, with what is needed to compare its authors with another file's."""

    corpus: Corpus
    author_column: str | None
    possible_names: dict[str, list[str]]  # by column, a cell per author: that column, or else all but the text

    @classmethod
    def of_named_authors(cls, corpus: Corpus, column: str, settings: DataSettings) -> "Reading":
        """For a corpus whose rows have been gathered by author."""
        return cls(_with_first_posts(corpus, settings.max_posts), column, {column: corpus.author_names or []})


def read_corpus(path: str | Path, settings: DataSettings, *, labelled: bool = True) -> Corpus:
    """The corpus in a file or a folder. Bad input raises a UserError that names its cause."""
    return read_path(path, settings, Cache(), labelled=labelled).corpus


def read_path(path: str | Path, settings: DataSettings, cache: Cache, *, labelled: bool = True) -> Reading:
    """`read_corpus`, with the columns that may name the authors."""
    if (folder := Path(path).expanduser()).is_dir():
        return _read_folder(folder, settings, cache, labelled)
    file = existing_file(path)
    if labelled and settings.labels_path:
        corpus = joined.read_joined(post_rows.in_file(file, settings), settings.labels_path, settings, cache)
        return Reading.of_named_authors(corpus, column_key(settings.author_column or "author"), settings)
    if labelled and (streamed := large.read_streamed(file, settings, cache)):
        reading = Reading.of_named_authors(*streamed, settings)
    else:
        table = read_table(file, *post_rows.header_with_text(settings, 1 + labelled), settings.encoding)
        reading = from_table(table, settings, labelled=labelled)
    return reading._replace(corpus=replace(reading.corpus, file_sha256=stamps.sha256(file)))


def from_table(table: Table, settings: DataSettings, *, labelled: bool = True) -> Reading:
    """The corpus in a table that has the text and the labels, wherever that table came from."""
    with_text = text_columns(table, settings.text_column)
    author_column, id_column = authors.author_and_id_columns(table, settings)
    posts, offsets = posts_in(table, with_text)
    if not len(posts):
        raise UserError(f"{table.file_name}: the corpus is empty, since no row has text in column {with_text[0]!r}")

    corpus = replace(unlabelled(posts, offsets), name=table.file_name, notes=table.notes)
    if labelled:
        corpus = labelling.with_labels(corpus, table, settings, taken=[*with_text, author_column, id_column])
    if author_column:
        are_ids = author_column == id_column and not settings.author_column
        corpus = authors.by_author(corpus, table, author_column, id_column, are_ids)
        return Reading.of_named_authors(
            labelling.only_labelled(corpus) if labelled else corpus, author_column, settings
        )

    if id_column:
        corpus = authors.with_distinct_ids(corpus, table, id_column)
    if _look_like_single_posts(corpus):
        corpus = replace(corpus, unit="posts").noting(UNGROUPED)
    possible_names = {}
    if labelled:
        kept = np.flatnonzero(labelling.has_a_label(corpus)).tolist()
        corpus = labelling.only_labelled(corpus)
        if settings.author_column != authors.NO_COLUMN:
            others = {name: table.texts(name) for name in table.columns if name not in with_text}
            possible_names = {name: [cells[row] for row in kept] for name, cells in others.items()}
            authors.refuse_hidden_authors(possible_names, corpus, table.file_name)
    return Reading(_with_first_posts(corpus, settings.max_posts), None, possible_names)


def with_usual_ids(settings: DataSettings, table: Table, columns: Sequence[str]) -> DataSettings:
    """With the first of these columns that tells all rows apart as the ids, unless the rows are an author's posts."""
    if any(authors.author_and_id_columns(table, settings)):
        return settings
    rows = len(table.row_numbers)
    distinct = [name for name in columns if name in table.columns and len(set(table.texts(name)) - {""}) == rows]
    return replace(settings, id_column=distinct[0]) if distinct else settings


def from_texts(
    texts: Sequence[str | Sequence[str]],
    types: Sequence[str | None] | None = None,
    *,
    scores: Mapping[str, Sequence[float | None]] | None = None,
    ids: Sequence[str | int] | None = None,
) -> Corpus:
    """A corpus from each author's text, or list of posts, and their type, their scores by trait, and their id.

    None or NaN stands for a missing label. An author who has none at all is left out.
    """
    if scores is not None and not hasattr(scores, "items"):
        raise UserError('pass the scores by trait, as in scores={"openness": [3.5, 4.0]}')
    by_trait = {} if scores is None else {column_key(name): cells for name, cells in scores.items()}
    given: list[Any] = [texts, *(cells for cells in (types, ids) if cells is not None), *by_trait.values()]
    are_lists = all(isinstance(cells, Sized) and not isinstance(cells, str) for cells in given)
    if not are_lists or set(map(len, given)) != {len(texts)} or not len(texts):
        raise UserError("pass a list of texts, one per author, and as many types, ids and scores of each trait")

    def table(name: str, columns: Mapping[str, Any]) -> Table:
        return Table(name, {column: list(cells) for column, cells in columns.items()}, list(range(len(texts))))

    corpus = unlabelled(*split_posts([text] for text in texts))
    if ids is not None:
        corpus = authors.with_distinct_ids(corpus, table("ids", {"id": ids}), "id")
        corpus = replace(corpus, given_ids=dict(zip(corpus.user_ids or (), ids, strict=True)))
    if types is not None:
        found = labels.read_types(table("types", {"type": types}), "type", may_lack=True)
        corpus = replace(corpus, traits=AXES, labels=found)
    corpus = labelling.with_scores(corpus, table("scores", by_trait), list(by_trait))
    return labelling.only_labelled(corpus) if types is not None or by_trait else corpus


def _read_folder(folder: Path, settings: DataSettings, cache: Cache, labelled: bool) -> Reading:
    names, texts, notes = post_rows.in_folder(folder, settings)
    if not labelled:
        corpus = unlabelled(*split_posts([text] for text in texts))
        corpus = replace(corpus, name=folder.resolve().name, author_names=names, user_ids=names, notes=tuple(notes))
    elif settings.labels_path:
        corpus = joined.read_joined(
            PostRows.of_texts(folder, names, texts, notes), settings.labels_path, settings, cache
        )
    else:
        raise UserError(
            f"{folder} is a folder of texts; set data.labels_path to a file with each one's name and labels"
        )
    return Reading.of_named_authors(corpus, column_key(settings.author_column or "author"), settings)


def _with_first_posts(corpus: Corpus, most: int | None) -> Corpus:
    """The last step of any reading, which also counts the authors who have no posts."""
    counts = np.diff(corpus.post_offsets)
    if most and counts.max() > most:
        places = np.arange(len(corpus.posts)) - np.repeat(corpus.post_offsets[:-1], counts)
        posts = corpus.posts.filter(as_arrow(places < most))
        corpus = replace(corpus, posts=posts, post_offsets=offsets_of(np.minimum(counts, most)))
    if most and counts.max() >= most:
        corpus = corpus.noting(f"at most {most:,} posts of each author are read (data.max_posts)")
    if silent := np.count_nonzero(counts == 0):
        corpus = corpus.noting(f"{corpus.unit} with no text, kept as they are: {silent}")
    return corpus


def _look_like_single_posts(rows: Corpus) -> bool:
    if np.median(np.diff(rows.post_offsets)) > 1:
        return False
    characters = np.diff(offsets_of(as_numpy(pc.utf8_length(rows.posts)))[rows.post_offsets])
    return bool(np.median(characters) < SINGLE_POST_CHARACTERS)
