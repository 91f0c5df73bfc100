"""Scores and their baselines as the cells of any table."""

from collections.abc import Collection, Sequence

from mbtibench.report.blocks import Mark, Score
from mbtibench.report.board import Entry
from mbtibench.report.measures import Measure, measure_of

MARKS_LEGEND = (
    "The best is in bold, and † marks those that are not significantly worse (paired bootstrap, Holm-corrected)."
)


def score_cell(measure: Measure, value: float | None, interval: tuple[float, float] | None, mark: Mark = "") -> Score:
    """A score, with its interval if it has one."""
    ends = (measure.text(interval[0]), measure.text(interval[1])) if interval else None
    return Score(measure.text(value), ends, mark)


def with_interval(entry: Entry, metric: str, mark: Mark = "") -> Score:
    """An entry's score on any metric, with its interval if it has one."""
    return score_cell(measure_of(entry.task, metric), entry.score(metric), entry.intervals.get(metric), mark)


def plain(entry: Entry, metric: str) -> str:
    """An entry's score on any metric; empty if it lacks that one."""
    return measure_of(entry.task, metric).text(entry.score(metric))


def baselines(entries: Sequence[Entry], metric: str) -> dict[str, float]:
    """The score of each baseline that has this metric, by the name of its row."""
    found = {}
    for prefix, label in entries[0].task.baselines.items():
        scores = (entry.score(f"{prefix}/{metric.removeprefix('likeliest/')}") for entry in entries)
        # A run from before a score existed has neither it nor its baseline.
        if (score := next((score for score in scores if score is not None), None)) is not None:
            found[label] = score
    return found


def baseline_rows(entries: Sequence[Entry], metrics: Collection[str]) -> list[list[str]]:
    """The name and the cells of each baseline that has any of these metrics."""
    task = entries[0].task
    columns = [(measure_of(task, metric), baselines(entries, metric)) for metric in metrics]
    rows = [
        [label, *(measure.text(scores.get(label)) for measure, scores in columns)] for label in task.baselines.values()
    ]
    return [row for row in rows if any(row[1:])]
