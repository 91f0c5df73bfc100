"""Tables and a progress bar for notebooks."""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from html import escape
from threading import Lock
from typing import Any

from mbtibench.core.display import printable
from mbtibench.core.progress import Progress, silent

FIRST_BAR_SECONDS, REDRAW_SECONDS = 1.0, 0.2


def html_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[str]], notes: Iterable[str] = ()) -> str:
    """With every string as plain text."""

    def tagged(tag: str, texts: Iterable[str]) -> str:
        return "".join(f"<{tag}>{escape(printable(text))}</{tag}>" for text in texts)

    body = "".join(f"<tr>{tagged('td', row)}</tr>" for row in rows)
    table = f"<table><thead><tr>{tagged('th', columns)}</tr></thead><tbody>{body}</tbody></table>"
    # The classes keep MathJax from reading a pair of dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{tagged("b", [title])}{table}{tagged("p", notes)}</div>'


@contextmanager
def notebook_progress() -> Iterator[Progress]:
    """A bar for each kind of work in progress, once it has taken a second. Outside a notebook, nothing."""
    ipython = sys.modules.get("IPython")
    if not hasattr(ipython and ipython.get_ipython(), "kernel"):
        yield silent
        return
    bars = _Bars()
    try:
        yield bars.advance
    finally:
        bars.clear()


class _Bars:
    def __init__(self) -> None:
        self._shares: dict[str, float] = {}
        self._next_drawing, self._lock = time.monotonic() + FIRST_BAR_SECONDS, Lock()
        self._handle: Any = None

    def advance(self, label: str, done: int, total: int) -> None:
        with self._lock:
            if label in ("jobs", "folds"):  # what the last one left unfinished, as after early stopping
                self._shares = {name: share for name, share in self._shares.items() if name in ("jobs", label)}
            if total > 1:
                self._shares[label] = done / total
            if time.monotonic() >= self._next_drawing:
                self._next_drawing = time.monotonic() + REDRAW_SECONDS
                lines = [
                    f'<progress value="{share:.3f}"></progress> {escape(name)}' for name, share in self._shares.items()
                ]
                self._show("<br>".join(lines))

    def clear(self) -> None:
        if self._handle is not None:
            self._show("")

    def _show(self, html: str) -> None:
        from IPython.display import HTML, display

        if self._handle is None:
            self._handle = display(HTML(html), display_id=True)
        else:
            self._handle.update(HTML(html))
