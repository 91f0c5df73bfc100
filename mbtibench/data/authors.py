"""Finds the column that names authors, and gathers each author's rows."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mbtibench.core.arrays import offsets_of
from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import UserError
from mbtibench.core.traits import MISSING, TYPE_CODE, TYPES
from mbtibench.data.files import Table, column_key
from mbtibench.data.ids import name_key, with_ids
from mbtibench.data.labels import named_column, plain
from mbtibench.data.trait_names import trait_columns
from mbtibench.spec.schema import DataSettings

# In order: beside an author, a speaker is likelier to be a role.
AUTHOR_COLUMNS = (
    re.compile(r"(?:author|user|participant|screen|#auth)[ _-]?(?:id|name)?"),
    re.compile(r"speaker[ _-]?(?:id|name)?|authid"),
)
NO_COLUMN = "none"
FEWEST_REPEATS = 10
LEAST_AGREEMENT = 0.6  # of labels within a value, from 0 for chance to 1
MISTYPED_SHARE = 0.05
SPELLINGS_PER_TYPE = 4  # such as infp, INFP-T and INFP-A
_PERSON = re.compile(
    r"(?:handle|nick|login|account|speaker|person|subject|respondent|writer|student|member|full|first|[up])?"
    r"[ _-]?(?:id|name)?"
)
_FILE = re.compile(r"file[ _-]?(?:name)?")


def author_and_id_columns(table: Table, settings: DataSettings) -> tuple[str | None, str | None]:
    """Of a table that has the text and the labels. Ids that repeat name authors, if nothing else does."""
    id_column = named_column(table, settings.id_column, "data.id_column") if settings.id_column else None
    named, usual = settings.author_column, _usual_column(table.columns)
    if named == NO_COLUMN:
        return None, id_column
    # Of two files, one may have the named column and the other a usual one.
    if named and not (settings.test_path and usual and column_key(named) not in table.columns):
        return named_column(table, named, "data.author_column"), id_column
    ids_repeat = id_column is not None and len(set(table.texts(id_column))) < len(table.row_numbers)
    return usual or (id_column if ids_repeat else None), id_column


def joining_candidates(columns: Collection[str], settings: DataSettings) -> list[str]:
    """The columns on which posts and labels may be joined. The two files need not name theirs alike."""
    named = [column_key(name) for name in (settings.author_column, settings.id_column) if name]
    if settings.author_column and named[0] in columns:
        return named[:1]
    if usual := _usual_column(columns):
        return [usual]
    by_setting = [name for name in named if name in columns]
    return by_setting or [name for name in columns if name and (_PERSON.fullmatch(name) or _FILE.fullmatch(name))]


def is_joining_header(cells: list[str], settings: DataSettings) -> bool:
    """Whether a row names a column to join on, and another beside it."""
    return bool(joining_candidates(cells, settings)) and sum(map(bool, cells)) > 1


def joining_column(table: Table, settings: DataSettings, taken: Collection[str] = ()) -> str:
    """The one such column, or a UserError."""
    found = joining_candidates([name for name in table.columns if name not in taken], settings)
    if len(found) != 1:
        raise UserError(
            f"{table.file_name}: which of {found or list(table.columns)[:20]} names the authors? "
            "Set data.author_column to it"
        )
    return found[0]


def _usual_column(columns: Iterable[str]) -> str | None:
    return next((name for usual in AUTHOR_COLUMNS for name in columns if usual.fullmatch(name)), None)


def by_author(rows: Corpus, table: Table, column: str, id_column: str | None, are_ids: bool = False) -> Corpus:
    """Gather each author's posts, in the order of the authors' first rows. A label may be on just some of them.

    A name may be typed in any case, but ids that differ in case are different people's.
    """
    key = str if are_ids and not _usual_column([column]) else name_key
    names, first_row = table.texts(column), dict[str, int]()
    if "" in names:
        raise table.error(names.index(""), f"column {column!r} is empty; every row needs its author")
    owners = np.array([first_row.setdefault(key(name), row) for row, name in enumerate(names)])
    if id_column:
        rows = with_ids(rows, table, id_column)
    if id_column and id_column != column:
        _refuse_other_owners(table, id_column, owners, f"must have one id for each author in column {column!r}")
    kinds = {name: getattr(rows, name) for name in ("labels", "scores", "soft_labels", "clarity")}
    agreed: dict[str, Any] = {
        name: _on_first_rows(values, owners, table) for name, values in kinds.items() if values is not None
    }
    firsts, sizes = np.unique(owners, return_counts=True)
    ordered = rows.subset(np.argsort(owners, kind="stable"))
    title = rows.id_title if id_column else table.spellings.get(column, column)
    authors = replace(rows, author_names=names, id_title=title, **agreed).subset(firsts)
    return replace(authors, posts=ordered.posts, post_offsets=ordered.post_offsets[offsets_of(sizes)])


def with_distinct_ids(rows: Corpus, table: Table, column: str) -> Corpus:
    """Rows that are one author each, with the ids in this column."""
    rows = with_ids(rows, table, column)
    _refuse_other_owners(table, column, np.arange(len(rows)), "repeats an id, and each row is another author")
    return rows


def _refuse_other_owners(table: Table, id_column: str, owners: np.ndarray, problem: str) -> None:
    """The ids must group the rows as `owners` does, which has each author's first row."""
    first_row: dict[str, int] = {}
    by_id = np.array([first_row.setdefault(cell, row) for row, cell in enumerate(table.texts(id_column))])
    for row in np.flatnonzero(by_id != owners).tolist():
        raise table.error(row, f"column {id_column!r} {problem}")


