"""Intervals and ties for 20 synthetic models. The peer is timed on one model's interval, and scaled up."""

from functools import partial

import numpy as np
from scipy import stats
from sklearn.metrics import f1_score

from benchmarks import table
from benchmarks.harness import SIZES, Setup, measure
from mbtibench.core.traits import AXES
from mbtibench.evaluation import metrics, statistics

MODELS = 20


def ours(labels: np.ndarray, decisions: list[np.ndarray]) -> list[tuple[float, float]]:
    found = [metrics.outcomes(AXES, labels, decided) for decided in decisions]
    samples = [sampled[metrics.HEADLINE] for sampled in statistics.bootstrap([[each] for each in found])]
    scores = [metrics.decision_scores(AXES, each)[metrics.HEADLINE] for each in found]
    statistics.ranks(scores, statistics.paired_p_values(scores, samples))
    return [statistics.interval(sampled) for sampled in samples]


def peer(labels: np.ndarray, decided: np.ndarray) -> tuple[float, float]:
    def score(rows: np.ndarray) -> float:
        return np.mean([f1_score(labels[rows, axis], decided[rows, axis], average="macro") for axis in range(4)])

    options = {"n_resamples": statistics.RESAMPLES, "method": "percentile", "vectorized": False, "rng": 1, "batch": 50}
    return stats.bootstrap((np.arange(len(labels)),), score, **options).confidence_interval


def run(setup: Setup) -> None:
    table.header()
    random = np.random.default_rng(setup.seed)
    for authors, turns in [(3045, 1)] if setup.quick else zip(SIZES[1:], (2, 2, 1), strict=True):
        labels = random.integers(2, size=(authors, 4))
        decisions = [labels ^ (random.random(labels.shape) > skill) for skill in np.linspace(0.6, 0.75, MODELS)]
        mine, theirs = measure(partial(ours, labels, decisions), partial(peer, labels, decisions[0]), turns=turns)
        gap = np.abs(np.subtract(mine.value[0], theirs.value)).max() / (theirs.value[1] - theirs.value[0])
        check = table.agree(gap < 0.12, f"bounds differ by {gap:.0%} of the width")
        name, size = "`scipy.stats.bootstrap`, from one model", f"{authors:,} synthetic"
        table.versus("intervals and ties, 20 models", size, mine, name, theirs.scaled(MODELS), check)
