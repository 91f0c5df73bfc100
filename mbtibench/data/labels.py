"""Finds and reads the labels of a table: a type, four axes, or any binary traits."""

import re
from collections.abc import Collection, Iterable

import numpy as np

from mbtibench.core.errors import UserError
from mbtibench.core.traits import AXES, TYPE_LETTERS, TYPES, Trait
from mbtibench.data.files import Table, column_key
from mbtibench.data.trait_names import is_demographic, trait_columns

TYPE_COLUMNS = ("type", "mbti", "label", "mbti_type", "mbti type", "personality", "personality_type", "class")
MAX_TRAITS = 64
MAX_CLARITY = 30
_YES_NO = {"n": 0, "no": 0, "false": 0, "0": 0, "y": 1, "yes": 1, "true": 1, "1": 1}
_YES_NO |= {"0.0": 0, "1.0": 1}
_TYPE = re.compile(f"({'|'.join(TYPES)})(?:[- ]?[AT])?", re.IGNORECASE)


def named_column(table: Table, name: str, setting: str) -> str:
    """The column that a setting names, or a UserError that lists the others."""
    if column_key(name) not in table.columns:
        raise UserError(f"{setting}: {table.file_name} has no column {name!r}; it has {list(table.columns)[:20]}")
    return column_key(name)


def axis_columns(names: Iterable[str], kind: str = "") -> list[str] | None:
    """The column of each axis, such as `I/E` or `ei`. With a kind: `clarity_IE`, or `softlabels.E/I`."""
    found = _some_axis_columns(names, kind)
    return found if len(found) == len(AXES) else None


def _some_axis_columns(names: Iterable[str], kind: str) -> list[str]:
    found = []
    for axis in AXES:
        pair = f"(?:{axis.name}|{axis.name[::-1]})".lower()
        pattern = f"{kind}{pair}|{pair}{kind}" if kind else f"(?:hardlabels?|labels?)?{pair}"
        found += [name for name in names if re.fullmatch(pattern, re.sub("[^a-z]", "", name))][:1]
    return found


def read_labels(
    table: Table, type_column: str | None, named_traits: tuple[str, ...] | None, taken: Collection[str | None]
) -> tuple[tuple[Trait, ...], np.ndarray]:
    """The traits and a (rows, traits) matrix. `taken` are the columns that hold something else."""
    if named_traits:
        return _read_traits(table, [named_column(table, name, "data.trait_columns") for name in named_traits])
    if type_column:
        return AXES, read_types(table, named_column(table, type_column, "data.type_column"))
    usual = [name for name in TYPE_COLUMNS if name in table.columns]
    typed = [name for name in usual if any(map(_TYPE.fullmatch, table.texts(name)))]
    others = [name for name in table.columns if name not in taken]
    typed = typed or [name for name in others if holds_types(table, name)]
    if typed:
        first, *rest = (read_types(table, name) for name in typed)
        if any((first != other).any() for other in rest):
            raise UserError(f"{table.file_name}: columns {typed} give different types; set data.type_column")
        return AXES, first
    if columns := axis_columns(table.columns):
        return AXES, read_axes(table, columns)
    personality = trait_columns(others)
    possible = personality or [name for name in others if not is_demographic(name)]
    binary = [name for name in possible if _looks_binary(table.texts(name))]
    if personality and not binary:
        raise UserError(
            f"{table.file_name}: the traits {personality[:20]} are not y/n or 0/1 columns; cut scores into two "
            "classes first, or name columns of two classes in data.trait_columns"
        )
    if usual and not personality and not set(usual) & set(binary):
        return AXES, read_types(table, usual[0])  # fails, naming the row
    if binary:
        return _read_traits(table, binary)
    raise UserError(
        f"{table.file_name} has no label column: expected one named {', '.join(TYPE_COLUMNS[:3])}, four axis columns "
        f"or y/n columns, but found {list(table.columns)[:20]}; set data.type_column or data.trait_columns"
    )


def describe_choice(table: Table, traits: tuple[Trait, ...]) -> str:
    """For traits that nobody named: which columns were taken, and which were not."""
    names = [trait.name for trait in traits]
    binary = [_plain(column) for column in table.columns if _looks_binary(table.texts(column))]
    note = f"no types found; the traits are the y/n columns {', '.join(names)}"
    if others := [name for name in binary if name not in {taken.rstrip("_") for taken in names}]:
        note += f", and not {', '.join(others)}; data.trait_columns names your own choice"
    return note


def read_types(table: Table, column: str) -> np.ndarray:
    """(rows, 4) labels from a column of type codes."""
    indices = []
    for row, cell in enumerate(table.texts(column)):
        if not (match := _TYPE.fullmatch(cell)):
            raise table.error(row, f"{cell[:40]!r} is not an MBTI type; use one letter from each of E/I, S/N, T/F, J/P")
        indices.append(TYPES.index(match[1].upper()))
    return TYPE_LETTERS[indices]


def holds_types(table: Table, column: str) -> bool:
    """Mostly. A stray cell must not hide the column: reading it then names the row."""
    return bool(np.mean([bool(_TYPE.fullmatch(cell)) for cell in table.texts(column)]) > 0.5)


