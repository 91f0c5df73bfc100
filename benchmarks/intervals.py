"""Intervals and ties for 20 models. The peer is timed on one model's interval, and scaled to 20."""

import numpy as np
from scipy import stats
from sklearn.metrics import f1_score

from benchmarks.harness import Setup, agree, measure, report
from mbtibench.core.traits import AXES
from mbtibench.evaluation import metrics, statistics

MODELS, AUTHORS = 20, 3045


def run(setup: Setup) -> None:
    random = np.random.default_rng(0)
    labels = random.integers(2, size=(AUTHORS, 4))
    decisions = [labels ^ (random.random(labels.shape) > skill) for skill in np.linspace(0.6, 0.75, MODELS)]

    def ours():
        found = [metrics.outcomes(AXES, labels, decided) for decided in decisions]
        samples = [sampled[metrics.HEADLINE] for sampled in statistics.bootstrap([[f] for f in found])]
        scores = [metrics.decision_scores(AXES, f)[metrics.HEADLINE] for f in found]
        statistics.ranks(scores, statistics.paired_p_values(scores, samples))
        return [statistics.interval(sampled) for sampled in samples]

    def score(rows):
        return np.mean([f1_score(labels[rows, a], decisions[0][rows, a], average="macro") for a in range(4)])

    def peer():
        options = {"n_resamples": statistics.RESAMPLES, "method": "percentile", "vectorized": False, "rng": 1}
        return stats.bootstrap((np.arange(AUTHORS),), score, **options).confidence_interval

    mine, theirs = measure(ours, peer, repeats=1 if setup.quick else 2)
    theirs.seconds = [seconds * MODELS for seconds in theirs.seconds]
    check = agree(np.allclose(mine.value[0], theirs.value, atol=0.002), "bounds within 0.2 points")
    report("intervals and ties, 20 models; peer scaled from 1", f"{AUTHORS:,} synthetic", mine, theirs, 50, check)
