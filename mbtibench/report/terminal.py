"""Boards as terminal tables."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from mbtibench.core.display import printable
from mbtibench.core.result import RunResult
from mbtibench.evaluation.metrics import HEADLINE
from mbtibench.report.board import Entry, rank

COLUMNS = ("rank", "model", "task", "macro-F1 [95%]", "base", "acc.", "base", "type", "base", "seconds", "device", "")
LEGEND = (
    "Percent. macro-F1 and acc. are means over the traits, type is whole-type accuracy, base the majority baseline.\n"
    "Equal ranks are ties (paired, Holm-corrected). Intervals are conditional on the fitted models.\n"
    "Duplicates count once in both. Seconds charge cached work its first cost."
)


def percent(value: float | None) -> str:
    return "" if value is None else f"{100 * value:.1f}"


def show_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for column in columns:
        table.add_column(Text(printable(column)))
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    # Never narrower than the table: a wrapped line can still be read, and a cut number cannot.
    console = Console(width=10_000)
    console.print(Text(f"\n{printable(title)}", style="bold"))
    console.print(table)


def show_runs(runs: Sequence[RunResult]) -> None:
    boards = rank(runs)
    for board in boards:
        show_table(
            board.title, COLUMNS, ([e.rank_text, e.label, e.runs[0].task_name, *entry_cells(e)] for e in board.entries)
        )
        for note in board.notes:
            print(f"Note: {printable(note)}")
    if boards:
        print(f"\n{LEGEND}")
    if failed := [run for run in runs if run.status == "failed"]:
        rows = [(run.model_name, run.task_name, run.config["seed"], run.error_in_full or run.error) for run in failed]
        show_table("Failed", ("model", "task", "seed", "reason"), rows)


def with_interval(value: float | None, interval: tuple[float, float]) -> str:
    return f"{percent(value)} [{percent(interval[0])}, {percent(interval[1])}]"


def entry_cells(entry: Entry) -> list[str]:
    """Three scores, each with its baseline; then the seconds, the device and the flags."""
    scores = [
        percent(entry.score(prefix + name))
        for name in (HEADLINE, "mean/accuracy", "type/accuracy")
        for prefix in ("", "baseline/")
    ]
    scores[0] = with_interval(entry.headline, entry.intervals[HEADLINE])
    seconds = "" if entry.seconds is None else f"{entry.seconds:.1f}"
    return [*scores, seconds, entry.device, "; ".join(entry.flags)]
