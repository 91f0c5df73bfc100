"""Reads rows of separated cells, and refuses quotation marks that have swallowed some."""

import csv
import io
import re
from collections.abc import Iterator

from mbtibench.core.errors import UserError
from mbtibench.core.traits import TYPES

# What labels, ids and dates look like. A line of prose seldom has one just where a row would.
_SHAPE = re.compile(
    rf"(?P<type>(?:{'|'.join(TYPES)})(?:[- ]?[AT])?)|(?P<number>-?\d[\d.,:/ T-]*)|(?P<pole>[a-z]|yes|no|true|false)",
    re.IGNORECASE,
)


def read_rows(text: io.TextIOWrapper, delimiter: str, name: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's number and cells, from the start of the text."""
    csv.field_size_limit(2**31 - 1)
    text.seek(0)
    number, doubtful_row, has_line_breaks = 0, None, False
    try:
        for number, row in enumerate(csv.reader(text, delimiter=delimiter, strict=True, skipinitialspace=True), 1):
            for position in (position for position, cell in enumerate(row) if "\n" in cell or "\r" in cell):
                swallowed = _swallowed_rows(row, position, delimiter)
                if swallowed > 1:
                    raise stray_quote(f"{name}, row {number}")
                if swallowed:
                    doubtful_row = doubtful_row or number
                else:
                    has_line_breaks = True
            yield number, row
    except csv.Error as error:
        raise UserError(
            f"{name}, row {number + 1}: a quoted cell is not closed properly ({error}); "
            "inside a quoted cell, write each quotation mark twice"
        ) from None
    # Where other posts have line breaks too, one line that reads like a row is chance.
    if doubtful_row and not has_line_breaks:
        raise stray_quote(f"{name}, row {doubtful_row}")


def joins_tabbed_rows(cell: str, position: int, width: int) -> bool:
    """Whether a cell of a tab-separated file, judged without the rest of its row, has swallowed several rows."""
    row = ["another cell"] * width
    row[position] = cell
    return _swallowed_rows(row, position, "\t") > 1


def _swallowed_rows(row: list[str], position: int, delimiter: str) -> int:
    """How many rows a cell has swallowed: none, unless each of its lines reads as a whole row."""
    if delimiter not in row[position]:
        return 0
    lines = [line.split(delimiter) for line in re.split("[\r\n]", row[position]) if line.strip(f" {delimiter}")]
    if len(lines) < 2:
        return 0
    before, after = row[:position], row[position + 1 :]
    lines[0], lines[-1] = before + lines[0], lines[-1] + after
    shapes = [_shape(cell) for cell in before + after]
    if not any(shapes):  # then only tabs, which posts seldom hold, are evidence
        is_whole = delimiter == "\t" and all(len(cells) == len(row) and cells[0] for cells in lines)
        return len(lines) - 1 if is_whole else 0
    if any(len(cells) < len(row) for cells in lines):
        return 0
    beside_text = [cells[:position] + cells[len(cells) - len(after) :] for cells in lines]
    columns = zip(shapes, zip(*beside_text, strict=True), strict=True)
    is_whole = any(shape and all(_shape(cell) == shape for cell in cells) for shape, cells in columns)
    return len(lines) - 1 if is_whole else 0


def _shape(cell: str) -> str | None:
    match = _SHAPE.fullmatch(cell.strip())
    return match.lastgroup if match else None


def stray_quote(place: str) -> UserError:
    """The error for a quotation mark that has swallowed rows."""
    return UserError(
        f"{place}: a stray quotation mark joins several rows; remove it, or save the file again from a "
        "spreadsheet or as JSON Lines"
    )
