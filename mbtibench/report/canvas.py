"""The look that all figures share. Nothing here touches pyplot or Matplotlib's global settings for good."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from mbtibench.report.blocks import one_line

WIDTH = 3.4  # inches: one column of a journal. Across a phone, its smallest type is then 10 pixels
SMALL = 7  # points: the smallest type
FOOT = 0.16  # inches that a figure without a layout engine leaves free for `mark_as_synthetic`
LEGEND_CHARACTERS = 56  # across a figure
_KEY_CHARACTERS = 7  # what a legend's symbol and gap take
Key = tuple[Any, str]  # a legend's symbol and its label
_STYLE: Any = {
    "font.size": SMALL,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans"],
    "text.parse_math": False,  # a user's `$...$` is text
    "text.usetex": False,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "legend.columnspacing": 1,
    "svg.fonttype": "none",
    "svg.hashsalt": "mbtibench",  # equal figures give equal files
}


@contextmanager
def style() -> Iterator[None]:
    """Figures must be both built and rendered inside this."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # in the SVG, the viewer's own fonts supply it
        yield


def render(figure: Figure, kind: str) -> bytes:
    """A figure as the bytes of a file."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, dpi=300, metadata={"Date": None} if kind == "svg" else None)
    return buffer.getvalue()


def short(text: object, length: int = 28) -> str:
    """A user's word or name, on one line and cut to fit a figure."""
    line = one_line(str(text).replace("\ufffe", "").replace("\uffff", ""))  # XML forbids these two
    return line if len(line) <= length else line[: length - 1] + "…"


def panels(count: int, columns: int, height: float) -> tuple[Figure, list[Axes]]:
    """A figure with so many pairs of axes, in rows of this height in inches."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(WIDTH, rows * height + 0.2), layout=ConstrainedLayoutEngine(hspace=0.04, wspace=0.04))
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def sheet(height: float) -> tuple[Figure, Axes]:
    """A figure to place things on by hand, in inches from its top left corner."""
    figure = Figure(figsize=(WIDTH, height + FOOT))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(height + FOOT, 0))
    axes.set_axis_off()
    return figure, axes


def add_legend(figure: Figure, keys: Sequence[Key]) -> None:
    """Below the panels, in as many columns as fit. The figure grows to hold it."""
    labels = [textwrap.fill(short(label, 100), LEGEND_CHARACTERS - _KEY_CHARACTERS - 3) for _, label in keys]
    lines = [line for label in labels for line in label.splitlines()]
    columns = min(len(keys), LEGEND_CHARACTERS // (max(map(len, lines), default=0) + _KEY_CHARACTERS))
    figure.set_figheight(figure.get_figheight() + 0.15 * math.ceil(len(lines) / columns))
    figure.legend([symbol for symbol, _ in keys], labels, loc="outside lower center", ncols=columns)


def mark_as_synthetic(figure: Figure) -> None:
    """A figure's file travels without its caption."""
    look: Any = {"ha": "right", "size": SMALL, "color": "#666666"}
    if figure.get_layout_engine():
        figure.suptitle("synthetic data", x=0.99, **look)
    else:
        figure.text(0.99, 0.02 / figure.get_figheight(), "synthetic data", va="bottom", **look)
