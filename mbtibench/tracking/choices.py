"""Which of a model's rival settings validation chose. The ranked table decides, so that MLflow agrees with it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Protocol

from mbtibench.records.record import Record

VERDICT, WINNER = "validation", "validation.chose"


class _Entry(Protocol):
    runs: list[Record]
    label: str


class _Board(Protocol):
    @property
    def entries(self) -> Sequence[_Entry]: ...


Rank = Callable[[list[Record]], Sequence[_Board]]  # `report.board.rank`, which this layer cannot import


def choice_tags(records: Sequence[Record], rank: Rank) -> dict[str, dict[str, str]]:
    """By identity, for the runs that had a rival on validation rows."""
    tags: dict[str, dict[str, str]] = {}
    for rivals in _rivalries(records):
        contests = [board.entries for board in rank(rivals) if len(board.entries) > 1]
        for entries in sorted(contests, key=lambda entries: len(entries[0].runs)):  # the most seeds have the last word
            winner = entries[0]
            for entry in entries:
                own = {VERDICT: "chosen" if entry is winner else "lost", WINNER: winner.label}
                tags |= {run.identity: own for run in entry.runs}
    return tags


def _rivalries(records: Sequence[Record]) -> list[list[Record]]:
    """Ranking resamples every run, so it is spared those that are in no contest."""
    validated = defaultdict(list)
    for record in records:
        if record.status == "ok" and f"validation/{record.task.headline}" in record.metrics:
            validated[record.identity_parts.rivals].append(record)
    return [runs for runs in validated.values() if len({run.identity_parts.entry for run in runs}) > 1]
