"""Six fast models on two tasks, as whole processes, beside the plain script on the same splits."""

import json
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
from mbtibench.runner.plan import spec_of
from mbtibench.spec import compose

SWEEP = ("-m", "model=majority,tree,forest,xgboost,linear,logistic", "task=axes,types")
XGBOOST_NAMES = {"rounds": "n_estimators", "bins": "max_bin", "feature_share": "colsample_bytree"}
XGBOOST_NAMES |= {"max_depth": "max_depth", "learning_rate": "learning_rate"}


def run(setup: Setup) -> None:
    table.header()
    forest, boosting = (compose.from_keywords(model=name)["model"] for name in ("forest", "xgboost"))
    settings = {
        "forest": {"min_samples_leaf": forest["min_samples_leaf"], "oob_score": True},
        "xgboost": {theirs: boosting[ours] for ours, theirs in XGBOOST_NAMES.items()},
    }
    equal = {"script, equal settings and decisions": (settings, 2)}
    both = equal | {"script, its defaults": ({}, 10)}
    for authors, seeds, peers in [(3045, 1, equal)] if setup.quick else [(3045, 2, both), (8675, 1, equal)]:
        _compare(setup, authors, seeds, peers)


def _compare(setup: Setup, authors: int, seeds: int, peers: dict[str, tuple[dict[str, Any], int]]) -> None:
    """Each turn has a seed of its own."""
    (path, size), (corpus, _), folder = setup.file(authors), setup.corpus(authors), setup.new_folder()
    for seed in range(seeds):
        [fold] = make_split(corpus, spec_of(seed=seed).protocol, Cache()).folds
        np.save(folder / f"{seed}.npy", np.isin(np.arange(authors), fold.test))

    def ours(seed: count) -> Finished:
        settings = f"data.path={path}", "text.mask=published", f"seed={(turn := next(seed))}"
        return command(*SWEEP, *settings, f"output_dir={folder / str(turn)}")

    def script(equal: dict[str, Any], seed: count) -> Finished:
        turn = next(seed)
        return python("-m", "benchmarks.plain_script", path, folder / f"{turn}.npy", turn, json.dumps(equal))

    scripts = [partial(script, equal, count()) for equal, _ in peers.values()]
    mine, *theirs = measure(partial(ours, count()), *scripts, turns=seeds)
    our_scores = [_scores(folder / str(seed)) for seed in range(seeds)]
    for (peer, (_, target)), timing in zip(peers.items(), theirs, strict=True):
        scores = [json.loads(finished.output.splitlines()[-1]) for finished in timing.values]
        gaps = [np.mean([a[job] - b[job] for a, b in zip(our_scores, scores, strict=True)]) for job in scores[0]]
        noise = 1 / np.sqrt(authors * seeds)  # about two standard errors of a difference between two forests
        spread = f"{100 * min(gaps):+.1f} to {100 * max(gaps):+.1f}"
        check = table.agree(min(gaps) > -noise, f"macro-F1 {100 * np.mean(gaps):+.1f} ({spread})")
        table.versus("six models × two tasks", size, mine, peer, timing, target, check)


def _scores(folder: Path) -> dict[str, float]:
    return {f"{run.model_name} {run.task_name}": run.metrics["mean/macro_f1"] for run in store.load_all(folder)}
