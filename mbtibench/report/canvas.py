"""The look that all figures share. Nothing here touches pyplot or Matplotlib's global settings for good."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from mbtibench.core.display import printable

# Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7a5195", "#8c6d31")
INK, GREY = "#222222", "#a8a8a8"
WIDTH = 7.2  # inches: a journal's two columns
_STYLE: Any = {
    "font.size": 8,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans"],
    "text.parse_math": False,  # a user's `$...$` is text
    "text.usetex": False,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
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
    figure.savefig(buffer, format=kind, dpi=200, metadata={"Date": None} if kind == "svg" else None)
    return buffer.getvalue()


def short(text: object, length: int = 28) -> str:
    """A user's word or name, on one line and cut to fit a figure."""
    line = " ".join(printable(text).replace("\ufffe", "").replace("\uffff", "").split())  # XML forbids these two
    return line if len(line) <= length else line[: length - 1] + "…"
