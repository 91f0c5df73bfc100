"""Ranks runs. Only those with the same data, masking and splits share a board."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mbtibench.core.files import digest
from mbtibench.core.result import RunResult
from mbtibench.core.settings import flatten
from mbtibench.evaluation import metrics, statistics
from mbtibench.evaluation.metrics import HEADLINE
from mbtibench.text.mask import MASK_VERSION

VALIDATION = f"validation/{HEADLINE}"


@dataclass(eq=False)
class Entry:
    """One configuration, under one or more seeds."""

    runs: list[RunResult]
    label: str = ""
    rank: int | None = None  # None for a setting that lost on validation rows
    tied: bool = False
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    p_against_best: float | None = None
    flags: list[str] = field(default_factory=list)

    def score(self, name: str = HEADLINE) -> float | None:
        """Any metric, averaged over the seeds; `baseline/...` too."""
        return _mean([run.metrics.get(name) for run in self.runs])

    @property
    def headline(self) -> float:
        return float(np.mean([run.metrics[HEADLINE] for run in self.runs]))

    @property
    def seconds(self) -> float | None:
        return _mean([run.seconds.get("cold_total") for run in self.runs])

    @property
    def device(self) -> str:
        fit = self.runs[0].devices.get("fit")
        return f"{fit['device']} {fit['library']}" if fit else "elsewhere"

    @property
    def rank_text(self) -> str:
        return f"={self.rank}" if self.tied else str(self.rank or "")


@dataclass(eq=False)
class Board:
    title: str
    entries: list[Entry]  # the ranked ones first, best first
    notes: list[str]
    p_values: np.ndarray  # among the ranked entries, corrected


def rank(runs: Iterable[RunResult]) -> list[Board]:
    """Boards of the successful runs. Of repeats of one configuration and seed, the newest counts."""
    done = sorted((run for run in runs if run.status == "ok"), key=lambda run: run.started)
    newest = {(_configuration(run), run.config["seed"], run.data["split_sha256"]): run for run in done}
    boards = []
    for comparable in _group(newest.values(), _conditions):
        configurations = _group(comparable, _configuration)
        splits = [frozenset(run.data["split_sha256"] for run in repeats) for repeats in configurations]
        # What ran on more seeds also joins the board of what ran on fewer, with those seeds alone.
        for shared in dict.fromkeys(splits):
            covering = [repeats for repeats, own in zip(configurations, splits, strict=True) if shared <= own]
            boards.append(_board([Entry([r for r in rs if r.data["split_sha256"] in shared]) for rs in covering]))
    return boards


def masking(run: RunResult) -> str:
    text = run.config["text"]
    name = f"masking {text['mask']}" + (" with trait words" if text.get("mask_trait_words") else "")
    return f"{name}, version {run.versions['mask']}" if has_earlier_mask(run) else name


def has_earlier_mask(run: RunResult) -> bool:
    return run.config["text"]["mask"] != "unknown" and run.versions["mask"] != str(MASK_VERSION)


def overstatements(run: RunResult) -> list[str]:
    """Why a run's scores are higher than they would be for new people."""
    holds = {
        "a person's posts may be on both sides of the split": run.unit == "posts",
        "duplicates are on both sides of the split": run.data["duplicates_apart"],
        "type names are left in the text": run.config["text"]["mask"] == "none",
    }
    return [reason for reason in holds if holds[reason]]


def _conditions(run: RunResult) -> tuple[Hashable, ...]:
    return run.data["content_sha256"], masking(run), run.config["task"]["clearest"], *overstatements(run)


def _settings(run: RunResult) -> dict[str, Any]:
    values = flatten({group: run.config[group] for group in ("model", "features", "text") if group in run.config})
    return values | {"task": run.task_name, "protocol.inner_folds": run.config["protocol"].get("inner_folds")}


def _configuration(run: RunResult) -> str:
    protocol = {name: value for name, value in run.config["protocol"].items() if name not in ("seed", "validate")}
    return digest(_conditions(run), _settings(run), protocol, Entry([run]).device)


