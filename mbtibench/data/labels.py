"""Reads the labels in a table's columns: a type, four axes, or any binary traits."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from mbtibench.core.errors import UserError
from mbtibench.core.traits import AXES, LOW_HIGH, MISSING, TYPE_LETTERS, TYPES, Trait
from mbtibench.data.files import Table, column_key, is_missing
from mbtibench.data.scores import number

Poles = tuple[str, str]
TYPE_COLUMNS = ("type", "mbti", "label", "mbti_type", "mbti type", "personality", "personality_type", "class")
TYPE = re.compile(f"({'|'.join(TYPES)})(?:[- ]?[AT])?", re.IGNORECASE)
MAX_CLARITY = 30
NO_YES = ("no", "yes")
_YES_NO = {"n": 0, "no": 0, "false": 0, "0": 0, "y": 1, "yes": 1, "true": 1, "1": 1}
_YES_NO |= {"0.0": 0, "1.0": 1}
_SOFT = "soft(?:labels?)?"
_KEPT_FOR_METRICS = ("mean", "type", "train", "validation", "baseline", "chance", "likeliest", "tokens")


class Labels(NamedTuple):
    traits: tuple[Trait, ...]
    values: np.ndarray  # (rows, traits)


def named_column(table: Table, name: str, setting: str) -> str:
    """The column that a setting names, or a UserError that lists the others."""
    if column_key(name) not in table.columns:
        raise UserError(f"{setting}: {table.file_name} has no column {name!r}; it has {list(table.columns)[:20]}")
    return column_key(name)


def axis_columns(names: Iterable[str], kind: str = "") -> list[str] | None:
    """The column of each axis, such as `I/E` or `ei`. With a kind: `clarity_IE`, or `softlabels.E/I`."""
    found = _some_axis_columns(names, kind)
    return found if len(found) == len(AXES) else None


def of_axes(names: Collection[str]) -> list[str]:
    """The columns named for an axis's letter, soft label or clarity."""
    return [name for kind in ("", _SOFT, "clarity") for name in _some_axis_columns(names, kind)]


def _some_axis_columns(names: Iterable[str], kind: str) -> list[str]:
    found = []
    for axis in AXES:
        pair = f"(?:{axis.name}|{axis.name[::-1]})".lower()
        pattern = f"{kind}{pair}|{pair}{kind}" if kind else f"(?:hardlabels?|labels?)?{pair}"
        found += [name for name in names if re.fullmatch(pattern, re.sub("[^a-z]", "", name))][:1]
    return found


def read_types(table: Table, column: str, *, may_lack: bool = False) -> np.ndarray:
    """(rows, 4) labels from a column of type codes."""
    cells = table.texts(column)
    found = types_among(cells)
    for row in np.flatnonzero(found[:, 0] == MISSING).tolist():
        if not (may_lack and is_missing(cells[row])):
            problem = f"{cells[row][:40]!r} is not an MBTI type; use one letter from each of E/I, S/N, T/F, J/P"
            raise table.error(row, problem)
    return found


def types_among(cells: list[str]) -> np.ndarray:
    """(cells, 4) labels, MISSING for a cell that is no type."""
    indices = np.array([TYPES.index(match[1].upper()) if (match := TYPE.fullmatch(cell)) else -1 for cell in cells])
    return np.where(indices[:, None] < 0, np.int8(MISSING), TYPE_LETTERS[indices])


def holds_types(table: Table, column: str) -> bool:
    """Mostly. A stray cell must not hide the column: reading it then names the row."""
    present = [cell for cell in table.texts(column) if not is_missing(cell)]
    return sum(bool(TYPE.fullmatch(cell)) for cell in present) > len(present) / 2


def read_axes(table: Table, columns: list[str]) -> np.ndarray:
    pairs = zip(columns, AXES, strict=True)
    return np.stack([read_poles(table, name, axis, may_lack=True) for name, axis in pairs], axis=1)


def pole_spellings(trait: Trait) -> dict[str, int]:
    """The label of each lower-cased way to write a pole."""
    # On an axis, 0 and 1 are refused: files differ on which letter is which.
    return _YES_NO if trait.poles == NO_YES else {pole.lower(): i for i, pole in enumerate(trait.poles)}


def read_poles(table: Table, column: str, trait: Trait, *, may_lack: bool = False) -> np.ndarray:
    """One trait's labels. Any other cell is an error that names its row."""
    values, cells = pole_spellings(trait), table.texts(column)
    for row, cell in enumerate(cells):
        if cell.lower() not in values and not (may_lack and is_missing(cell)):
            raise table.error(row, f"{cell[:40]!r} in column {column!r} must be {' or '.join(trait.poles)}")
    return np.array([values.get(cell.lower(), MISSING) for cell in cells], dtype=np.int8)


