"""Boards as terminal tables."""

import textwrap
from collections.abc import Collection, Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from mbtibench.core.display import printable
from mbtibench.records.record import Record
from mbtibench.report.board import Entry, rank
from mbtibench.tasks.base import Task

LEGEND = (
    "Equal ranks are ties (paired, Holm-corrected). Intervals are conditional on the fitted models. "
    "Duplicates count once in both. Seconds charge cached work its first cost."
)


def percent(value: float | None) -> str:
    """A fraction as a table's cell."""
    return "" if value is None else f"{100 * value:.1f}"


def show_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table, with every cell as plain text, and without its empty columns."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    cells = [[printable(cell) for cell in row] + [""] * (len(columns) - len(row)) for row in rows]
    filled = [index for index in range(len(columns)) if any(row[index] for row in cells)]
    for index in filled:
        table.add_column(Text(printable(columns[index])))
    for row in cells:
        table.add_row(*(Text(row[index]) for index in filled))
    # Never narrower than the table: a wrapped line can still be read, and a cut number cannot.
    console = Console(width=10_000)
    console.print(Text(f"\n{printable(title)}", style="bold"))
    console.print(table)


def show_runs(runs: Sequence[Record]) -> None:
    """Print each board, and then the failures."""
    boards = rank(runs)
    for board in boards:
        task = board.entries[0].task
        columns = ("rank", "model", "task", *score_columns(task), "seconds", "device", "")
        rows = [[entry.rank_text, entry.label, entry.runs[0].task_name, *entry_cells(entry)] for entry in board.entries]
        rows += [["", name, "", *cells] for name, *cells in baseline_rows(board.entries, task.shown.values())]
        show_table(board.title, columns, rows)
        for note in board.notes:
            print(f"Note: {printable(note)}")
    if boards:
        legends = dict.fromkeys(board.entries[0].task.legend for board in boards)
        print("\n" + textwrap.fill(" ".join([*legends, LEGEND]), 100))
    show_failures(runs)


def show_failures(runs: Sequence[Record]) -> None:
    """Print the runs that failed, with their reasons."""
    if failed := [run for run in runs if run.status == "failed"]:
        reasons = [(run.model_name, run.task_name, run.seed, run.error_in_full or run.error) for run in failed]
        show_table("Failed", ("model", "task", "seed", "reason"), reasons)


def headline_cell(run: Record) -> str:
    """A run's headline score with its interval."""
    return run.task.with_interval(run.headline, run.headline_interval)


def score_columns(task: Task) -> list[str]:
    """The titles of the scores in `entry_cells`."""
    headline, *others = task.shown
    return [f"{headline} [95%]", *others]


def entry_cells(entry: Entry) -> list[str]:
    """The task's scores; then the seconds, the device and the flags."""
    task = entry.task
    scores = [task.text(entry.score(name)) for name in task.shown.values()]
    scores[0] = task.with_interval(entry.headline, entry.intervals[task.headline])
    seconds = "" if entry.seconds is None else f"{entry.seconds:.1f}"
    return [*scores, seconds, entry.device, "; ".join(entry.flags)]


def baseline_rows(entries: Sequence[Entry], metrics: Collection[str]) -> list[list[str]]:
    """The name and the cells of each baseline that has any of these metrics."""
    task, rows = entries[0].task, []
    for prefix, label in task.baselines.items():
        cells = []
        for metric in metrics:
            scores = [entry.score(f"{prefix}/{metric.removeprefix('likeliest/')}") for entry in entries]
            # A run from before a score existed has neither it nor its baseline.
            cells.append(task.text(next((score for score in scores if score is not None), None)))
        if any(cells):
            rows.append([label, *cells])
    return rows
