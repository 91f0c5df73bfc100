"""Boards as terminal tables."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from mbtibench.core.display import printable
from mbtibench.records.record import Record
from mbtibench.report.board import Entry, rank
from mbtibench.tasks.base import Task

LEGEND = (
    "Percent. macro-F1 and accuracy are means over the traits; base is the majority baseline.\n"
    "Equal ranks are ties (paired, Holm-corrected). Intervals are conditional on the fitted models.\n"
    "Duplicates count once in both. Seconds charge cached work its first cost."
)


def percent(value: float | None) -> str:
    """A fraction as a table's cell."""
    return "" if value is None else f"{100 * value:.1f}"


def show_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table, with every cell as plain text."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for column in columns:
        table.add_column(Text(printable(column)))
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    # Never narrower than the table: a wrapped line can still be read, and a cut number cannot.
    console = Console(width=10_000)
    console.print(Text(f"\n{printable(title)}", style="bold"))
    console.print(table)


def show_runs(runs: Sequence[Record]) -> None:
    """Print each board, and then the failures."""
    boards = rank(runs)
    for board in boards:
        columns = ("rank", "model", "task", *score_columns(board.entries[0].task, "base"), "seconds", "device", "")
        rows = [[entry.rank_text, entry.label, entry.runs[0].task_name, *entry_cells(entry)] for entry in board.entries]
        show_table(board.title, columns, rows)
        for note in board.notes:
            print(f"Note: {printable(note)}")
    if boards:
        print(f"\n{LEGEND}")
    if failed := [run for run in runs if run.status == "failed"]:
        reasons = [(run.model_name, run.task_name, run.seed, run.error_in_full or run.error) for run in failed]
        show_table("Failed", ("model", "task", "seed", "reason"), reasons)


def with_interval(value: float | None, interval: tuple[float, float]) -> str:
    """Such as 66.3 [65.1, 67.6]."""
    return f"{percent(value)} [{percent(interval[0])}, {percent(interval[1])}]"


def score_columns(task: Task, baseline: str) -> list[str]:
    """The titles of the scores in `entry_cells`."""
    headline, *others = task.shown
    return [column for title in (f"{headline} [95%]", *others) for column in (title, baseline)]


def entry_cells(entry: Entry) -> list[str]:
    """The task's scores, each with its baseline; then the seconds, the device and the flags."""
    scores = [percent(entry.score(prefix + name)) for name in entry.task.shown.values() for prefix in ("", "baseline/")]
    scores[0] = with_interval(entry.headline, entry.intervals[entry.task.headline])
    seconds = "" if entry.seconds is None else f"{entry.seconds:.1f}"
    return [*scores, seconds, entry.device, "; ".join(entry.flags)]
