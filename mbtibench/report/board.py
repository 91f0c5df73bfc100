"""Ranks runs. Their identities say which share a board, which are averaged, and which are rivals on validation."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from statistics import fmean
from typing import TypeVar

import numpy as np

from mbtibench.evaluation import statistics
from mbtibench.records.record import Record
from mbtibench.report import naming
from mbtibench.tasks.base import Task

T = TypeVar("T")
# Settings that were searched, and the names of those whose value speaks for itself.
_SELF_EVIDENT = re.compile(r" \w+=\[.*?\]|(?<= )(?:features|smoothing|kernel)=")


@dataclass(eq=False)
class Entry:
    """One row: runs that differ only in their seeds."""

    runs: list[Record]
    label: str = ""
    rank: int | None = None  # None for a setting that lost on validation rows
    tied: bool = False
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    p_against_best: float | None = None
    flags: list[str] = field(default_factory=list)
    is_chosen: bool = False  # among several settings, on validation rows
    resamples: dict[str, np.ndarray] = field(default_factory=dict, repr=False)  # paired with those of its board

    def score(self, name: str | None = None) -> float | None:
        """Any metric, averaged over the seeds; `baseline/...` too. By default the headline."""
        return _mean_of_all([run.metrics.get(name or self.task.headline) for run in self.runs])

    @property
    def task(self) -> Task:
        return self.runs[0].task

    @property
    def headline(self) -> float:
        return fmean(run.headline for run in self.runs)

    @property
    def validation(self) -> float | None:
        """The headline on validation rows, over the seeds that have it."""
        name = f"validation/{self.task.headline}"
        scores = [run.metrics[name] for run in self.runs if name in run.metrics]
        return fmean(scores) if scores else None

    @property
    def seconds(self) -> float | None:
        return _mean_of_all([run.seconds.get("cold_total") for run in self.runs])

    @property
    def device(self) -> str:
        fit = self.runs[0].devices.get("fit")
        return f"{fit['device']} {fit['library']}" if fit else "elsewhere"

    @property
    def processor(self) -> str:
        """Where it was fitted, as a sentence says it."""
        return "a GPU" if self.device.startswith("cuda") else "the CPU"

    @property
    def refusals(self) -> str:
        """How many answers were missing, if any."""
        count = sum(run.metrics.get("refusals", 0) for run in self.runs)
        if not count:
            return ""
        return f"{count:,.0f} of {sum(run.data['test_rows'] for run in self.runs):,} refused or unreadable"

    @property
    def rank_text(self) -> str:
        return f"={self.rank}" if self.tied else str(self.rank or "")


@dataclass(eq=False)
class Board:
    """One ranked table."""

    title: str
    entries: list[Entry]  # the ranked ones first, best first
    notes: list[str]
    p_values: np.ndarray  # among the ranked entries, corrected

    @property
    def run(self) -> Record:
        """One that stands for the data, the masking and the protocol, which all share."""
        return self.entries[0].runs[0]

    @property
    def runs(self) -> list[Record]:
        return [run for entry in self.entries for run in entry.runs]


def rank(runs: Iterable[Record]) -> list[Board]:
    """Boards of the successful runs, each with a title of its own."""
    boards = []
    for comparable in group_by(_without_repeats(runs), lambda run: (run.identity_parts.board, run.task.headline)):
        by_entry = group_by(comparable, lambda run: run.identity_parts.entry)
        labels = _labels([seeds[0] for seeds in by_entry])
        splits = [frozenset(map(_split_of, seeds)) for seeds in by_entry]
        # What ran on more splits also joins the board of what ran on fewer, with those splits alone.
        for shared in dict.fromkeys(splits):
            covering = [seeds for seeds, own in zip(by_entry, splits, strict=True) if shared <= own]
            entries = [
                Entry([run for run in seeds if _split_of(run) in shared], labels[seeds[0]]) for seeds in covering
            ]
            boards.append(_board(entries))
    titles = naming.titles([[entry.runs for entry in board.entries] for board in boards])
    for board, title in zip(boards, titles, strict=True):
        board.title = title
    return boards


def names(board: Board) -> dict[Entry, str]:
    """A distinct name for each entry, as short as that allows."""
    labels = {entry: entry.label + entry.task.suffix for entry in board.entries}
    brief = {entry: _SELF_EVIDENT.sub("", label) for entry, label in labels.items()}
    labels = brief if len(set(brief.values())) == len(set(labels.values())) else labels
    uses = Counter(labels.values())
    return {e: label + (f" (row {row})" if uses[label] > 1 else "") for row, (e, label) in enumerate(labels.items(), 1)}


def group_by(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """The items with equal keys, in the order in which the keys first appear."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def by_task(entries: Iterable[Entry]) -> list[list[Entry]]:
    """The entries of each task, in their order, with the tasks in alphabetical order."""
    in_order = sorted(entries, key=lambda entry: entry.runs[0].task_name)
    return group_by(in_order, lambda entry: entry.runs[0].task_name)


