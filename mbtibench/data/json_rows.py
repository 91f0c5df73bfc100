"""Reads JSON as rows of cells: an array of objects, JSON Lines, or one object as pandas saves a frame."""

import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from mbtibench.core.errors import UserError

Records = Iterable[tuple[int, dict[str, Any]]]  # each with its row's number
_POSITION = re.compile(r"0|[1-9]\d*")


def json_readings(text: io.TextIOWrapper, name: str) -> list[Records]:
    """The ways in which the text may hold records, the likeliest first."""
    start = text.read(4096).lstrip()
    text.seek(0)
    if start.startswith("["):
        return [_objects(enumerate(_parsed(text.read(), name), 1), name)]
    keyed = _only_object(text)
    if keyed and all(isinstance(value, dict) for value in keyed.values()):
        # By default pandas keys the object by column; others key it by row. Tables have more rows than columns.
        return [_with_keys(rows) for rows in sorted([_transposed(keyed), keyed], key=len, reverse=True)]
    text.seek(0)
    return [_objects(((row, _parsed(line, name, row)) for row, line in enumerate(text, 1) if line.strip()), name)]


def _parsed(piece: str, name: str, row: int | None = None) -> Any:
    try:
        return json.loads(piece)
    except (ValueError, RecursionError) as error:
        where = f", row {row}: not a whole JSON object" if row else f" is not valid JSON ({error})"
        raise UserError(f"{name}{where}; write one array of objects, or one whole object per line") from None


def _objects(values: Iterable[tuple[int, Any]], name: str) -> Iterator[tuple[int, dict[str, Any]]]:
    for row, value in values:
        if not isinstance(value, dict):
            raise UserError(f"{name}, row {row}: not a JSON object")
        yield row, value


def _only_object(text: io.TextIOWrapper) -> dict[str, Any] | None:
    try:
        value = json.load(text)
    except (ValueError, RecursionError):  # read line by line, it is either JSON Lines or an error with its row
        return None
    return value if isinstance(value, dict) else None


def _transposed(columns: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    rows: dict[str, dict[str, Any]] = {}
    for column, cells in columns.items():
        for key, cell in cells.items():
            rows.setdefault(key, {})[column] = cell
    return rows


def _with_keys(rows: Mapping[str, dict[str, Any]]) -> Records:
    """Keys that do more than number the rows are their ids."""
    are_ids = not all(map(_POSITION.fullmatch, rows))
    return enumerate(({"id": key} | row if are_ids else row for key, row in rows.items()), 1)
