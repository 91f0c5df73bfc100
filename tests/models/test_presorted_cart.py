"""The tree that XGBoost's exact method grows, against brute force and scikit-learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.tree import DecisionTreeRegressor

import mbtibench
from mbtibench.models import presorted_cart
from mbtibench.models.base import Context
from tests.support import new_model


def sample(seed, rows, columns):
    random = np.random.default_rng(seed)
    x = (random.integers(1, 9, (rows, columns)) / 8 * (random.random((rows, columns)) < 0.4)).astype(np.float32)
    return x, x[:, 0] - x[:, 1] + random.normal(0, 0.3, rows)


def error_after(y, goes_left):
    return sum(side.var() * len(side) for side in (y[goes_left], y[~goes_left]))


def least_error(x, y, least_rows):
    splits = [column <= value for column in x.T for value in np.unique(column)]
    allowed = [left for left in splits if min(left.sum(), (~left).sum()) >= least_rows]
    return min([error_after(y, left) for left in allowed], default=y.var() * len(y))


@given(st.integers(0, 999), st.integers(1, 4), st.sampled_from([1, 3, None]), st.booleans())
def test_every_split_is_the_best_and_no_leaf_stops_early(seed, least_rows, max_depth, is_regression):
    x, y = sample(seed, 40, 4)
    y = 1e-4 * y + 3 if is_regression else (y > 0).astype(int)
    context = Context(1 if is_regression else 2, seed)
    [tree] = presorted_cart.grow(sparse.csr_matrix(x), y[:, None], max_depth, least_rows, context)
    waiting, slack = [(0, np.arange(40), 0)], 1e-5 * y.var() * len(y)
    for node, rows, depth in waiting:
        assert tree.n_node_samples[node] == len(rows) >= least_rows
        assert tree.value[node, 0, -1] == pytest.approx(y[rows].mean())
        best = least_error(x[rows], y[rows], least_rows)
        if tree.children_left[node] < 0:
            assert depth == max_depth or y[rows].var() * len(rows) <= best + slack
            continue
        left = x[rows, tree.feature[node]] <= tree.threshold[node]
        assert depth != max_depth and error_after(y[rows], left) <= best + slack
        waiting += [(tree.children_left[node], rows[left], depth + 1)]
        waiting += [(tree.children_right[node], rows[~left], depth + 1)]


def test_without_ties_it_predicts_new_rows_as_scikit_learn_does():
    (x, y), (new, _) = sample(0, 3000, 100), sample(1, 500, 100)
    model = new_model("tree", max_depth=5, min_samples_leaf=20)
    model.fit(sparse.csr_matrix(x), y[:, None], Context(1))
    assert model.ran_on(model.place("cpu", 1)).library == "xgboost"
    expected = DecisionTreeRegressor(max_depth=5, min_samples_leaf=20).fit(x, y).predict(0.9 * new)
    np.testing.assert_allclose(model.predict_scores(sparse.csr_matrix(0.9 * new))[:, 0], expected, atol=1e-6)


@pytest.mark.parametrize(("settings", "sign", "classes"), [({"exact": True}, 1, 2), ({}, -1, 2), ({}, 1, 16)])
def test_scikit_learn_keeps_what_the_exact_method_cannot_do(settings, sign, classes):
    x, y = sample(0, 3000, 100)
    model = new_model("tree", max_depth=1, **settings)
    model.fit(sparse.csr_matrix(sign * x), (y[:, None] > 0).astype(int), Context(classes))
    assert model.ran_on(model.place("cpu", 1)).library == "sklearn"


def test_a_run_names_the_library_that_grew_it_and_keeps_its_planned_identity(cli, quick_cli, monkeypatch):
    monkeypatch.setattr(presorted_cart, "FROM_ENTRIES", 1)
    cli("data.path=posts.csv", "model=tree")
    assert mbtibench.results("runs").shape[0] == 1
    assert "finished before" in (again := cli("data.path=posts.csv", "model=tree")) and "cpu xgboost" in again
