"""The one rule that calibrates every model and sets its decisions."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.calibration import calibration_curve
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

import mbtibench
from mbtibench import UserError
from mbtibench.evaluation import calibration, metrics
from mbtibench.evaluation.calibration import HeldOut, sigmoid
from mbtibench.models.base import Context
from mbtibench.models.linear import Logistic
from mbtibench.tasks.axes import Axes
from mbtibench.tasks.types import Types
from tests.support import matrix_of, new_model


def scored(rows, slope=1.5, intercept=-1.5, seed=0):
    random = np.random.default_rng(seed)
    scores = random.normal(size=(rows, 1))
    return scores, (random.random((rows, 1)) < sigmoid(slope * scores + intercept)).astype(int)


def as_output(scores):
    return np.stack([sigmoid(-scores), sigmoid(scores)], axis=2)


@dataclass
class Timid(Logistic):
    """Ranks authors well, and always finds the first pole likelier."""

    def predict_proba(self, x):
        second = super().predict_proba(x)[:, :, 1] / 10
        return np.stack([1 - second, second], axis=2)


def test_the_sigmoid_is_scikit_learns_logistic_regression():
    scores, labels = scored(5000)
    peer = LogisticRegression(C=1e6).fit(30 * scores + 7, labels[:, 0])
    slope, intercept = calibration.fit_sigmoid(30 * scores + 7, labels)
    np.testing.assert_allclose([slope[0], intercept[0]], [peer.coef_[0, 0], peer.intercept_[0]], rtol=0.02)


def test_few_rows_are_cut_at_their_share_whichever_rows_have_the_label():
    scores, labels = scored(200)
    task, answers = Axes(clearest=1), []
    for own in (labels, labels[::-1]):
        rule = task.fit_rule(HeldOut(as_output(scores), own), own)
        answers.append(task.decide(task.calibrated(as_output(scores), rule), rule.weights))
    np.testing.assert_array_equal(*answers)
    assert answers[0].mean() == pytest.approx(labels.mean(), abs=0.02)


@pytest.mark.parametrize("slope", [0.5, 3])
def test_many_rows_get_about_the_best_cut_for_macro_f1(slope):
    task, (scores, labels), (new_scores, new_labels) = (
        Axes(clearest=1),
        scored(2000, slope),
        scored(20000, slope, seed=1),
    )
    rule = task.fit_rule(HeldOut(as_output(scores), labels), labels)
    ours = f1_score(
        new_labels, task.decide(task.calibrated(as_output(new_scores), rule), rule.weights), average="macro"
    )
    assert ours > max(f1_score(new_labels, new_scores > cut, average="macro") for cut in np.linspace(-1, 2, 16)) - 0.005


def test_a_cut_stays_clear_of_a_heap_of_tied_scores():
    scores = np.repeat([-4.0, 5.0], [80, 20])[:, None]
    assert -3.5 < calibration.cut_at_share(scores, np.array([0.25]))[0] < 5


@given(st.integers(0, 10**6), st.integers(1, 400), st.sampled_from([0, 1e-9, 1, 1000]), st.booleans())
def test_any_output_gives_probabilities_in_the_models_own_order(seed, rows, sharpness, by_type):
    random, task = np.random.default_rng(seed), (Types if by_type else Axes)(clearest=1)
    scores = sharpness * random.normal(size=(rows, 1, 16) if by_type else (rows, 4, 2))
    output = np.exp(scores - scores.max(axis=2, keepdims=True))
    output /= output.sum(axis=2, keepdims=True)
    truth = random.integers(random.integers(output.shape[2]) + 1, size=output.shape[:2])
    rule = task.fit_rule(HeldOut(output, truth), truth)
    after = task.check(task.calibrated(output, rule), output.shape)
    order = np.argsort(rule.log_odds(task.by_pole(output))[:, 0])
    assert (np.diff(task.by_pole(after)[order, 0, 1]) > -1e-12).all()
    assert np.isfinite(rule.weights).all()


def test_a_users_own_model_gets_the_rule_and_plain_leaves_it_alone(planted):
    runs = {
        decision: mbtibench.run(planted, model=Timid(1.0, True), protocol="kfold", task={"decision": decision})
        for decision in ("tuned", "likeliest", "plain")
    }
    tuned, likeliest, plain = runs.values()
    assert set(plain.one_class) >= {"IE", "TF"} and plain.metrics["mean/ece"] > 0.2
    assert tuned.headline > 0.8 and tuned.metrics["mean/ece"] < 0.1
    np.testing.assert_array_equal(likeliest.predictions.decisions, tuned.predictions.probabilities > 0.5)
    assert tuned.metrics["likeliest/mean/accuracy"] == likeliest.metrics["mean/accuracy"]


def test_validation_rows_do_not_set_the_rule(planted, tmp_path):
    parts = np.resize(["train", "train", "validation", "test"], len(planted))
    (tmp_path / "split.csv").write_text("id,fold\n" + "".join(f"{i},{part}\n" for i, part in enumerate(parts)))
    flipped = replace(planted, labels=planted.labels ^ (parts == "validation")[:, None])
    protocol = {"split_file": tmp_path / "split.csv"}
    first, second = (mbtibench.run(corpus, model="logistic", protocol=protocol) for corpus in (planted, flipped))
    np.testing.assert_array_equal(first.predictions.probabilities, second.predictions.probabilities)


@pytest.mark.parametrize(
    ("model", "fits"), [({"name": "forest", "trees": 20}, 1), ("linear", 1), ("svm", 1), ("nbsvm", 6)]
)
def test_a_model_is_fitted_again_only_if_it_has_no_cheaper_held_out_scores(planted, monkeypatch, model, fits):
    cls, calls = type(new_model(model if isinstance(model, str) else model["name"])), []
    fit = cls.fit
    monkeypatch.setattr(cls, "fit", lambda self, x, y, context: calls.append(y.shape[1]) or fit(self, x, y, context))
    mbtibench.run(planted, model=model)
    assert sum(calls) == 4 * fits


def test_out_of_bag_scores_are_scikit_learns_and_leave_out_duplicates(planted):
    x, y = matrix_of(planted, max_features=100), planted.labels[:, 2:3].astype(int)
    context, forest = Context(2, groups=np.maximum(np.arange(len(y)), 2)), new_model("forest", trees=40)
    forest.fit(x, y, context)
    peer = RandomForestClassifier(40, min_samples_leaf=5, oob_score=True, random_state=0).fit(x.toarray(), y[:, 0])
    ours, theirs = forest.held_out(x, y, context).output[:, 0, 1], peer.oob_decision_function_[3:, 1]
    assert np.corrcoef(ours, theirs)[0, 1] == pytest.approx(1) and ours.mean() == pytest.approx(theirs.mean())


def test_out_of_bag_scores_have_the_spread_that_new_authors_get():
    random = np.random.default_rng(0)
    x, y = sparse.csr_matrix(random.random((2000, 30), dtype=np.float32)), random.integers(2, size=(1000, 1))
    forest = new_model("forest", trees=30)
    forest.fit(x[:1000], y, Context(2))
    held_out = forest.held_out(x[:1000], y, Context(2)).output
    assert held_out[:, 0, 1].std() == pytest.approx(forest.predict_proba(x[1000:])[:, 0, 1].std(), rel=0.12)


def test_the_calibration_error_is_scikit_learns_and_ignores_the_order_of_ties():
    scores, labels = scored(1000)
    outcomes, chances = calibration_curve(labels[:, 0], sigmoid(scores[:, 0]), n_bins=10, strategy="quantile")
    assert metrics.calibration_error(labels[:, 0], sigmoid(scores[:, 0])) == pytest.approx(
        abs(outcomes - chances).mean()
    )
    assert metrics.calibration_error(np.repeat([0, 1], [70, 30]), np.full(100, 0.3)) == pytest.approx(0)


def test_the_chance_row_is_what_the_chance_model_scores_on_average(planted):
    runs = [mbtibench.run(planted, model="chance", task="types", protocol="kfold", seed=seed) for seed in range(12)]
    for name in ("mean/macro_f1", "mean/accuracy", "type/accuracy", "NS/recall_S"):
        assert np.mean([run.metrics[name] for run in runs]) == pytest.approx(
            runs[0].metrics[f"chance/{name}"], abs=0.04
        )
    assert len({run.headline for run in runs}) > 1


def test_a_baseline_takes_no_decision_rule(planted):
    with pytest.raises(UserError, match=r"task\.decision has no effect"):
        mbtibench.run(planted, model="majority", task={"decision": "plain"})
