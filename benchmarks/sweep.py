"""Sweeps of the fast models, as whole processes, beside plain scripts on the same splits."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import table
from benchmarks.harness import Finished, Setup, command, measure, python
from mbtibench.core.cache import Cache
from mbtibench.records import store
from mbtibench.runner.folds import make_split
from mbtibench.runner.inputs import corpus_for
from mbtibench.runner.plan import spec_of
from mbtibench.spec import compose

SWEEP = ("-m", "model=majority,tree,forest,xgboost,linear,logistic", "task=axes,types")
SCORES_SWEEP = ("-m", "model=majority,tree,forest,xgboost,linear", "task=scores")
EQUAL, DEFAULTS = "script, equal settings and decisions", "script, its defaults"
XGBOOST_NAMES = {"rounds": "n_estimators", "bins": "max_bin", "feature_share": "colsample_bytree"}
XGBOOST_NAMES |= {"max_depth": "max_depth", "learning_rate": "learning_rate"}


@dataclass(frozen=True)
class Contest:
    title: str
    sweep: tuple[str, ...]
    script: str
    file: Callable[[Setup, int], tuple[Path, str]]
    task: str  # whose split the script gets
    measure: str
    our_gain: Callable[[float, float], float]  # from our headline score and the script's, as a share


CLASSES = Contest(
    title="six models × two tasks",
    sweep=SWEEP,
    script="benchmarks.plain_script",
    file=Setup.file,
    task="axes",
    measure="macro-F1",
    our_gain=lambda ours, theirs: ours - theirs,
)
SCORES = Contest(
    title="five models, `task=scores` (synthetic scores)",
    sweep=SCORES_SWEEP,
    script="benchmarks.plain_scores",
    file=Setup.scores_file,
    task="scores",
    measure="% less RMSE",
    our_gain=lambda ours, theirs: 1 - ours / theirs,
)


def run(setup: Setup) -> None:
    table.header()
    if setup.quick:
        _compare(setup, CLASSES, 3045, seeds=1, peers=[EQUAL])
        return
    _compare(setup, CLASSES, 3045, seeds=3, peers=[EQUAL])
    _compare(setup, CLASSES, 3045, seeds=1, peers=[DEFAULTS])
    _compare(setup, CLASSES, 8675, seeds=1, peers=[EQUAL, DEFAULTS])
    # At its defaults, scikit-learn's regression forest tries every feature at each split: too slow for more authors.
    _compare(setup, SCORES, 1000, seeds=1, peers=[DEFAULTS])
    for authors in (3045, 8675):
        _compare(setup, SCORES, authors, seeds=1, peers=[EQUAL])


def _equal_settings() -> dict[str, Any]:
    forest, boosting, ridge = (compose.from_keywords(model=name)["model"] for name in ("forest", "xgboost", "linear"))
    sizes = {"min_samples_leaf": forest["min_samples_leaf"], "max_features": forest["features_per_split"]}
    return {
        "forest": sizes | {"oob_score": True},
        "xgboost": {theirs: boosting[ours] for ours, theirs in XGBOOST_NAMES.items()},
        "linear": {"alphas": ridge["penalties"], "alpha_per_target": True},
    }


def _compare(setup: Setup, contest: Contest, authors: int, seeds: int, peers: list[str]) -> None:
    """Each turn has a seed of its own."""
    (path, size), folder = contest.file(setup, authors), setup.new_folder()
    for seed in range(seeds):
        spec = spec_of(data={"path": path}, task=contest.task, seed=seed)
        [fold] = make_split(corpus_for(spec, Cache()), spec.protocol, Cache()).folds
        np.save(folder / f"{seed}.npy", np.isin(np.arange(authors), fold.test))

    def ours(seed: count) -> Finished:
        settings = f"data.path={path}", "text.mask=published", f"seed={(turn := next(seed))}", "device=cpu"
        return command(*contest.sweep, *settings, f"output_dir={folder / str(turn)}")

    def script(equal: dict[str, Any], seed: count) -> Finished:
        turn = next(seed)
        return python("-m", contest.script, path, folder / f"{turn}.npy", turn, json.dumps(equal))

    scripts = [partial(script, _equal_settings() if peer == EQUAL else {}, count()) for peer in peers]
    mine, *theirs = measure(partial(ours, count()), *scripts, turns=seeds)
    our_scores = [headlines(folder / str(seed)) for seed in range(seeds)]
    for peer, timing in zip(peers, theirs, strict=True):
        their_scores = [json.loads(finished.output.splitlines()[-1]) for finished in timing.values]
        turns = list(zip(our_scores, their_scores, strict=True))
        jobs = list(their_scores[0])
        gains = [np.mean([contest.our_gain(own[job], other[job]) for own, other in turns]) for job in jobs]
        noise = 1 / np.sqrt(authors * seeds)  # about two standard errors of a difference between two forests
        spread = f"{100 * min(gains):+.1f} for {jobs[np.argmin(gains)]}, to {100 * max(gains):+.1f}"
        check = f"{contest.measure} {100 * np.mean(gains):+.1f} ({spread})"
        # At its defaults the script fits other models than ours, and only real posts can say which are the better.
        if peer == EQUAL or "synthetic" not in size:
            check = table.agree(min(gains) > -noise, check)
        table.versus(contest.title, size, mine, peer, timing, check)


def headlines(folder: Path) -> dict[str, float]:
    """Each run's main score, by its model and task."""
    return {f"{run.model_name} {run.task_name}": run.headline for run in store.load_all(folder)}