def _on_first_rows(values: np.ndarray, owners: np.ndarray, table: Table) -> np.ndarray:
    """Each author's first row gains the values that only their later ones have."""
    is_present = ~np.isnan(values) if values.dtype.kind == "f" else values != MISSING
    agreed = values.copy()
    for trait, present in enumerate(is_present.T):
        rows = np.flatnonzero(present)
        authors, firsts, author_of_row = np.unique(owners[rows], return_index=True, return_inverse=True)
        agreed[authors, trait] = values[rows[firsts], trait]
        for place in np.flatnonzero(values[rows, trait] != agreed[owners[rows], trait]).tolist():
            earlier = table.row_numbers[rows[firsts[author_of_row[place]]]]
            raise table.error(rows[place], f"this author has conflicting labels; see also row {earlier}")
    return agreed


def refuse_hidden_authors(columns: Mapping[str, list[str]], corpus: Corpus, file_name: str) -> None:
    """A column whose values repeat, mostly with the same labels, probably names authors, who would leak."""
    values = np.hstack([corpus.labels, np.nan_to_num(corpus.telling_scores, nan=np.inf)])
    _, kinds = np.unique(values, axis=0, return_inverse=True)
    # Scores all but name their author, so a column that goes with many of them is more than a restatement.
    may_restate = not corpus.telling_scores.size or kinds.max() < len(TYPES)
    by_name, scored = trait_columns(columns), {trait.name.rstrip("_") for trait in corpus.score_traits}
    for column, cells in columns.items():
        if column not in by_name and plain(column) not in scored and _names_authors(column, cells, kinds, may_restate):
            raise UserError(
                f"{file_name}: column {column!r} looks as if it names authors; set data.author_column to it, "
                f"or to {NO_COLUMN} if every row is another author"
            )


def _names_authors(column: str, cells: list[str], kinds: np.ndarray, may_restate: bool) -> bool:
    """`kinds` numbers each row's combination of labels."""
    numbers: dict[str, int] = {}
    kinds = kinds[[bool(cell) for cell in cells]]
    values = np.array([numbers.setdefault(name_key(cell), len(numbers)) for cell in cells if cell], dtype=np.int64)
    if len(values) - len(numbers) < FEWEST_REPEATS:
        return False
    _, pairs, pair_sizes = np.unique(kinds * len(numbers) + values, return_inverse=True, return_counts=True)
    rows_alike = pair_sizes[pairs]  # for each row: those with its value and its labels
    spells_a_type = np.mean([bool(TYPE_CODE.search(value)) for value in numbers]) > 0.9
    if spells_a_type and len(numbers) <= SPELLINGS_PER_TYPE * len(TYPES):
        return False
    # With one person per label, only the column's name tells people from a restated label.
    is_named_for_people = len(numbers) > 2 and _PERSON.fullmatch(column)
    restates = may_restate and _restates_the_label(kinds, rows_alike) and not is_named_for_people
    return _labels_follow_value(values, kinds, rows_alike) and not restates


def _labels_follow_value(values: np.ndarray, kinds: np.ndarray, rows_alike: np.ndarray) -> bool:
    """Whether two rows with one value share their labels far more often than any two rows do."""
    others = np.bincount(values)[values] - 1
    repeats = others > 0
    agreement = np.mean((rows_alike[repeats] - 1) / others[repeats])
    chance = np.mean(np.bincount(kinds)[kinds[repeats]]) / len(kinds)
    chance_error = np.sqrt(chance * (1 - chance) / (len(values) - values.max() - 1))
    return bool(agreement - chance > max(LEAST_AGREEMENT * (1 - chance), 3 * chance_error))


def _restates_the_label(kinds: np.ndarray, rows_alike: np.ndarray) -> bool:
    """Whether each label has one value, but for mistyped rows."""
    with_commonest_value = np.zeros(kinds.max() + 1, np.int64)
    np.maximum.at(with_commonest_value, kinds, rows_alike)
    return bool(len(kinds) - with_commonest_value.sum() <= max(1, MISTYPED_SHARE * len(kinds)))