def read_axes(table: Table, columns: list[str]) -> np.ndarray:
    return np.stack([read_poles(table, name, axis) for name, axis in zip(columns, AXES, strict=True)], axis=1)


def pole_spellings(trait: Trait) -> dict[str, int]:
    """The label of each lower-cased way to write a pole."""
    # On an axis, 0 and 1 are refused: files differ on which letter is which.
    return _YES_NO if trait.poles == ("no", "yes") else {pole.lower(): i for i, pole in enumerate(trait.poles)}


def read_poles(table: Table, column: str, trait: Trait) -> np.ndarray:
    """One trait's labels. Any other cell is an error that names its row."""
    values, cells = pole_spellings(trait), table.texts(column)
    for row, cell in enumerate(cells):
        if cell.lower() not in values:
            raise table.error(row, f"{cell[:40]!r} in column {column!r} must be {' or '.join(trait.poles)}")
    return np.array([values[cell.lower()] for cell in cells], dtype=np.int8)


def read_numbers(table: Table, column: str, highest: float) -> np.ndarray:
    """A column of numbers from 0 to `highest`, with a decimal point or comma."""
    numbers = np.empty(len(table.row_numbers))
    for row, cell in enumerate(table.texts(column)):
        try:
            numbers[row] = float(cell.replace(",", "."))  # no value here is large enough for a thousands mark
        except ValueError:
            numbers[row] = np.nan
        if not 0 <= numbers[row] <= highest:
            raise table.error(row, f"{cell[:40]!r} in column {column!r} must be a number from 0 to {highest}")
    return numbers


def read_soft_labels(table: Table, labels: np.ndarray) -> np.ndarray | None:
    """The probability of label 1. A column holds that of the second letter in its name."""
    if not (columns := _some_axis_columns(table.columns, "soft(?:labels?)?")):
        return None
    if len(columns) < len(AXES):
        raise UserError(f"{table.file_name}: {columns} look like soft labels, but an axis has none; add or remove them")
    soft = np.stack([read_numbers(table, name, 1) for name in columns], axis=1)
    for index, (name, axis) in enumerate(zip(columns, AXES, strict=True)):
        if re.sub("soft(?:labels?)?|[^a-z]", "", name) != axis.name.lower():
            soft[:, index] = 1 - soft[:, index]
        if np.mean((soft[:, index] - 0.5) * (labels[:, index] - 0.5) < 0) > 0.5:
            raise UserError(
                f"{table.file_name}: column {name!r} contradicts most labels; "
                "it must hold the probability of the second letter in its name"
            )
    return soft


def read_clarity(table: Table, soft_labels: np.ndarray | None) -> np.ndarray | None:
    """(rows, 4) from the clarity columns, or else from the soft labels."""
    if columns := axis_columns(table.columns, "clarity"):
        return np.stack([read_numbers(table, name, MAX_CLARITY) for name in columns], axis=1)
    return None if soft_labels is None else (np.abs(soft_labels - 0.5) * 2 * MAX_CLARITY).round(9)


def _looks_binary(cells: list[str]) -> bool:
    """Mostly y/n. A stray cell must not hide the column: reading it then names the row."""
    values = [_YES_NO.get(cell.lower()) for cell in cells if cell]
    return {0, 1} <= set(values) and values.count(None) <= len(values) / 10


def _read_traits(table: Table, columns: list[str]) -> tuple[tuple[Trait, ...], np.ndarray]:
    if len(columns) > MAX_TRAITS:
        raise UserError(f"{table.file_name} has over {MAX_TRAITS} trait columns; choose with data.trait_columns")
    letters = [{cell.upper() for cell in table.texts(name)} for name in columns]
    by_axis = [[name for name, seen in zip(columns, letters, strict=True) if seen <= set(a.poles)] for a in AXES]
    if len(columns) == len(AXES) and all(len(names) == 1 for names in by_axis):
        return AXES, read_axes(table, [names[0] for names in by_axis])
    traits: list[Trait] = []
    for column, seen in zip(columns, letters, strict=True):
        poles = ("no", "yes") if len(seen) != 2 or {cell.lower() for cell in seen} <= _YES_NO.keys() else sorted(seen)
        name = _plain(column)
        while name in ("mean", "type", "train", "validation", "baseline", *(trait.name for trait in traits)):
            name += "_"  # names become parts of metric keys
        traits.append(Trait(name, (poles[0].lower(), poles[1].lower())))
    labels = np.stack([read_poles(table, name, trait) for name, trait in zip(columns, traits, strict=True)], axis=1)
    named = [(_plain(t.poles[0]), _plain(t.poles[1])) for t in traits]
    return tuple(Trait(t.name, p if p[0] != p[1] else ("0", "1")) for t, p in zip(traits, named, strict=True)), labels


def _plain(name: str) -> str:
    """Safe as a metric key, a file name and a spreadsheet header."""
    return re.sub(r"\W+", "_", name).strip("_")[:40] or "trait"
