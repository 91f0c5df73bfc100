"""Reads some columns of a file of separated cells block by block, with Arrow, so that its size does not matter."""

import gzip
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, cast

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from mbtibench.core.errors import UserError
from mbtibench.core.parallel import one_ahead
from mbtibench.data import files
from mbtibench.data.delimited import joins_tabbed_rows, read_rows, stray_quote
from mbtibench.data.encoding import as_stream, codec_of
from mbtibench.data.files import IsHeader, Table

STREAMED_FROM_BYTES = 32_000_000
BLOCK_BYTES = 8_000_000  # the longest row, too. Arrow reads some thirty blocks ahead
SAMPLE_BYTES = 4_000_000  # for the encoding
HEAD_ROWS, TAIL_BYTES = 2_000, 4096


def is_worth_streaming(file: Path) -> bool:
    """Whether a file is large, and of separated cells."""
    is_packed = file.suffix.lower() == ".gz"
    suffix = Path(file.stem if is_packed else file.name).suffix.lower()
    is_delimited = suffix not in (*files.JSON, *files.PARQUET, *files.SPREADSHEETS, ".zip")
    return is_delimited and file.is_file() and file.stat().st_size * (3 if is_packed else 1) >= STREAMED_FROM_BYTES


@dataclass(frozen=True)
class Stream:
    """A file whose first rows have been read as any table's are, and show how to read the rest."""

    file: Path
    head: Table
    header: files.Header
    codec: str

    @classmethod
    def open(cls, file: Path, is_header: IsHeader, wanted: str, encoding: str | None) -> "Stream":
        """The arguments are those of `read_table`."""
        with files.reporting_damage(file), _opened(file) as data:
            sample = data.read(SAMPLE_BYTES) + data.readline(BLOCK_BYTES)  # half a letter would pass for a code page
            codec = codec_of(sample, file.name, encoding)
            text = as_stream(data, codec)
            try:
                readings = [read_rows(text, delimiter, file.name) for delimiter in files.DELIMITERS]
                header, rows = files.find_header(readings, is_header, file.name, wanted)
                head = files.collect(header.cells, islice(rows, HEAD_ROWS), file.name)
            except UnicodeError:
                raise _undecodable(file, codec) from None
        return cls(file, files.noting_code_page(head, codec, encoding), header, codec)

    def batches(self, columns: Sequence[str]) -> Iterator[list[pa.Array]]:
        """These columns, as bytes: most are dropped unread, and `decoded` checks the others."""
        keys = list(map(files.column_key, self.header.cells))
        names = [str(position) for position in range(len(keys))]
        wanted = [names[keys.index(column)] for column in columns]
        delimiter, uneven = files.DELIMITERS[self.header.reading], list[csv.InvalidRow]()

        def on_uneven_row(row: csv.InvalidRow) -> str:
            if not row.text.strip(f" {delimiter}"):
                return "skip"
            uneven.append(row)
            return "error"

        reading = csv.ReadOptions(
            column_names=names, skip_rows_after_names=self.header.row, block_size=BLOCK_BYTES, encoding=self.codec
        )
        parsing = csv.ParseOptions(delimiter=delimiter, newlines_in_values=True, invalid_row_handler=on_uneven_row)
        converting = csv.ConvertOptions(include_columns=wanted, column_types=dict.fromkeys(wanted, pa.binary()))
        packing = "gzip" if self.file.suffix.lower() == ".gz" else None
        last_cell = b""
        try:
            with csv.open_csv(pa.input_stream(self.file, packing), reading, parsing, converting) as reader:
                for batch in one_ahead(iter(reader)):
                    if delimiter == "\t":  # such files are often written with no quoting at all
                        self._refuse_stray_quotes(batch)
                    if len(batch) and names[-1] in wanted:
                        last_cell = batch[names[-1]][-1].as_py()
                    yield batch.columns
        except UnicodeError:
            raise _undecodable(self.file, self.codec) from None
        except (pa.ArrowException, OSError) as error:
            raise self._unreadable(uneven, error) from None
        if b"\n" in last_cell and not self._ends_with_a_quote():  # to Arrow, the file's end closes a cell
            raise UserError(f"{self.file.name}: a quoted cell is not closed before the end; is the file cut short?")

    def decoded(self, cells: pa.Array) -> pa.LargeStringArray:
        """Bytes from `batches` as text."""
        try:
            return cells.cast(pa.large_string())
        except pa.ArrowInvalid:
            raise _undecodable(self.file, self.codec) from None

    def _ends_with_a_quote(self) -> bool:
        with _opened(self.file) as data:
            data.seek(max(0, data.seek(0, os.SEEK_END) - TAIL_BYTES))
            return data.read().rstrip(b"\r\n\0 " + files.DELIMITERS.encode()).endswith(b'"')

    def _refuse_stray_quotes(self, batch: pa.RecordBatch) -> None:
        for position, cells in zip(map(int, batch.column_names), batch.columns, strict=True):
            for cell in cells.filter(pc.match_substring_regex(cells, "\n.*\t")).to_pylist():
                if joins_tabbed_rows(text := cell.decode(errors="replace"), position, len(self.header.cells)):
                    raise stray_quote(f"{self.file.name}, at {text[:40]!r}")

    def _unreadable(self, uneven: list[csv.InvalidRow], error: Exception) -> UserError:
        name = self.file.name
        if uneven:
            return UserError(
                f"{name}: the row that starts with {uneven[0].text[:40]!r} has {uneven[0].actual_columns} cells under "
                f"a header of {uneven[0].expected_columns}; put a text that contains the separator in double quotes"
            )
        if "straddl" in str(error):
            return UserError(f"{name}: a row is over {BLOCK_BYTES / 1e6:g} MB long, or a quoted cell is not closed")
        return UserError(f"{name} is damaged, or is not what its name says: {str(error)[:200]!r}")


def _opened(file: Path) -> IO[bytes]:
    return cast(IO[bytes], gzip.open(file)) if file.suffix.lower() == ".gz" else file.open("rb")


def _undecodable(file: Path, codec: str) -> UserError:
    return UserError(f"{file.name}: some bytes are not {codec.upper()}; mend them, or set data.encoding")
