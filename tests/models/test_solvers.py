"""Solvers that could stop early, or are called directly."""

import numpy as np
import pytest

import mbtibench
from mbtibench.models import ridge_solver, svm
from tests.support import matrix_of


@pytest.mark.parametrize(
    ("model", "limit"),
    [("logistic", "mbtibench.models.linear.MAX_STEPS"), ("linear", "mbtibench.models.ridge_solver.MAX_ITERATIONS")],
)
def test_a_solver_that_stops_at_its_limit_is_flagged(planted, monkeypatch, model, limit):
    monkeypatch.setitem(ridge_solver.EXACT_ROWS, False, 10)
    assert mbtibench.run(planted, model=model).converged
    monkeypatch.setattr(limit, 1)
    assert "did not converge" in mbtibench.rank([mbtibench.run(planted, model=model)])[0].entries[0].flags


def test_a_users_estimator_that_stops_at_its_limit_is_flagged(planted):
    estimator = {"_target_": "sklearn.linear_model.LogisticRegression", "max_iter": 1}
    model = {"name": "mine", "_target_": "mbtibench.models.estimator.Estimator", "estimator": estimator}
    assert not mbtibench.run(planted, model=model).converged


def test_the_direct_call_of_the_svm_solver_equals_the_public_one(planted, monkeypatch):
    x, weights = matrix_of(planted).toarray().astype(float), np.linspace(0.5, 2, len(planted))
    problem = (x @ x.T, planted.labels[:, 2] == 1, weights, 2.0)

    def solution():
        support, coefficients, bias = svm.solve_on_cpu(*problem)
        return np.r_[np.bincount(support, np.ravel(coefficients), len(x)), bias]

    direct = solution()
    monkeypatch.setattr(svm, "DIRECT_CALL_VERSIONS", ())
    np.testing.assert_allclose(direct, solution(), atol=0.01)