def _board(entries: list[Entry]) -> Board:
    _label(entries)
    ranked = []
    for variants in _group(entries, lambda e: (e.runs[0].model_name, e.runs[0].task_name, e.device)):
        ranked += _choose(variants)
    ranked.sort(key=lambda entry: -entry.headline)
    entries = ranked + [entry for entry in entries if entry not in ranked]

    outcomes = [[_outcomes(run) for run in entry.runs] for entry in entries]
    samples = statistics.bootstrap(outcomes, people=_people([run for entry in entries for run in entry.runs]))
    for entry, sampled in zip(entries, samples, strict=True):
        entry.intervals = {name: statistics.interval(values) for name, values in sampled.items()}
        if constant := dict.fromkeys(target for run in entry.runs for target in run.one_class):
            entry.flags.append(f"one class on {', '.join(constant)}")
        if not all(run.converged for run in entry.runs):
            entry.flags.append("did not converge")
    scores = [entry.headline for entry in ranked]
    p_values = statistics.paired_p_values(scores, [sampled[HEADLINE] for sampled in samples[: len(ranked)]])
    places = statistics.ranks(scores, p_values)
    for entry, place, p_value in zip(ranked, places, p_values[0].tolist(), strict=True):
        entry.rank, entry.tied, entry.p_against_best = place, places.count(place) > 1, p_value

    run = entries[0].runs[0]
    notes = list(dict.fromkeys(note for entry in entries for each in entry.runs for note in each.notes))
    return Board(_title(run, max(len(entry.runs) for entry in entries)), entries, notes, p_values)


def _choose(variants: list[Entry]) -> list[Entry]:
    """Of one model's settings, rank the best on validation rows. The test score plays no part."""
    unvalidated = [entry for entry in variants if entry.score(VALIDATION) is None]
    validated = [entry for entry in variants if entry not in unvalidated]
    for entry in unvalidated if len(variants) > 1 else ():
        entry.flags.append("not validated")
    if len(validated) < 2:
        return variants
    best = max(validated, key=lambda entry: entry.score(VALIDATION) or 0)
    for entry in validated:
        verdict = "chosen" if entry is best else "tied" if entry.score(VALIDATION) == best.score(VALIDATION) else "lost"
        entry.flags.append(f"{verdict} on validation ({entry.score(VALIDATION):.1%})")
    return [best, *unvalidated]


def _label(entries: list[Entry]) -> None:
    """The model's name, and whatever sets an entry apart from the others of that model."""
    for same_model in _group(entries, lambda entry: (entry.runs[0].model_name, entry.runs[0].task_name)):
        settings = [_settings(entry.runs[0]) for entry in same_model]
        varied = [key for key in settings[0] if len({str(values.get(key)) for values in settings}) > 1]
        if "features.name" in varied:  # what comes with the kind of features says nothing more
            kinds = _group(settings, lambda values: values.get("features.name"))
            within = {key for kind in kinds for key in kind[0] if len({str(v.get(key)) for v in kind}) > 1}
            varied = [
                key for key in varied if key == "features.name" or not key.startswith("features.") or key in within
            ]
        for entry, values in zip(same_model, settings, strict=True):
            run = entry.runs[0]
            parts = [f"{key.removeprefix('model.').removesuffix('.name')}={values.get(key)}" for key in varied]
            entry.label = " ".join([run.model_name, *parts, *([f"({run.features_label})"] * bool(run.features_label))])


def _title(run: RunResult, seeds: int) -> str:
    share, protocol = run.config["task"]["clearest"], run.config["protocol"]
    parts = [
        f"{'SYNTHETIC data' if run.data['synthetic'] else run.data['name']}, {run.data['authors']:,} {run.unit}",
        masking(run),
        "split file" if protocol.get("split_file") else protocol["name"],
        f"{seeds} seeds" if seeds > 1 else f"split seed {protocol['seed']}",
    ]
    if share < 1:
        parts.append(f"clearest {share:.0%}")
    if reasons := overstatements(run):
        parts.append(f"overstates, since {' and '.join(reasons)}")
    return "; ".join(parts)


def _outcomes(run: RunResult) -> dict[str, metrics.Outcome]:
    assert run.predictions is not None
    return metrics.outcomes(run.traits, run.predictions.labels, run.predictions.decisions)


def _people(runs: list[RunResult]) -> np.ndarray:
    """Each author's group of duplicates. A stored run knows those of its own test authors."""
    return np.min([run.predictions.people for run in runs if run.predictions], axis=0)


def _mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if len(known) == len(values) else None


def _group(items: Iterable[Any], key: Callable[[Any], Hashable]) -> list[list[Any]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())