def read_numbers(table: Table, column: str, highest: float, may_lack: np.ndarray | None = None) -> np.ndarray:
    """A column of numbers from 0 to `highest`. The rows that `may_lack` marks get NaN if they have none."""
    cells = table.texts(column)
    numbers = np.array([number(cell) for cell in cells])
    for row in np.flatnonzero(~((numbers >= 0) & (numbers <= highest))).tolist():
        if may_lack is None or not (may_lack[row] and is_missing(cells[row])):
            raise table.error(row, f"{cells[row][:40]!r} in column {column!r} must be a number from 0 to {highest}")
    return numbers


def read_soft_labels(table: Table, labels: np.ndarray) -> np.ndarray | None:
    """The probability of label 1. A column holds that of the second letter in its name."""
    if not (columns := _some_axis_columns(table.columns, _SOFT)):
        return None
    if len(columns) < len(AXES):
        raise UserError(f"{table.file_name}: {columns} look like soft labels, but an axis has none; add or remove them")
    soft = _numbers_by_axis(table, columns, 1, labels)
    for index, (name, axis) in enumerate(zip(columns, AXES, strict=True)):
        if re.sub(f"{_SOFT}|[^a-z]", "", name) != axis.name.lower():
            soft[:, index] = 1 - soft[:, index]
        is_known = labels[:, index] != MISSING
        contradicts = (soft[is_known, index] - 0.5) * (labels[is_known, index] - 0.5) < 0
        if contradicts.sum() > is_known.sum() / 2:
            raise UserError(
                f"{table.file_name}: column {name!r} contradicts most labels; "
                "it must hold the probability of the second letter in its name"
            )
    return soft


def read_clarity(table: Table, labels: np.ndarray, soft_labels: np.ndarray | None) -> np.ndarray | None:
    """(rows, 4) from the clarity columns, or else from the soft labels."""
    if columns := axis_columns(table.columns, "clarity"):
        return _numbers_by_axis(table, columns, MAX_CLARITY, labels)
    return None if soft_labels is None else (np.abs(soft_labels - 0.5) * 2 * MAX_CLARITY).round(9)


def _numbers_by_axis(table: Table, columns: list[str], highest: float, labels: np.ndarray) -> np.ndarray:
    pairs = zip(columns, labels.T == MISSING, strict=True)
    return np.stack([read_numbers(table, name, highest, may_lack) for name, may_lack in pairs], axis=1)


def looks_binary(cells: list[str], poles: Poles) -> bool:
    """Mostly these two poles. A stray cell must not hide the column: reading it then names the row."""
    spellings = pole_spellings(Trait("", poles))
    values = [spellings.get(cell.lower()) for cell in cells if not is_missing(cell)]
    return {0, 1} <= set(values) and values.count(None) <= len(values) / 10


def is_yes_or_no(cells: Iterable[str]) -> bool:
    """Whether no cell says anything else."""
    return all(cell.lower() in _YES_NO or is_missing(cell) for cell in cells)


def read_traits(table: Table, columns: list[str]) -> Labels:
    """Columns that the user named: the four axes, or any with two values."""
    values = {name: {cell.lower() for cell in table.texts(name)} - {""} for name in columns}
    present = {name: {value.upper() for value in values[name] if not is_missing(value)} for name in columns}
    by_axis = [[name for name in columns if present[name] <= set(axis.poles)] for axis in AXES]
    if len(columns) == len(AXES) and all(len(names) == 1 for names in by_axis):
        return Labels(AXES, read_axes(table, [names[0] for names in by_axis]))
    return read_two_poles(table, {name: _poles_of(values[name], table.texts(name)) for name in columns})


def _poles_of(values: set[str], cells: list[str]) -> Poles:
    """In alphabetical order, unless they are a no and a yes."""
    if len(values) > 2:  # of just two, such as none and some, neither is a gap
        values = {value for value in values if not is_missing(value)}
    if len(values) == 2 and not is_yes_or_no(values):
        return min(values), max(values)
    return LOW_HIGH if looks_binary(cells, LOW_HIGH) else NO_YES  # reading then names the stray row


def read_two_poles(table: Table, poles: Mapping[str, Poles]) -> Labels:
    """A trait for each of these columns."""
    traits, values = [], np.empty((len(table.row_numbers), len(poles)), np.int8)
    for index, (name, (column, pair)) in enumerate(zip(trait_names(poles), poles.items(), strict=True)):
        values[:, index] = read_poles(table, column, Trait(name, pair), may_lack=True)
        first, second = map(plain, pair)
        traits.append(Trait(name, (first, second) if first != second else ("0", "1")))
    return Labels(tuple(traits), values)


def trait_names(columns: Iterable[str], beside: Collection[str] = ()) -> list[str]:
    """Distinct names for the traits in these columns. They become parts of metric keys."""
    names: list[str] = []
    for name in map(plain, columns):
        while name in (*_KEPT_FOR_METRICS, *beside, *names):
            name += "_"
        names.append(name)
    return names


def plain(name: str) -> str:
    """Safe as a metric key, a file name and a spreadsheet header."""
    return re.sub(r"\W+", "_", name).strip("_")[:40] or "trait"
