"""Rows of an author and a text, from wherever they are kept: a table, a stream or a folder."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pyarrow as pa

from mbtibench.core.arrays import string_array
from mbtibench.core.errors import UserError
from mbtibench.data import authors, posts, stream
from mbtibench.data.encoding import open_text
from mbtibench.data.files import IsHeader, Table, existing_file, read_table
from mbtibench.data.gather import Batch, Roll
from mbtibench.data.stream import Stream
from mbtibench.spec.schema import DataSettings


@dataclass(frozen=True)
class PostRows:
    """Texts without labels."""

    path: Path
    read: Callable[[], Iterable[Sequence[pa.Array]]]  # batches of the authors' names and of the texts
    notes: tuple[str, ...] = ()
    decoded: Callable[[pa.Array], pa.Array] = lambda cells: cells
    author_column: str | None = None  # none in a folder
    streamed_column: str | None = None  # the text's, if reading it is worth caching

    @classmethod
    def of_texts(cls, path: Path, names: Iterable[str], texts: Iterable[str], notes: Iterable[str]) -> "PostRows":
        """From what is in memory."""
        batch = string_array(names), string_array(texts)
        return cls(path, lambda: [batch], tuple(notes))

    @classmethod
    def of_stream(cls, source: Stream, author: str, text: str) -> "PostRows":
        """From two columns of a file."""
        read = partial(source.batches, [author, text])
        return cls(source.file, read, source.head.notes, source.decoded, author, text)

    def batches(self, roll: Roll) -> Iterator[Batch]:
        """With each row's author looked up."""
        return (Batch(roll.owners(names), cells) for names, cells in self.read())


def in_file(path: str | Path, settings: DataSettings) -> PostRows:
    """The posts of a file whose labels are in another."""
    file, (is_header, wanted) = existing_file(path), header_with_text(settings, fewest_cells=2)
    if stream.is_worth_streaming(file):
        source = Stream.open(file, is_header, wanted, settings.encoding)
        with_text, author = _text_and_author(source.head, settings)
        if len(with_text) == 1:
            return PostRows.of_stream(source, author, with_text[0])
    table = read_table(file, is_header, wanted, settings.encoding)
    with_text, author = _text_and_author(table, settings)
    texts = posts.joined(zip(*(table.columns[name] for name in with_text), strict=True))
    return replace(PostRows.of_texts(file, table.texts(author), texts, table.notes), author_column=author)


def header_with_text(settings: DataSettings, fewest_cells: int) -> tuple[IsHeader, str]:
    """The test for a header, and its description. With two cells or more, a title that reads "Posts" is none."""

    def is_header(cells: list[str]) -> bool:
        return bool(posts.text_candidates(cells, settings.text_column)) and sum(map(bool, cells)) >= fewest_cells

    beside = " and a column of labels or authors" if fewest_cells > 1 else ""
    usual = ", ".join(posts.TEXT_COLUMNS[:4])
    return is_header, f"a text column ({settings.text_column or usual}){beside}; data.text_column names another"


def files_in(folder: Path, suffix: str) -> list[Path]:
    """In the order of their names, without hidden ones."""
    found = [file for file in folder.iterdir() if file.suffix.lower() == suffix and not file.name.startswith(".")]
    return sorted(filter(Path.is_file, found))


def in_folder(folder: Path, settings: DataSettings) -> tuple[list[str], list[str], list[str]]:
    """The name and the text of each .txt file, and notes."""
    labels = Path(settings.labels_path).expanduser().resolve() if settings.labels_path else None
    files = [file for file in files_in(folder, ".txt") if file.resolve() != labels]
    if not files:
        raise UserError(f"{folder} is a folder without .txt files; name a file, or a folder with a .txt per author")
    # A file's name is an author's. In quotation marks, it is kept out of a stored error.
    opened = (open_text(file.read_bytes(), repr(file.name), settings.encoding) for file in files)
    texts, codecs = zip(*((text.read(), text.encoding) for text in opened), strict=True)
    guessed = [] if settings.encoding else sorted({codec for codec in codecs if not codec.startswith("utf")})
    notes = [f"files in {folder.resolve().name} were read as {codec}; data.encoding names another" for codec in guessed]
    return [file.stem.strip() for file in files], list(texts), notes


def _text_and_author(table: Table, settings: DataSettings) -> tuple[list[str], str]:
    with_text = posts.text_columns(table, settings.text_column)
    return with_text, authors.joining_column(table, settings, taken=with_text)
