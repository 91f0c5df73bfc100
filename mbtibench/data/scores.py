"""Reads continuous traits."""

import math
import re

import numpy as np

from mbtibench.data.files import Table, as_text, is_missing

MISSING_CODES = (-9, 9, -77, 77, -88, 88, -98, 98, -99, 99, -999, 999, -9999, 9999)  # as survey software writes them
FEWEST_FOR_A_RANGE = 10
_SUMMARY = re.compile(r"(?:(?:grand )?totals?|sum|mean|average|median|std|stdev):?", re.IGNORECASE)


def number(cell: str) -> float:
    """With a decimal point or comma: no label is large enough for a thousands mark. NaN for anything else."""
    try:
        value = float(cell.replace(",", ".").replace("\u2212", "-"))
    except ValueError:
        return math.nan
    return value if math.isfinite(value) and "_" not in cell else math.nan


def holds_numbers(cells: list[str]) -> bool:
    """More than a few. Cells of another form must not hide the column: reading it then names the first."""
    present = [cell for cell in cells if not is_missing(cell)]
    return sum(not math.isnan(number(cell)) for cell in present) > len(present) / 10


def read_scores(table: Table, column: str) -> np.ndarray:
    """One trait's scores, NaN where they are missing. Any other cell is an error that names its row."""
    cells = table.texts(column)
    scores = np.array([number(cell) for cell in cells])
    for row in np.flatnonzero(np.isnan(scores)).tolist():
        if not is_missing(cells[row]):
            raise table.error(row, f"{cells[row][:40]!r} in column {column!r} must be a number, or empty")
    for row in np.flatnonzero(_codes_for_missing(scores)).tolist():
        raise table.error(
            row, f"{cells[row]!r} in column {column!r} is far off the scale; if it stands for no answer, leave it empty"
        )
    return scores


def far_off(scores: np.ndarray) -> np.ndarray:
    """Which scores lie further from the middle nine tenths than three times their range, as a typo does."""
    low, high = np.nanquantile(scores, [0.05, 0.95]) if not np.isnan(scores).all() else (0, 0)
    return ((scores < low - 3 * (high - low)) | (scores > high + 3 * (high - low))) & (high > low)


def look_like_ids(cells: list[str]) -> bool:
    """Whether they are whole numbers, all different, and next to no gap is left between them."""
    numbers = {int(cell) for cell in cells if cell.isdecimal()}
    return len(numbers) == len(cells) >= 2 * FEWEST_FOR_A_RANGE and max(numbers) - min(numbers) < 1.2 * len(cells)


def refuse_summary_row(table: Table) -> None:
    """A spreadsheet's last row may hold each column's total or mean, which would pass for an author's scores."""
    for cell in (as_text(cells[-1]).strip() for cells in table.columns.values()):
        if _SUMMARY.fullmatch(cell):
            raise table.error(-1, f"{cell!r} marks a summary of the rows above; remove that row")


def _codes_for_missing(scores: np.ndarray) -> np.ndarray:
    """Which scores are a usual code, and further from all others than those are from each other."""
    is_code = np.isin(scores, MISSING_CODES)
    others = scores[~is_code & ~np.isnan(scores)]
    if len(others) < FEWEST_FOR_A_RANGE or not (spread := np.ptp(others)):
        return np.zeros(len(scores), bool)
    is_minus_one = (scores == -1) & (others[others != -1].min() >= 1)
    return is_minus_one | is_code & ((scores < others.min() - spread) | (scores > others.max() + spread))
