"""What a report is made of. Every string in these is plain text: each output format escapes it in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(eq=False)
class Table:
    """Shown in the page, and written as CSV, Markdown and LaTeX."""

    name: str  # of its files; never the user's text
    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    folded: bool = False  # shown on a click


@dataclass(eq=False)
class Picture:
    """Shown in the page, and written as SVG and PNG."""

    name: str
    caption: str
    figure: "Figure"


@dataclass(eq=False)
class Caveat:
    """A paragraph that stands out."""

    text: str


Block = str | Caveat | Table | Picture  # a string is a paragraph


@dataclass(eq=False)
class Section:
    """A heading and what stands under it."""

    name: str  # the start of its files' names
    title: str
    blocks: list[Block] = field(default_factory=list)


def listed(names: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