def _split_of(run: Record) -> str:
    return run.data["split_sha256"]


def _without_repeats(runs: Iterable[Record]) -> list[Record]:
    """Of one entry's runs on one seed, the newest counts, unless only an older one was validated."""
    successes = sorted((run for run in runs if run.status == "ok"), key=lambda run: run.started)
    repeats = group_by(successes, lambda run: (run.identity_parts.entry, run.seed, _split_of(run)))
    return [max(reversed(same), key=lambda run: run.identity_parts.validated) for same in repeats]


def _labels(runs: list[Record]) -> dict[Record, str]:
    """For a run of each entry. An entry keeps its label on a board of more seeds, where it may stand alone."""
    labels: dict[Record, str] = {}
    for same_model in group_by(runs, lambda run: (run.model_name, run.task_name)):
        labels |= zip(same_model, naming.labels(same_model), strict=True)
    return labels


def _board(entries: list[Entry]) -> Board:
    rivalries = group_by(entries, lambda entry: entry.runs[0].identity_parts.rivals)
    ranked = [entry for rivals in rivalries for entry in _chosen_on_validation(rivals)]
    ranked.sort(key=lambda entry: -entry.task.merit(entry.headline))
    entries = ranked + [entry for entry in entries if entry not in ranked]

    task, traits = entries[0].task, entries[0].runs[0].traits
    predictions = [[run.predictions for run in entry.runs if run.predictions] for entry in entries]
    samples = task.resample(predictions, traits)
    for entry, sampled in zip(entries, samples, strict=True):
        entry.resamples = sampled
        entry.intervals = {name: statistics.interval(values) for name, values in sampled.items()}
        entry.flags += _faults(entry)
        if len(entry.runs) < max(len(other.runs) for other in entries):
            entry.flags.append(f"{len(entry.runs)} of the seeds")
        if (
            decision := entry.runs[0].config["task"].get("decision", "tuned")
        ) != "tuned" and "decision" not in entry.label:
            entry.flags.append(f"task.decision={decision}")

    headlines = [entry.headline for entry in ranked]
    p_values = statistics.paired_p_values(headlines, [sampled[task.headline] for sampled in samples[: len(ranked)]])
    places = statistics.ranks([task.merit(headline) for headline in headlines], p_values)
    for entry, place, p_value in zip(ranked, places, p_values[0].tolist(), strict=True):
        entry.rank, entry.tied, entry.p_against_best = place, places.count(place) > 1, p_value
    notes = dict.fromkeys(note for entry in entries for run in entry.runs for note in run.notes)
    return Board("", entries, list(notes), p_values)


def _chosen_on_validation(rivals: list[Entry]) -> list[Entry]:
    """The rivals that get a rank: the best on validation rows, and any that had none. Test scores play no part."""
    scores = {entry: entry.validation for entry in rivals if entry.validation is not None}
    unvalidated = [entry for entry in rivals if entry not in scores]
    if len(rivals) > 1:
        for entry in unvalidated:
            entry.flags.append("not validated")
    if len(scores) < 2:
        return rivals
    best = max(scores, key=lambda entry: entry.task.merit(scores[entry]))
    best.is_chosen = True
    for entry, score in scores.items():
        verdict = "tied" if score == scores[best] else "lost"
        figure = entry.task.text(score) + entry.task.unit.strip()
        entry.flags.append(f"{'chosen' if entry is best else verdict} on validation ({figure})")
    return [best, *unvalidated]


def _faults(entry: Entry) -> list[str]:
    faults = []
    if constant := dict.fromkeys(target for run in entry.runs for target in run.one_class):
        faults.append(f"one class on {', '.join(constant)}")
    if not all(run.converged for run in entry.runs):
        faults.append("did not converge")
    if entry.refusals:
        faults.append(entry.refusals)
    if read := entry.score("tokens/prompt"):
        faults.append(f"{read + (entry.score('tokens/completion') or 0):,.0f} tokens")
    return faults


def _mean_of_all(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if len(known) == len(values) else None
