"""Reads the columns of a table that hold a user's own features."""

import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from mbtibench.core.errors import UserError
from mbtibench.data import labels, scores, trait_names
from mbtibench.data.files import Table, as_text, is_missing

# In a file that is sorted by label, a row's number tells that label.
BOOKKEEPING = ("id", "fold", "fingerprint", "person", "index", "unnamed: 0", "row", "row id", "segment", "columnid")
ROWS_SAMPLED = 200


def feature_columns(table: Table, leaving_out: Collection[str]) -> list[str]:
    """Those of numbers, or of lists of numbers. A tool's output may repeat the labels that its input had."""
    labelling = {*labels.TYPE_COLUMNS, *labels.of_axes(table.columns), *trait_names.clear_columns(table.columns)}
    barred = {labels.plain(name) for name in (*BOOKKEEPING, *labelling, *leaving_out)}
    found = [name for name in table.columns if labels.plain(name) not in barred and _holds_numbers(table.columns[name])]
    if not found:
        raise UserError(f"{table.file_name} has no columns of numbers beside its ids; features.columns names them")
    return found


def read(table: Table, columns: Collection[str]) -> np.ndarray:
    """(rows, numbers), with NaN for a missing one. Any other cell is an error that names its row."""
    return np.hstack([_read_column(table, name) for name in columns])


def _holds_numbers(cells: Sequence[Any]) -> bool:
    sample = [cell for cell in cells if cell is not None][:ROWS_SAMPLED]
    return bool(sample) and (_as_list(sample[0]) is not None or scores.holds_numbers(list(map(as_text, sample))))


def _as_list(cell: Any) -> list[float] | None:
    with suppress(ValueError):
        cell = json.loads(cell) if isinstance(cell, str) and cell.startswith("[") else cell
    return cell if isinstance(cell, list) and cell and isinstance(cell[0], int | float) else None


def _read_column(table: Table, name: str) -> np.ndarray:
    cells = table.columns[name]
    if first := _as_list(cells[0]):
        vectors = [_as_list(cell) or [] for cell in cells]
        for row in (row for row, vector in enumerate(vectors) if len(vector) != len(first)):
            raise table.error(row, f"column {name!r} must hold a list of {len(first)} numbers")
        cells = vectors
    with suppress(ValueError, TypeError):  # NumPy reads most columns at once
        values = np.array(cells, np.float64).reshape(len(cells), -1)
        if not np.isinf(values).any():
            return values
    texts = table.texts(name)
    values = np.array([scores.number(text) for text in texts])
    for row in np.flatnonzero(np.isnan(values)).tolist():
        if not is_missing(texts[row]):
            raise table.error(row, f"{texts[row][:40]!r} in column {name!r} must be a number, or empty")
    return values[:, None]
