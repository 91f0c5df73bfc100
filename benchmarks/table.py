"""The rows that the benchmarks print."""

import statistics
from collections.abc import Sequence

from benchmarks.harness import Timing

COLUMNS = ("work", "authors", "ours, s", "peer", "peer, s", "ratio (range)", "MB: ours, peer", "check")
disagreements: list[str] = []


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def header(columns: Sequence[str] = COLUMNS) -> None:
    row(*columns)
    print("|---" * len(columns) + "|")


def versus(work: str, size: str, ours: Timing, peer: str, theirs: Timing, check: str) -> None:
    """How many times as long the peer takes."""
    memory = ", ".join(f"{side.megabytes:,.0f}" for side in (ours, theirs) if side.megabytes is not None)
    row(work, size, short(ours.median), peer, short(theirs.median), ratio(theirs, ours), memory, check)


def ratio(slower: Timing, faster: Timing) -> str:
    """The median over the turns, with the range."""
    ratios = [first / second for first, second in zip(slower.seconds, faster.seconds, strict=True)]
    return f"{short(statistics.median(ratios))}× ({_range(ratios)})"


def alone(work: str, size: str, ours: Timing, check: str) -> None:
    """For work that has no peer."""
    row(work, size, f"{short(ours.median)} ({_range(ours.seconds)})", "", "", "", f"{ours.megabytes:,.0f}", check)


def agree(holds: bool, what: str) -> str:
    """The cell that says how the results were compared. One that fails sets the command's exit status."""
    if not holds:
        disagreements.append(what)
    return what if holds else f"FAILED: {what}"


def short(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def _range(values: list[float]) -> str:
    return f"{short(min(values))} to {short(max(values))}" if len(values) > 1 else "one turn"
