"""What a report is made of. Every string in these is plain text: each output format escapes it in its own way."""

import re
from collections.abc import Collection, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING, Literal, Self

from mbtibench.core.display import printable
from mbtibench.records.record import Record

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WITH_INTERVAL = " [95%]"  # ends the title of a column whose scores have intervals
Mark = Literal["", "best", "tied"]
MARK_SIGNS = {"": "", "best": "*", "tied": "†"}
_FIGURES = re.compile(r"[-+=\d.,\[\]()/ %]*")


class Score(str):
    """A cell such as "66.3* [65.1, 67.6]". It keeps its parts, which the exports set apart."""

    value: str
    interval: tuple[str, str] | None
    brackets: str
    mark: Mark

    def __new__(cls, value: str, interval: tuple[str, str] | None = None, mark: Mark = "") -> Self:
        brackets = f"[{interval[0]}, {interval[1]}]" if interval else ""
        cell = super().__new__(cls, f"{value}{MARK_SIGNS[mark]} {brackets}".rstrip())
        cell.value, cell.interval, cell.brackets, cell.mark = value, interval, brackets, mark
        return cell


def as_score(cell: str) -> Score:
    """Any cell, with the parts of a score."""
    return cell if isinstance(cell, Score) else Score(cell)


@dataclass(eq=False)
class Exhibit:
    """What has a caption, and is also written as files. The report ends the caption with the data and the protocol."""

    name: str  # of its files; never the user's text
    caption: str
    _: KW_ONLY
    runs: Sequence[Record] = ()  # what it shows, if not all the runs of its section
    stands_alone: bool = False  # its caption needs no such ending


@dataclass(eq=False)
class Table(Exhibit):
    """Shown in the page, and written as CSV, Markdown and LaTeX."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    folded: bool = False  # shown on a click
    fits_one_column: bool = False  # of a paper
    is_synthetic: bool = False

    @property
    def numeric_columns(self) -> list[bool]:
        """Whether each column holds figures alone."""
        indices = range(len(self.columns))
        return [all(_FIGURES.fullmatch(as_score(row[index]).value) for row in self.rows) for index in indices]

    @property
    def interval_columns(self) -> list[bool]:
        """Whether each column has a score with an interval."""
        return [any(as_score(row[index]).interval for row in self.rows) for index in range(len(self.columns))]

    def without_empty_columns(self) -> "Table":
        """Such as those of a score that none of its runs has."""
        kept = [index for index in range(len(self.columns)) if any(row[index] for row in self.rows)]
        rows = [[row[index] for index in kept] for row in self.rows]
        return replace(self, columns=[self.columns[index] for index in kept], rows=rows)


@dataclass(eq=False)
class Picture(Exhibit):
    """Shown in the page, and written as SVG and PNG."""

    figure: "Figure"


@dataclass(eq=False)
class Passage(Exhibit):
    """A paragraph for the user's own paper. Shown in the page, and written as Markdown and LaTeX."""

    text: str


@dataclass(eq=False)
class Caveat:
    """A paragraph that stands out."""

    text: str


Block = str | Caveat | Table | Picture | Passage  # a string is a paragraph


@dataclass(eq=False)
class Section:
    """A heading and what stands under it."""

    name: str  # the start of its files' names
    title: str
    blocks: list[Block] = field(default_factory=list)
    controls: Collection[str] = ()  # the identities of runs that it alone shows, since they are no contenders


def one_line(text: str) -> str:
    """Without line breaks or control characters."""
    return " ".join(printable(text).split())


def listed(names: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
