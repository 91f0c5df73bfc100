"""The rows that the benchmarks print."""

import statistics
from collections.abc import Sequence

from benchmarks.harness import Timing

COLUMNS = ("work", "authors", "ours, s", "peer", "peer, s", "ratio (range)", "target", "MB: ours, peer", "check")
disagreements: list[str] = []


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def header(columns: Sequence[str] = COLUMNS) -> None:
    row(*columns)
    print("|---" * len(columns) + "|")


def versus(work: str, size: str, ours: Timing, peer: str, theirs: Timing, target: float | None, check: str) -> None:
    """The ratio is the median over the turns. `target` is the least that it should be."""
    ratios = [other / mine for other, mine in zip(theirs.seconds, ours.seconds, strict=True)]
    ratio = statistics.median(ratios)
    spread = f"{short(min(ratios))} to {short(max(ratios))}" if len(ratios) > 1 else "one turn"
    verdict = f"{target:,g}×, {_met(ratio >= target)}" if target else ""
    memory = ", ".join(f"{side.megabytes:,.0f}" for side in (ours, theirs) if side.megabytes is not None)
    row(
        work,
        size,
        short(ours.median),
        peer,
        short(theirs.median),
        f"{short(ratio)}× ({spread})",
        verdict,
        memory,
        check,
    )


def within(work: str, size: str, ours: Timing, seconds: float, check: str) -> None:
    """For work that has a time limit in place of a peer."""
    times = f"{short(ours.median)} ({short(min(ours.seconds))} to {short(max(ours.seconds))})"
    row(work, size, times, "", "", "", f"{seconds:g} s, {_met(ours.median < seconds)}", f"{ours.megabytes:,.0f}", check)


def agree(holds: bool, what: str) -> str:
    """The cell that says how the results were compared. One that fails sets the command's exit status."""
    if not holds:
        disagreements.append(what)
    return what if holds else f"FAILED: {what}"


def short(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def _met(holds: bool) -> str:
    return "met" if holds else "**missed**"
