"""Reads a file as rows of cells, whatever its format."""

import gzip
import io
import math
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import pyarrow as pa

from mbtibench.backend.meters import free_memory, require_memory
from mbtibench.core.errors import UserError
from mbtibench.core.settings import flatten
from mbtibench.data import plain_rows
from mbtibench.data.delimited import read_rows
from mbtibench.data.encoding import open_text
from mbtibench.data.json_rows import Records, json_readings

MAX_BYTES = 4_000_000_000  # after unpacking; Kaggle's file has 63 million
MEMORY_PER_BYTE = 6
HEADER_SEARCH_ROWS = 50
PARQUET, SPREADSHEETS = (".parquet", ".pq"), (".xlsx", ".xlsm", ".xls", ".ods")
JSON = (".jsonl", ".ndjson", ".json")
DELIMITERS = ",;\t|"
_NO_VALUE = {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "#null!", "none", "unknown", "missing"}
_NO_VALUE |= {"?", ".", "-", "--", "\u2013", "\u2014"}
Rows = Iterable[tuple[int, list[Any]]]  # each with the number that a spreadsheet would show
IsHeader = Callable[[list[str]], bool]


@dataclass(frozen=True)
class Table:
    """A file's rows below its header, column by column."""

    file_name: str
    columns: dict[str, Sequence[Any]]  # by lower-cased name
    row_numbers: list[int]
    notes: tuple[str, ...] = ()
    spellings: dict[str, str] = field(default_factory=dict)  # of the columns' names, as the header has them

    def texts(self, column: str) -> list[str]:
        """A column's cells as trimmed text."""
        return [as_text(cell).strip() for cell in self.columns[column]]

    def only(self, rows: list[int]) -> "Table":
        """These rows, under the numbers that they had."""
        columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        return replace(self, columns=dict(columns), row_numbers=[self.row_numbers[row] for row in rows])

    def with_column(self, name: str, cells: list[str]) -> "Table":
        """With other cells in one column."""
        return replace(self, columns=self.columns | {name: cells})

    def error(self, row: int, problem: str) -> UserError:
        """An error that names the file, and the row as a spreadsheet would number it."""
        return UserError(f"{self.file_name}, row {self.row_numbers[row]}: {problem}")


class Header(NamedTuple):
    reading: int  # the position of the delimiter or sheet under which it showed
    row: int
    cells: list[Any]


def is_missing(cell: str) -> bool:
    """Whether a cell says that there is no value."""
    return cell.lower() in _NO_VALUE


def as_text(cell: Any) -> str:
    """A cell of any format as text; a missing one is empty."""
    if isinstance(cell, float) and (cell.is_integer() or math.isnan(cell)):  # spreadsheets hold 1 as 1.0
        return "" if math.isnan(cell) else str(int(cell))
    return "" if cell is None else cell.decode() if isinstance(cell, bytes) else str(cell)


def column_key(name: Any) -> str:
    """A column's name as a table knows it."""
    return as_text(name).strip().lower()


def existing_file(path: str | Path) -> Path:
    """The path, or a UserError if it is no file."""
    file = Path(path).expanduser()
    if not file.is_file():
        raise UserError(f"{path} is a folder, not a file" if file.is_dir() else f"no such file: {path}")
    return file


def read_text(path: Path) -> str:
    """A whole text file, in whatever encoding it has."""
    return open_text(path.read_bytes(), path.name).read()


def read_table(
    path: str | Path, is_header: IsHeader, wanted: str, encoding: str | None = None, delimiters: str = DELIMITERS
) -> Table:
    """Read from the first row that `is_header` accepts. `wanted` describes that row, for the error if none does."""
    file = existing_file(path)
    with reporting_damage(file):
        name, data = _unpack(file)
        suffix = PurePath(name).suffix.lower()
        if suffix in PARQUET:
            from pyarrow import parquet

            source = parquet.ParquetFile(pa.BufferReader(data))
            _check_size(sum(source.metadata.row_group(i).total_byte_size for i in range(source.num_row_groups)), file)
            return from_arrow(source.read(), is_header, file.name, wanted)
        if suffix in SPREADSHEETS:
            return _only_sheet(_sheets(data, file), is_header, file.name, wanted)
        text = open_text(data, file.name, encoding, is_quoted=suffix not in JSON)
        if suffix in JSON:
            readings = [_from_records(records, is_header) for records in json_readings(text, file.name)]
            table = _first_table(readings, is_header, file.name, wanted)
        else:
            readings = [read_rows(text, delimiter, file.name) for delimiter in delimiters]
            header, rows = find_header(readings, is_header, file.name, wanted)
            is_utf8 = text.encoding == "utf-8-sig"
            plain = _plain_table(data, header, delimiters[header.reading], file.name) if is_utf8 else None
            table = plain or collect(header.cells, rows, file.name)
        return noting_code_page(table, text.encoding, encoding)


def from_arrow(source: pa.Table, is_header: IsHeader, name: str, wanted: str) -> Table:
    """`read_table` for a table in memory."""
    table = _first_table([_from_records(enumerate(source.to_pylist(), 1), is_header)], is_header, name, wanted)
    return replace(table, spellings={column_key(column): column for column in source.column_names})


def noting_code_page(table: Table, codec: str, named_encoding: str | None) -> Table:
    """With a note if its encoding was a guess."""
    if named_encoding or codec.startswith("utf"):
        return table
    return replace(table, notes=(f"{table.file_name} was read as {codec}; data.encoding names another",))


@contextmanager
def reporting_damage(file: Path) -> Iterator[None]:
    """Turn the errors of unpacking and decoding into a UserError."""
    try:
        yield
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, pa.ArrowException, UnicodeError) as error:
        raise UserError(f"{file.name} is damaged, or is not what its name says: {error}") from None


