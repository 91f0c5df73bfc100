"""The null gate: on random labels, every classical model in conf/model must score as chance, no more and no less."""

from itertools import product

import numpy as np
import pytest

from benchmarks import null
from mbtibench.evaluation import balance
from mbtibench.evaluation.splits import Fold
from mbtibench.spec import compose
from mbtibench.spec.groups import options
from mbtibench.tasks.scores import Regression

# From `python -m benchmarks.null`: the widest standard deviations of one seed's score, in one cell and over all cells.
CELL_SPREAD, MODEL_SPREAD = 0.086, 0.014
SEEDS = range(6)
STANDARD_ERRORS = 3.5


def outside_the_band(model, protocols):
    cells = list(product(protocols, null.tasks_of(model), null.MIXES))
    means = {cell: np.mean([null.score(model, *cell, seed) for seed in SEEDS]) for cell in cells}
    band = STANDARD_ERRORS / len(SEEDS) ** 0.5
    found = {cell: mean for cell, mean in means.items() if abs(mean - 0.5) > band * CELL_SPREAD}
    overall = np.mean(list(means.values()))
    return found | {"overall": overall} if abs(overall - 0.5) > band * MODEL_SPREAD else found


@pytest.mark.parametrize("model", null.classical_models())
def test_noise_scores_as_noise(model):
    assert not outside_the_band(
        model, {compose.from_keywords(protocol=file)["protocol"]["name"] for file in options("protocol")}
    )


def test_the_gate_fails_folds_that_lean_against_their_test_authors(monkeypatch):
    monkeypatch.setattr(balance, "SMALL_FOLD", 0)
    assert outside_the_band("majority", ["loo"])["loo", "axes", "balanced"] < 0.5


def test_the_gate_fails_correlations_that_keep_each_folds_training_mean(monkeypatch):
    monkeypatch.setattr(Regression, "enter_training", lambda *_: None)
    assert outside_the_band("majority", ["loo"])["loo", "scores", "balanced"] < 0.1


def test_the_gate_fails_a_model_that_has_seen_its_test_authors(monkeypatch):
    def leaky(fold, kept):
        return Fold(np.union1d(fold.train, fold.test[::2]), fold.test)

    monkeypatch.setattr(Fold, "within", leaky)
    assert outside_the_band("logistic", ["holdout"])["holdout", "axes", "balanced"] > 0.5
