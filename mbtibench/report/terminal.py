"""Boards as terminal tables."""

import textwrap
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from mbtibench.core.display import printable
from mbtibench.records.record import Record
from mbtibench.report.across import across_corpora
from mbtibench.report.blocks import WITH_INTERVAL
from mbtibench.report.board import Entry, rank
from mbtibench.report.cells import baseline_rows, plain, score_cell, with_interval
from mbtibench.report.measures import measure_of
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
    """Print each board, the table across corpora if there are several, and the failures."""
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
    if across := across_corpora(boards):
        show_table("Across corpora", across.columns, across.rows)
        print("\n" + textwrap.fill(printable(f"{across.caption} Here, a star stands for bold."), 100))
    show_failures(runs)


def show_failures(runs: Sequence[Record]) -> None:
    """Print the runs that failed, with their reasons."""
    if failed := [run for run in runs if run.status == "failed"]:
        reasons = [(run.model_name, run.task_name, run.seed, run.error_in_full or run.error) for run in failed]
        show_table("Failed", ("model", "task", "seed", "reason"), reasons)


def headline_cell(run: Record) -> str:
    """A run's headline score with its interval."""
    return score_cell(measure_of(run.task), run.headline, run.headline_interval)


def score_columns(task: Task) -> list[str]:
    """The titles of the scores in `entry_cells`."""
    headline, *others = task.shown
    return [headline + WITH_INTERVAL, *others]


def entry_cells(entry: Entry) -> list[str]:
    """The task's scores; then the seconds, the device and the flags."""
    headline, *others = entry.task.shown.values()
    scores = [with_interval(entry, headline), *(plain(entry, metric) for metric in others)]
    seconds = "" if entry.seconds is None else f"{entry.seconds:.1f}"
    return [*scores, seconds, entry.device, "; ".join(entry.flags)]