def _check_size(size: int, file: Path) -> None:
    remedy = "use fewer authors, or set data.max_posts on a CSV that has a row per post and a column of authors"
    if size > MAX_BYTES:
        raise UserError(f"{file.name} holds more than the limit of {MAX_BYTES / 1e9:.0f} GB; {remedy}")
    require_memory(MEMORY_PER_BYTE * size, f"reading {file.name}", remedy)


def _unpack(file: Path) -> tuple[str, bytes]:
    _check_size(file.stat().st_size, file)
    if file.suffix.lower() == ".gz":
        with gzip.open(file) as packed:  # it states no reliable size, so measure by skipping
            _check_size(packed.seek(min(MAX_BYTES, free_memory() // MEMORY_PER_BYTE) + 2**24), file)
            packed.seek(0)
            return file.stem, packed.read()
    if file.suffix.lower() == ".zip":
        with zipfile.ZipFile(file) as archive:
            members = [m for m in archive.infolist() if not (m.is_dir() or PurePath(m.filename).name.startswith("."))]
            if len(members) != 1 or members[0].flag_bits & 1:
                raise UserError(f"{file.name} must hold exactly one file, unencrypted; unpack it and name the file")
            _check_size(members[0].file_size, file)
            return members[0].filename, archive.read(members[0])
    return file.name, file.read_bytes()


def _from_records(records: Records, is_header: IsHeader) -> Rows:
    """The fields' names, and then the records. Unless those names are the header, no record may be taken for it."""
    flat = [(number, {column_key(name): cell for name, cell in flatten(record).items()}) for number, record in records]
    names = list(dict.fromkeys(name for _, record in flat for name in record))
    yield 0, names
    if is_header(names):
        yield from ((number, [record.get(name) for name in names]) for number, record in flat)


def _sheets(data: bytes, file: Path) -> list[list[tuple[int, list[Any]]]]:
    from python_calamine import CalamineError, CalamineWorkbook

    if zipfile.is_zipfile(io.BytesIO(data)):
        _check_size(sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist()), file)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        return [
            list(enumerate(book.get_sheet_by_name(name, load_merged_cells=False).to_python(False), 1))
            for name in book.sheet_names
        ]
    except CalamineError as error:
        raise UserError(f"{file.name} cannot be read as a spreadsheet: {error}") from None


def _only_sheet(sheets: Sequence[list[tuple[int, list[Any]]]], is_header: IsHeader, name: str, wanted: str) -> Table:
    tops = [[row for _, row in sheet[:HEADER_SEARCH_ROWS]] for sheet in sheets]
    if sum(any(is_header([column_key(cell) for cell in row]) for row in top) for top in tops) > 1:
        raise UserError(f"{name} has several sheets of data; put the rows on one sheet, or save one as CSV")
    return _first_table(sheets, is_header, name, wanted)


def _first_table(readings: Sequence[Rows], is_header: IsHeader, name: str, wanted: str) -> Table:
    header, rows = find_header(readings, is_header, name, wanted)
    return collect(header.cells, rows, name)


def _plain_table(utf8: bytes, header: Header, delimiter: str, name: str) -> Table | None:
    """What `collect` would give, if the rows are plain enough to be read on all cores."""
    by_position = plain_rows.read_columns(utf8, delimiter, len(header.cells), first_row=header.row)
    if by_position is None:
        return None
    numbers = [header.row + 1 + row for row in range(len(by_position[0]))]
    return _named(header.cells, by_position, numbers, name)


def filled(rows: Rows) -> Rows:
    """Without the empty ones."""
    return ((number, row) for number, row in rows if any(as_text(cell).strip() for cell in row))


def find_header(readings: Sequence[Rows], is_header: IsHeader, name: str, wanted: str) -> tuple[Header, Rows]:
    """With the rows below it. A reading is a sheet, or the text under one delimiter: the right one shows the header."""
    seen: list[str] = []
    for reading, rows in enumerate(map(filled, readings)):
        try:
            for position, (number, row) in enumerate(islice(rows, HEADER_SEARCH_ROWS)):
                if is_header([column_key(cell) for cell in row]):
                    return Header(reading, number, row), rows
                if position == 0 and not seen[1:]:
                    seen = [repr(as_text(cell)[:30]) for cell in row[:12]]
        except UserError:
            if len(readings) == 1:  # with several, broken quoting only shows that the delimiter is another
                raise
    if not seen:
        raise UserError(f"{name} is empty")
    raise UserError(f"{name}: found no header with {wanted}. The file starts with {', '.join(seen)}")


def collect(header: list[Any], rows: Rows, name: str) -> Table:
    """The table of these rows."""
    numbers, kept = [], []
    for number, row in rows:
        if any(as_text(cell).strip() for cell in row[len(header) :]):
            raise UserError(
                f"{name}, row {number}: {len(row)} cells under a header of {len(header)}; "
                "put a text that contains the separator in double quotes"
            )
        numbers.append(number)
        kept.append(row + [None] * (len(header) - len(row)))
    return _named(header, [[row[position] for row in kept] for position in range(len(header))], numbers, name)


def _named(header: list[Any], by_position: Sequence[Sequence[Any]], numbers: list[int], name: str) -> Table:
    if not numbers:
        raise UserError(f"{name} has a header but no rows")
    columns: dict[str, Sequence[Any]] = {}
    for key, cells in zip(map(column_key, header), by_position, strict=True):
        if key and columns.setdefault(key, cells) != cells:
            raise UserError(f"{name} has two different columns named {key!r}; rename one")
    return Table(name, columns, numbers, spellings={column_key(cell): as_text(cell).strip() for cell in header})
