"""Finds the column that names authors, and gathers each author's rows."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from mbtibench.core.arrays import offsets_of
from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import UserError
from mbtibench.core.traits import TYPE_CODE, TYPES
from mbtibench.data.files import Table, column_key
from mbtibench.data.labels import named_column
from mbtibench.data.trait_names import trait_columns

AUTHOR_COLUMN = re.compile(r"(?:author|user|participant|screen|#auth)[ _-]?(?:id|name)?")
NO_COLUMN = "none"
FEWEST_REPEATS = 10
LEAST_AGREEMENT = 0.6  # of labels within a value, from 0 for chance to 1
MISTYPED_SHARE = 0.05
SPELLINGS_PER_TYPE = 4  # such as infp, INFP-T and INFP-A
_PERSON = re.compile(
    r"(?:handle|nick|login|account|speaker|person|subject|respondent|writer|student|member|full|first|[up])?"
    r"[ _-]?(?:id|name)?"
)


def author_column(table: Table, named: str | None, *, is_one_of_two: bool = False) -> str | None:
    """Of two files, one may have the named column and the other a usual one."""
    if named == NO_COLUMN:
        return None
    usual = next(filter(AUTHOR_COLUMN.fullmatch, table.columns), None)
    if not named or (is_one_of_two and usual and column_key(named) not in table.columns):
        return usual
    return named_column(table, named, "data.author_column")


def name_key(name: str) -> str:
    """Equal for the ways in which one name may be typed or saved."""
    key = unicodedata.normalize("NFC", name).casefold().removeprefix("@")
    return key.removesuffix(".0") if key.removesuffix(".0").isdecimal() else key


def by_author(rows: Corpus, table: Table, column: str) -> Corpus:
    """Gather each author's posts, in the order of the authors' first rows."""
    names, first_row = table.texts(column), dict[str, int]()
    if "" in names:
        raise table.error(names.index(""), f"column {column!r} is empty; every row needs its author")
    owners = np.array([first_row.setdefault(name_key(name), row) for row, name in enumerate(names)])
    values = np.hstack([part for part in (rows.labels, rows.soft_labels, rows.clarity) if part is not None])
    for row in np.flatnonzero((values != values[owners]).any(axis=1)).tolist():
        raise table.error(row, f"this author has conflicting labels; see also row {table.row_numbers[owners[row]]}")
    firsts, sizes = np.unique(owners, return_counts=True)
    ordered = rows.subset(np.argsort(owners, kind="stable"))
    return replace(
        rows.subset(firsts),
        posts=ordered.posts,
        post_offsets=ordered.post_offsets[offsets_of(sizes)],
        author_names=[names[row] for row in firsts],
    )


def refuse_hidden_authors(columns: Mapping[str, list[str]], labels: np.ndarray, file_name: str) -> None:
    """A column whose values repeat, mostly with the same labels, probably names authors, who would leak."""
    _, kinds = np.unique(labels, axis=0, return_inverse=True)
    scores = trait_columns(columns)
    for column, cells in columns.items():
        if column not in scores and _names_authors(column, cells, kinds):
            raise UserError(
                f"{file_name}: column {column!r} looks as if it names authors; set data.author_column to it, "
                f"or to {NO_COLUMN} if every row is another author"
            )


def _names_authors(column: str, cells: list[str], kinds: np.ndarray) -> bool:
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
    restates = _restates_the_label(kinds, rows_alike) and not is_named_for_people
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
