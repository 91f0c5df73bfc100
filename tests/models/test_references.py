"""Each model against an independent reference."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.probability import FreqDist, LidstoneProbDist, SimpleGoodTuringProbDist, WittenBellProbDist
from scipy import sparse
from sklearn import ensemble, linear_model, naive_bayes, svm, tree

import mbtibench
from mbtibench import UserError
from mbtibench.backend.products import gram
from mbtibench.core.traits import type_indices
from mbtibench.evaluation.balance import Folds, with_equal_counts
from mbtibench.evaluation.thresholds import one_hot
from mbtibench.models import nbsvm, ridge_solver
from mbtibench.models.base import Context
from mbtibench.models.naive_bayes import held_out_scores
from tests.support import matrix_of, new_model

TRAIN, TEST = slice(0, 160), slice(160, None)
SMOOTHINGS = ["lidstone", "witten_bell", "good_turing"]


@pytest.fixture(scope="module")
def x(planted):
    return matrix_of(planted, max_features=300)


@pytest.fixture(params=[2, 16])
def task(request, planted):
    return request.param, planted.labels.astype(int) if request.param == 2 else type_indices(planted.labels)[:, None]


def fit(name, x, y, classes=2, **settings):
    model = new_model(name, **settings)
    model.fit(x[TRAIN], y[TRAIN], Context(classes))
    return model


@pytest.mark.parametrize(
    ("name", "settings", "peer", "tolerance"),
    [
        ("tree", {}, tree.DecisionTreeClassifier(max_depth=10, random_state=0), 1e-6),
        ("forest", {"trees": 10}, ensemble.RandomForestClassifier(10, min_samples_leaf=5, random_state=0), 1e-6),
        ("logistic", {}, linear_model.LogisticRegression(class_weight="balanced", tol=1e-8, max_iter=2000), 5e-3),
        ("naive_bayes", {"alpha": 0.3}, naive_bayes.MultinomialNB(alpha=0.3), 1e-5),
    ],
)
def test_probabilities_equal_scikit_learns(x, task, name, settings, peer, tolerance):
    classes, y = task
    ours = fit(name, x, y, classes, **settings).predict_proba(x[TEST])
    for head, labels in enumerate(y.T):
        theirs = peer.fit(x[TRAIN].toarray(), labels[TRAIN]).predict_proba(x[TEST].toarray())
        np.testing.assert_allclose(ours[:, head, peer.classes_], theirs, atol=tolerance)


def test_logistic_regression_converges_on_raw_counts(planted):
    x, y = matrix_of(planted, weighting="counts"), planted.labels[:, :1].astype(int)
    ours = fit("logistic", x, y, 2, C=10).predict_proba(x[TEST])[:, 0]
    peer = linear_model.LogisticRegression(C=10, class_weight="balanced", solver="newton-cg", tol=1e-10)
    np.testing.assert_allclose(ours, peer.fit(x[TRAIN].astype(float), y[TRAIN, 0]).predict_proba(x[TEST]), atol=0.01)


def test_xgboost_is_the_same_with_heads_side_by_side(x, planted, monkeypatch):
    y = planted.labels.astype(int)
    in_turn = fit("xgboost", x, y, 2, rounds=8).predict_proba(x)
    for module in ("core.parallel", "models.boosting"):
        monkeypatch.setattr(f"mbtibench.{module}.threads", lambda: 3)
    np.testing.assert_array_equal(fit("xgboost", x, y, 2, rounds=8).predict_proba(x), in_turn)


def test_ridge_on_a_small_sample_under_a_heavy_penalty_still_tells_the_classes_apart(planted):
    result = mbtibench.run(planted, model={"name": "linear", "penalties": [1000]}, protocol={"test_share": 0.75})
    assert min(result.metrics["TF/accuracy"], result.metrics["JP/accuracy"]) > 0.7


def test_nbsvm_is_a_linear_svm_on_features_scaled_by_naive_bayes(x, planted, monkeypatch):
    monkeypatch.setattr(nbsvm, "TOLERANCE", 1e-6)
    y, rows = planted.labels[:, :1].astype(int), x[TRAIN].toarray()
    counts = [(rows[y[TRAIN, 0] == label] > 0).sum(axis=0) + 16 * np.mean(y[TRAIN] == label) for label in (0, 1)]
    scales = np.abs(np.log(counts[1] / counts[1].sum() / (counts[0] / counts[0].sum())))
    scales /= np.linalg.norm(rows * scales) / len(rows) ** 0.5
    peer = svm.LinearSVC(C=0.1, class_weight="balanced", dual=False, tol=1e-8).fit(rows * scales, y[TRAIN, 0])
    ours = fit("nbsvm", x, y, power=1.0).predict_proba(x[TEST])[:, 0]
    np.testing.assert_allclose(
        np.log(ours[:, 1] / ours[:, 0]), peer.decision_function(x[TEST].toarray() * scales), atol=1e-3
    )


def test_naive_bayes_on_signed_features_is_gaussian_with_one_variance(planted):
    x, y = matrix_of(planted, name="svd", dimensions=8), planted.labels[:, 2:3].astype(int)
    peer = naive_bayes.GaussianNB().fit(x[TRAIN].toarray(), y[TRAIN, 0])
    peer.var_[:] = x[TRAIN].toarray().var(axis=0)
    ours = fit("naive_bayes", x, y, alpha=1e-6).predict_proba(x[TEST])[:, 0]
    np.testing.assert_allclose(ours, peer.predict_proba(x[TEST].toarray()), atol=2e-3)


def test_a_forest_of_many_types_on_few_authors_warns_of_nothing(x, recwarn):
    new_model("forest", trees=2).fit(x[:24], np.arange(24)[:, None] % 16, Context(16))
    assert not recwarn.list


def test_xgboost_equals_its_own_classifier(x, task):
    from xgboost import XGBClassifier

    classes, y = task
    present, compact = np.unique(y[TRAIN, -1], return_inverse=True)
    peer = XGBClassifier(n_estimators=8, max_bin=256, max_depth=2, learning_rate=0.1).fit(x[TRAIN], compact)
    ours = fit("xgboost", x, y, classes, rounds=8, bins=256, feature_share=1.0).predict_proba(x[TEST])
    np.testing.assert_allclose(ours[:, -1, present], peer.predict_proba(x[TEST]), atol=1e-5)


def test_the_worked_example_of_the_tree_study():
    x, y = (
        sparse.csr_matrix(np.array([[0, 0, 0], [1, 1, 1], [0, 1, 0], [1, 0, 1]], "f")),
        np.array([[0], [0], [1], [1]]),
    )
    model = fit("tree", x, y)
    assert (model.samples_[0], model.shares_[0].tolist()) == (4, [0.5, 0.5])
    assert (model.predict_proba(x).argmax(axis=2) == y).all()


def test_a_cut_tree_equals_one_grown_to_that_depth():
    random = np.random.default_rng(0)  # few features and large nodes, so that no two splits tie
    x = random.random((3000, 4), dtype=np.float32)
    y = (x.sum(axis=1) + random.normal(0, 0.3, 3000) > 2).astype(int)
    model = new_model("tree", max_depth=12)
    model.fit(sparse.csr_matrix(x), y[:, None], Context(2))
    for depth, cut in zip((3, 1, 2), model.predict_at_depths(sparse.csr_matrix(x), [3, 1, 2]), strict=True):
        np.testing.assert_allclose(
            cut[:, 0], tree.DecisionTreeClassifier(max_depth=depth).fit(x, y).predict_proba(x), atol=1e-6
        )


@pytest.mark.parametrize("features", [40, 300])
@pytest.mark.parametrize("penalty", [0, 0.5])
def test_ridge_and_least_squares_equal_scikit_learns(x, planted, features, penalty):
    x, targets = x[TRAIN, :features], one_hot(planted.labels[TRAIN], 2)
    peer = linear_model.Ridge(penalty) if penalty else linear_model.LinearRegression()
    peer.fit(x.toarray().astype(float), targets.reshape(160, -1))
    solution = ridge_solver.solve(x, targets, [penalty])
    np.testing.assert_allclose(solution.weights, peer.coef_.T, atol=2e-3)
    np.testing.assert_allclose(solution.intercept, peer.intercept_, atol=2e-3)


@pytest.mark.parametrize("features", [20, 300])
def test_ridges_leave_one_out_equals_refitting_and_keeps_duplicates_together(x, planted, features):
    x, targets, groups = x[:40, :features], one_hot(planted.labels[:40], 2), np.maximum(np.arange(40), 2)
    held_out = ridge_solver.solve(x, targets, [0.5], groups).held_out
    for row in range(40):
        others = groups != groups[row]
        peer = linear_model.Ridge(0.5).fit(x[others].toarray(), targets[others].reshape(-1, 8))
        lost_share = (targets.mean(axis=0) - targets[others].mean(axis=0)).ravel()
        np.testing.assert_allclose(held_out[row], peer.predict(x[row].toarray())[0] + lost_share, atol=1e-3)


def test_the_iterative_solver_equals_scikit_learn_at_the_penalty_it_chose(x, planted, monkeypatch):
    monkeypatch.setitem(ridge_solver.EXACT_ROWS, False, 10)
    targets = one_hot(planted.labels, 2)
    solution = ridge_solver.solve(x, targets, [0.011, 0.3, 1000])
    training = np.setdiff1d(np.arange(240), solution.rows)
    peer, flat = linear_model.Ridge(0.3), targets.reshape(240, -1)
    np.testing.assert_allclose(solution.weights, peer.fit(x.toarray(), flat).coef_.T, atol=0.02)
    expected = peer.fit(x[training].toarray(), flat[training]).predict(x[solution.rows].toarray())
    np.testing.assert_allclose(solution.held_out, expected, atol=0.01)


def test_gram_splits_common_and_rare_columns_without_loss(planted):
    x = matrix_of(planted, max_features=None)
    np.testing.assert_allclose(gram(x), (x @ x.T).toarray(), atol=1e-5)


@pytest.mark.parametrize(("kernel", "theirs"), [("linear", "linear"), ("rbf", "rbf"), ("polynomial", "poly")])
@pytest.mark.parametrize("balanced", [True, False])
def test_svm_margins_equal_scikit_learns(x, planted, kernel, theirs, balanced):
    model = fit("svm", x, planted.labels, kernel=kernel, C=2.0, balanced=balanced)
    peer = svm.SVC(kernel=theirs, C=2, gamma=1, degree=2, coef0=1, class_weight="balanced" if balanced else None)
    logs = np.log(model.predict_proba(x[TEST])[:, 0])
    expected = peer.fit(x[TRAIN].toarray(), planted.labels[TRAIN, 0]).decision_function(x[TEST].toarray())
    np.testing.assert_allclose(logs[:, 1] - logs[:, 0], expected, atol=5e-3)


@pytest.mark.filterwarnings("ignore:SimpleGoodTuring")
@pytest.mark.parametrize("smoothing", SMOOTHINGS)
def test_smoothing_equals_nltks_distributions(planted, smoothing):
    counts = matrix_of(planted, name="counts")[:160]
    counts = counts[:, counts.getnnz(axis=0) > 0]
    model, words = fit("naive_bayes", counts, planted.labels, smoothing=smoothing, alpha=0.2), counts.shape[1]
    for pole in (0, 1):
        bag = np.asarray(counts[planted.labels[TRAIN, 0] == pole].sum(axis=0), int).ravel()
        frequencies = FreqDist({word: int(count) for word, count in enumerate(bag) if count})
        peer = {
            "lidstone": LidstoneProbDist(frequencies, 0.2, words),
            "witten_bell": WittenBellProbDist(frequencies, words),
            "good_turing": SimpleGoodTuringProbDist(frequencies, words + 1),
        }[smoothing]
        np.testing.assert_allclose(np.exp(model.weights_[:, 0, pole]), [peer.prob(w) for w in range(words)], rtol=1e-6)


@given(st.integers(0, 10_000), st.sampled_from(SMOOTHINGS), st.sampled_from([2, 16]))
def test_naive_bayes_closed_form_equals_refitting(seed, smoothing, classes):
    random = np.random.default_rng(seed)
    x = sparse.csr_matrix(random.poisson(4 / np.arange(1, 60), (9, 59)) * (random.random((9, 1)) > 0.1), dtype="f")
    y, model = random.integers(min(classes, 3), size=(9, 1)), new_model("naive_bayes", smoothing=smoothing, alpha=0.4)
    groups = np.maximum(np.arange(9) - seed % 2, 0)  # the first two may be duplicates
    folds = Folds.plain(groups, groups.max() + 1)
    folds = with_equal_counts(folds, y[:, 0], groups, seed) if seed % 3 else folds
    scores = held_out_scores([model], x, y, folds, classes)[0]
    for fitting, held_out in folds:
        model.fit(x[fitting], y[fitting], Context(classes))
        np.testing.assert_allclose(scores[held_out, 0], x[held_out] @ model.weights_[:, 0] + model.bias_[0], rtol=1e-7)


def test_an_svm_with_every_row_at_its_bound_still_tells_the_classes_apart(x, planted):
    for authors in range(60, 70):
        model = new_model("svm", C=0.001)
        model.fit(x[:authors], planted.labels[:authors], Context(2))
        assert (model.predict_proba(x[TEST]).argmax(axis=2)[:, 2:] == planted.labels[TEST, 2:]).mean() > 0.7


def test_count_based_smoothing_refuses_tfidf(x, planted):
    with pytest.raises(UserError, match="whole counts"):
        fit("naive_bayes", x, planted.labels, smoothing="good_turing")
