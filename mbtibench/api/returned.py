"""What the Python API returns: records, boards, audits and answers that become DataFrames, and show as tables."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mbtibench.api.display import html_table
from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import UserError
from mbtibench.core.settings import flatten
from mbtibench.records.record import Record
from mbtibench.report import board as ranking
from mbtibench.report import terminal
from mbtibench.report.blocks import Picture
from mbtibench.tools import audit_tables
from mbtibench.tools.predict_files import answer_columns

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure


def _frame(data: Any) -> "pandas.DataFrame":
    import pandas  # it takes longer than a small job

    return pandas.DataFrame(data)


class Run(Record):
    """One job's result. Its fields are those of result.json."""

    corpus: Corpus | None = None  # as the task saw it, if it is in memory

    @classmethod
    def of(cls, record: Record, corpus: Corpus | None = None) -> "Run":
        """The same record, with these methods."""
        run = cls.__new__(cls)
        vars(run).update(vars(record), corpus=corpus)
        return run

    def to_frame(self) -> "pandas.DataFrame":
        """A row per held-out author: the columns of predictions.csv, with your own ids if the corpus has them."""
        if self.predictions is None:
            raise UserError(f"this run has no predictions; it failed: {self.error}")
        rows = np.flatnonzero(self.predictions.folds >= 0)
        title, ids = (self.corpus.id_title, self.corpus.own_ids()) if self.corpus else ("id", range(rows[-1] + 1))
        cells = {"fold": self.predictions.folds[rows]} | self.task.columns(self.predictions, rows, self.traits)
        with_gaps = {name: [None if cell == "" else cell for cell in column] for name, column in cells.items()}
        return _frame({title: [ids[row] for row in rows]} | with_gaps)

    def __repr__(self) -> str:
        outcome = f"{self.task.headline_title} {terminal.headline_cell(self)}" if self.metrics else self.error
        return f"<Run {self.model_name}, {self.task_name}: {outcome}>"

    def _repr_html_(self) -> str | None:
        return boards_of([self])._repr_html_() if self.status == "ok" else None


@dataclass(eq=False)
class Chart:
    """A figure that a notebook shows, without pyplot."""

    figure: "Figure"
    caption: str

    def save(self, path: str | Path) -> None:
        """Write it as .svg, .png or .pdf."""
        Path(path).write_bytes(self._rendered(Path(path).suffix.lower().removeprefix(".")))

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return self._rendered("png"), {"width": round(100 * self.figure.get_figwidth())}

    def _rendered(self, kind: str) -> bytes:
        from mbtibench.report.canvas import render, style

        with style():
            return render(self.figure, kind)


class Board(ranking.Board):
    """One ranked table of comparable runs."""

    def to_frame(self) -> "pandas.DataFrame":
        """A row per entry and baseline. Scores are numbers, under their metrics' names."""
        task, rows = self.entries[0].task, []
        for entry in self.entries:
            low, high = entry.intervals[task.headline]
            row: dict[str, Any] = {
                "rank": entry.rank,
                "tied": entry.tied,
                "model": entry.label,
                "task": entry.runs[0].task_name,
            }
            row |= {task.headline: entry.headline, f"{task.headline}_low": low, f"{task.headline}_high": high}
            row |= {name: entry.score(name) for name in task.shown.values()}
            rows.append(row | {"seconds": entry.seconds, "notes": "; ".join(entry.flags)})
        for prefix, label in task.baselines.items():
            own = {name: f"{prefix}/{name.removeprefix('likeliest/')}" for name in task.shown.values()}
            scores = {name: self.entries[0].score(metric) for name, metric in own.items()}
            rows.append({"model": label, **scores})
        return _frame(rows).dropna(axis=1, how="all")

    def figure(self) -> Chart:
        """Each entry's score against its wall time."""
        from mbtibench.report.canvas import style
        from mbtibench.report.sections import boards

        with style():
            pictures = [block for block in boards.time_figure(self) if isinstance(block, Picture)]
        if not pictures:
            raise UserError("these predictions were made elsewhere, so they have no time to draw")
        [picture] = pictures
        return Chart(picture.figure, picture.caption)

    def __repr__(self) -> str:
        return f"{self.title}\n{self.to_frame().to_string(index=False, na_rep='')}"

    def _repr_html_(self) -> str:
        from mbtibench.report.sections import boards

        table = boards.ranking(self)
        return html_table("", table.columns, table.rows, [table.caption, *self.notes])


class Boards(list[Board]):
    """The boards of some runs."""

    def _repr_html_(self) -> str:
        return "".join(board._repr_html_() for board in self)


def boards_of(runs: Iterable[Record]) -> Boards:
    """Rank them."""
    return Boards(Board(**vars(board)) for board in ranking.rank(runs))


class Audit(dict[str, Any]):
    """What `audit` found."""

    def _repr_html_(self) -> str:
        tables = [html_table(*table) for table in audit_tables.tables(self)]
        return "".join([*tables, html_table("", (), (), audit_tables.remarks(self))])


class Answers(list[dict[str, Any]]):
    """What `predict` says about each author."""

    def __init__(self, answers: Iterable[dict[str, Any]], corpus: Corpus) -> None:
        super().__init__(answers)
        self._corpus = corpus

    def to_frame(self) -> "pandas.DataFrame":
        """A row per author, with your own ids first."""
        return _frame(answer_columns(self, self._corpus))

    def _repr_html_(self) -> str:
        return self.to_frame().to_html(index=False, max_rows=20)


def runs_frame(runs: Iterable[Record]) -> "pandas.DataFrame":
    """A row per run: what it is, its scores and times, and then its settings."""
    rows = []
    for run in runs:
        row: dict[str, Any] = {
            "model": run.model_name,
            "task": run.task_name,
            "data": run.data.get("name"),
            "status": run.status,
        }
        row |= {"synthetic": run.data.get("synthetic"), "folder": run.folder and str(run.folder), "error": run.error}
        if run.metrics:
            row[run.task.headline] = run.headline  # so that it comes first
        rows.append(row | run.metrics | flatten({"seconds": run.seconds}) | flatten(run.config))
    return _frame(rows)
