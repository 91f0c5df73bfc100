"""Joins posts to the labels in another file, on the author."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mbtibench.core.arrays import string_array
from mbtibench.core.cache import Cache
from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import UserError
from mbtibench.core.files import code_digest, digest
from mbtibench.data import authors, ids, labelling, posts, stamps
from mbtibench.data.files import DELIMITERS, Table, column_key, read_table
from mbtibench.data.gather import Batch, Roll, ToPosts, gather
from mbtibench.data.post_rows import PostRows
from mbtibench.spec.schema import DataSettings

Batches = Callable[[PostRows, Roll], Iterable[Batch]]


def read_joined(rows: PostRows, labels_path: str, settings: DataSettings, cache: Cache) -> Corpus:
    """These posts with the labels in a user's file."""
    is_header = partial(authors.is_joining_header, settings=settings)
    wanted = "a column of authors (author, user, speaker, id) and the labels; data.author_column names another"
    table = read_table(labels_path, is_header, wanted, settings.encoding, delimiters=f"{DELIMITERS} ")
    column = authors.joining_column(table, settings)
    if rows.path.is_dir():
        stems = [ids.without_txt(name) for name in table.texts(column)]
        table = table.with_column(column, stems)
    id_column = column_key(settings.id_column) if column_key(settings.id_column) in table.columns else column
    for setting, named in (("data.author_column", settings.author_column), ("data.id_column", settings.id_column)):
        if named and column_key(named) not in (column, id_column, rows.author_column):
            raise UserError(
                f"{setting}: the posts are not joined on {named!r}, and {table.file_name} has no such column"
            )
    return join(people_in(table, settings, column, id_column), rows, settings, cache)


def people_in(table: Table, settings: DataSettings, author_column: str, id_column: str | None) -> Corpus:
    """The authors whom a table's rows label, as yet without posts."""
    rows = labelling.with_labels(without_posts(table), table, settings, taken=[author_column, id_column])
    return authors.by_author(rows, table, author_column, id_column)


def without_posts(table: Table) -> Corpus:
    """An author for each row, with neither posts nor labels."""
    nothing = posts.unlabelled(string_array([]), np.zeros(len(table.row_numbers) + 1, np.int64))
    return replace(nothing, name=table.file_name, notes=table.notes)


def join(
    people: Corpus,
    rows: PostRows,
    settings: DataSettings,
    cache: Cache,
    batches: Batches = PostRows.batches,
    to_posts: ToPosts = posts.split_cells,
) -> Corpus:
    """The people who have both labels and rows, in the order of their first rows. The notes count the others."""
    listed, people = people.author_names or [], labelling.only_labelled(people)
    names = people.author_names or []
    source = rows.path.resolve().name if rows.path.is_dir() else rows.path.name

    def read() -> dict[str, Any]:
        roll = Roll(names, rows.decoded)
        found, offsets = gather(
            batches(rows, roll), roll, lambda cells: to_posts(rows.decoded(cells)), settings.max_posts
        )
        roll.strangers -= set(map(ids.name_key, listed))  # those without a label have been counted
        _refuse_mismatch(roll, f"{source} and {people.name}")
        counts = {"strangers": len(roll.strangers - {""}), "has_nameless": "" in roll.strangers}
        return {"posts": found, "offsets": offsets, "authors": roll.appeared, **counts}

    if rows.streamed_column:
        columns = rows.author_column, rows.streamed_column
        how = settings.name, settings.encoding, settings.max_posts, settings.comments, columns
        arrays = cache.on_disk("posts", digest(stamps.stamp(rows.path), listed, names, how, code_digest("data")), read)
    else:
        arrays = read()
    if not len(arrays["posts"]):
        raise UserError(f"{source}: the corpus is empty, since no author with a label has any text")

    notes = list(rows.notes)
    if strangers := int(arrays["strangers"]):
        notes.append(f"authors in {source} who are not in {people.name}, left out: {strangers}")
    if absent := len(people) - len(arrays["authors"]):
        notes.append(f"authors in {people.name} who are not in {source}, left out: {absent}")
    if arrays["has_nameless"]:
        notes.append(f"rows of {source} that name no author are left out")
    corpus = people.subset(arrays["authors"]).noting(*notes)
    return replace(corpus, posts=arrays["posts"], post_offsets=arrays["offsets"], name=source)


def _refuse_mismatch(roll: Roll, files: str) -> None:
    absent = [roll.names[place] for place in np.setdiff1d(np.arange(len(roll.names)), roll.appeared)]
    strangers = {ids.without_zeros(name): name for name in roll.strangers}
    for name in (name for name in absent if ids.without_zeros(name) in strangers):
        raise UserError(
            f"{files} differ in leading zeros, as in {strangers[ids.without_zeros(name)]!r} and {name!r}; "
            "a spreadsheet drops them unless the column is formatted as text"
        )
    if not len(roll.appeared):
        raise UserError(
            f"{files} have no labelled author in common: they name {sorted(roll.strangers)[:3]} and {absent[:3]}; "
            "data.author_column names the column to join on"
        )
