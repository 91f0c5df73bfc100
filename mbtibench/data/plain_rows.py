"""Reads a file of separated cells on all cores, if its rows are so plain that every reader agrees on them."""

import codecs
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from mbtibench.core.arrays import as_numpy, one_value
from mbtibench.core.parallel import in_threads

BLOCK_BYTES = 2_000_000  # small blocks reuse their working memory. A file of one block is left to Python's reader


@dataclass(frozen=True)
class TextCells(Sequence[str]):
    """A column that stays in Arrow's memory, since a large corpus's text is slow to turn into Python's and back."""

    blocks: pa.ChunkedArray

    def __len__(self) -> int:
        return len(self.blocks)

    def __getitem__(self, rows: int | slice) -> Any:
        if isinstance(rows, slice):
            return [self[row] for row in range(len(self))[rows]]
        return self.blocks[rows].as_py()

    def __iter__(self) -> Iterator[str]:
        for block in self.blocks.chunks:
            yield from block.to_pylist()


def read_columns(utf8: bytes, delimiter: str, width: int, first_row: int) -> list[TextCells] | None:
    """The cells from `first_row` on, counted from 0. None unless each line is a row of `width` cells, and not blank."""
    cuts, pattern = _cuts_between_lines(utf8), _plain_lines(delimiter, width)
    if len(cuts) <= 2:
        return None
    names = [str(position) for position in range(width)]
    parsing = csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False)
    converting = csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()))

    def read(lines: pa.Buffer) -> pa.Table:
        would_lose_a_mark = lines[: len(codecs.BOM_UTF8)] == codecs.BOM_UTF8  # Arrow takes each block for a file
        if would_lose_a_mark or not pc.match_substring_regex(one_value(lines), pattern).true_count:
            raise _NotPlain
        reading = csv.ReadOptions(column_names=names, use_threads=False, block_size=lines.size + 1)
        rows = csv.read_csv(pa.BufferReader(lines), reading, parsing, converting)
        if _may_have_a_blank_row(rows):
            raise _NotPlain
        return rows

    data = pa.py_buffer(utf8)
    try:
        table = pa.concat_tables(in_threads(read, [data[start:end] for start, end in pairwise(cuts)]))
    except (_NotPlain, pa.ArrowInvalid):
        return None
    return [TextCells(column) for column in table.slice(first_row).columns]


class _NotPlain(Exception):
    """Spares the blocks that are still waiting."""


def _cuts_between_lines(utf8: bytes) -> list[int]:
    cuts = [len(codecs.BOM_UTF8) if utf8.startswith(codecs.BOM_UTF8) else 0]
    while cuts[-1] < len(utf8):
        line_end = utf8.find(b"\n", cuts[-1] + BLOCK_BYTES)
        cuts.append(len(utf8) if line_end < 0 else line_end + 1)
    return cuts


def _plain_lines(delimiter: str, width: int) -> str:
    """A pattern of bytes. Arrow would forgive a stray quotation mark, and keep the spaces that open a bare cell."""
    separator = re.escape(delimiter)
    quoted = r'"(?:[^"\r\n]|"")*"'
    bare = rf'[^ "\r\n{separator}][^\r\n{separator}]*'
    cell = f"(?:{quoted}|{bare})?"
    row = separator.join([cell] * width)
    return rf"\A(?:{row}\r?\n)*(?:{row})?\z"


def _may_have_a_blank_row(rows: pa.Table) -> bool:
    is_filled = np.zeros(len(rows), bool)
    for column in rows.columns:
        is_filled |= as_numpy(pc.match_substring_regex(column, r"[^\pZ\pC]").combine_chunks())
        if is_filled.all():
            return False
    return True
