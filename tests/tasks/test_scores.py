"""`task=scores`, cut scores, and authors who lack a trait."""

import csv
import importlib.util
import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import ensemble, linear_model, metrics, svm, tree

import mbtibench
from benchmarks.null import noise, with_scores
from mbtibench import UserError
from mbtibench.cli import launch
from mbtibench.core.traits import MISSING
from mbtibench.evaluation import regression
from mbtibench.models.base import Context
from mbtibench.records import store
from mbtibench.runner.plan import spec_of
from tests.support import matrix_of, new_model, rows_of, write_csv

QUICK = {
    "forest": {"trees": 20},
    "xgboost": {"rounds": 30},
    "cnn": {"epochs": 8},
    "bilstm": {"epochs": 8},
    "bert": {"learning_rate": 0.003},
    "best_per_axis": {"candidates": ["logistic", "majority", "linear"]},
}


@pytest.fixture(scope="module")
def scored(planted):
    """Synthetic. Openness follows a planted axis, on a scale far from 0; neuroticism is noise."""
    drawn = np.random.default_rng(0).normal(size=(2, len(planted)))
    scores = {"openness": 500 + 100 * planted.labels[:, 2].astype(int) + 20 * drawn[0], "neuroticism": drawn[1]}
    return mbtibench.from_texts([posts for _, posts in rows_of(planted)], scores=scores)


def write_scored(path, corpus):
    texts = ["|||".join(posts) for _, posts in rows_of(replace(corpus, labels=np.zeros((len(corpus), 4), int)))]
    rows = [[text, *scores] for text, scores in zip(texts, corpus.scores.tolist(), strict=True)]
    return write_csv(path, [["text", "openness", "neuroticism"], *rows])


@given(st.integers(0, 10**6), st.integers(3, 60), st.sampled_from([0, 1000]))
def test_the_metrics_are_scipys_and_scikit_learns(seed, authors, offset):
    random = np.random.default_rng(seed)
    truth, predicted = offset + random.permutation(np.arange(authors) // 2), offset + random.normal(size=authors)
    means = offset + random.normal(size=authors)
    unscored = [np.append(values, end) for values, end in ((truth, 5), (predicted, np.nan), (predicted - means, 0))]
    ours = regression.summarise({"t": regression.terms(*unscored, None).sum(axis=0)})
    theirs = {
        "rmse": metrics.root_mean_squared_error(truth, predicted),
        "mae": metrics.mean_absolute_error(truth, predicted),
        "r2": metrics.r2_score(truth, predicted),
        "pearson": stats.pearsonr(truth, predicted - means)[0],
        "spearman": stats.spearmanr(truth, predicted - means)[0],
    }
    assert {name: ours[f"t/{name}"] for name in theirs} == pytest.approx(theirs, abs=1e-5)


@pytest.mark.parametrize(
    "name", ["tree", "forest", "xgboost", "linear", "fusion", "svm", "best_per_axis", "cnn", "bilstm", "bert"]
)
def test_a_model_finds_the_planted_trait_leaves_the_noise_and_repeats_itself(scored, tmp_path, name):
    if name in ("cnn", "bilstm", "bert") and not importlib.util.find_spec("torch"):
        pytest.skip("needs the neural extra")
    run = mbtibench.run(scored, model={"name": name, **QUICK.get(name, {})}, task="scores", output_dir=tmp_path)
    assert run.metrics["openness/pearson"] > 0.4 and run.metrics["openness/r2"] > 0.15
    assert run.metrics["neuroticism/rmse"] < 1.04 * run.metrics["baseline/neuroticism/rmse"]
    assert run.metrics["mean/rmse_low"] < run.headline < run.metrics["mean/rmse_high"]
    tested = run.predictions.folds >= 0
    again = np.array([[t["score"] for t in each["traits"].values()] for each in mbtibench.predict(run.folder, scored)])
    np.testing.assert_allclose(again[tested], run.predictions.decisions[tested], rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "settings", "peer"),
    [
        ("tree", {"max_depth": 2}, tree.DecisionTreeRegressor(max_depth=2, random_state=0)),
        (
            "forest",
            {"trees": 5},
            ensemble.RandomForestRegressor(5, min_samples_leaf=5, max_features="sqrt", random_state=0),
        ),
        ("linear", {"penalties": [0.5]}, linear_model.Ridge(0.5)),
        ("svm", {"C": 1.0, "kernel": "rbf"}, svm.SVR(gamma=1)),
    ],
)
def test_regressions_equal_scikit_learns(scored, name, settings, peer):
    x, y = matrix_of(scored, max_features=300), stats.zscore(scored.scores[:160, :1])
    model = new_model(name, **settings)
    model.fit(x[:160], y, Context(1))
    expected = peer.fit(x[:160].toarray(), y[:, 0]).predict(x[160:].toarray())
    np.testing.assert_allclose(model.predict_scores(x[160:])[:, 0], expected, atol=2e-3)


def test_a_users_regressor_runs_and_a_model_without_the_form_says_so(scored, planted):
    model = {"name": "own", "_target_": "mbtibench.models.estimator.Estimator"}
    model["estimator"] = {"_target_": "sklearn.linear_model.Ridge"}
    assert mbtibench.run(scored, model=model, task="scores").metrics["openness/pearson"] > 0.7
    with pytest.raises(UserError, match="no form for classes"):
        mbtibench.run(planted, model=model)
    for name in ("logistic", "naive_bayes", "nbsvm", "chance"):
        with pytest.raises(UserError, match=f"model={name} has no regression form"):
            mbtibench.run(scored, model=name, task="scores")
    with pytest.raises(UserError, match="needs scores or soft labels"):
        mbtibench.run(planted, model="linear", task="scores")


def test_a_sweep_ranks_the_least_error_first_and_goes_on_without_a_model(cli, quick_cli, tmp_path, scored):
    write_scored(tmp_path / "scored.csv", scored)
    shown = cli("-m", "data.path=scored.csv", "task=scores", "model=logistic,majority,linear", status=1)
    assert "no regression form" in shown and "training mean" in shown
    [board] = mbtibench.rank(store.load_all(tmp_path / "runs"))
    assert [(entry.label, entry.rank) for entry in board.entries] == [("linear", 1), ("majority", 2)]
    best = board.entries[0].runs[0]
    assert board.entries[0].intervals["mean/pearson"][0] == pytest.approx(best.metrics["mean/pearson_low"])
    assert "RMSE" in cli("predict", best.folder, "--text", "ba be")
    assert "direction=minimize" in launch._choosing([spec_of(task="scores")], ["hydra/sweeper=optuna"])[-1]

    with (best.folder / store.PREDICTIONS).open() as file:
        rows = [(row["id"], row["openness/predicted"], row["neuroticism/predicted"]) for row in csv.DictReader(file)]
    write_csv(tmp_path / "theirs.csv", [("id", "Openness", "Neuroticism"), *rows])
    cli("score", "scored.csv", "theirs.csv", "task=scores")
    [theirs] = [run for run in store.load_all(tmp_path / "runs") if run.model_name == "theirs"]
    assert theirs.headline == pytest.approx(best.headline)
    copied = [(row, *scored.scores[int(row)].round(9)) for row, *_ in rows]
    write_csv(tmp_path / "key.csv", [("id", "openness", "neuroticism"), *copied])
    assert "equals the true scores" in cli("score", "scored.csv", "key.csv", "task=scores", status=2)


@pytest.mark.parametrize(("model", "decision"), [("linear", "tuned"), ({"name": "svm", "C": 0.01}, "plain")])
def test_a_model_that_adapts_to_each_fold_correlates_with_noise_at_about_zero(model, decision):
    corpora = [with_scores(noise(30, "balanced", seed), seed) for seed in range(8)]
    runs = [
        mbtibench.run(corpus, model=model, task={"name": "scores", "decision": decision}, protocol="loo")
        for corpus in corpora
    ]
    assert abs(np.mean([run.metrics["mean/pearson"] for run in runs])) < 0.1


def test_a_search_takes_the_setting_with_the_least_error(scored):
    run = mbtibench.run(scored, model={"name": "svm", "C": [1e-4, 1.0]}, task="scores")
    assert run.chosen["openness"] == {"C=1.0": 1}


@pytest.mark.parametrize("decision", ["tuned", "plain"])
def test_a_constant_answer_correlates_with_nothing_under_leave_one_out(decision):
    corpus = with_scores(mbtibench.synthetic(authors=12, posts=2), 0)
    constant = {"_target_": "sklearn.dummy.DummyRegressor", "strategy": "constant", "constant": 1}
    model = {"name": "one", "_target_": "mbtibench.models.estimator.Estimator", "estimator": constant}
    run = mbtibench.run(corpus, model=model, task={"name": "scores", "decision": decision}, protocol="loo")
    assert run.metrics["mean/pearson"] == run.metrics["mean/spearman"] == run.metrics["baseline/mean/pearson"] == 0


@pytest.mark.parametrize("cut", ["median", 0.5])
def test_axes_cuts_scores_and_says_where(planted, cut):
    corpus = with_scores(planted, 0)
    run = mbtibench.run(corpus, model="linear", task={"cut": cut}, protocol="kfold")
    np.testing.assert_array_equal(
        run.predictions.labels, corpus.scores > (np.median(corpus.scores, axis=0) if cut == "median" else cut)
    )
    assert any(str(cut) in note and "count as high" in note for note in run.notes)


def test_a_cut_that_parts_nobody_or_cuts_nothing_is_refused(scored, planted):
    with pytest.raises(UserError, match="all of openness lies on one side"):
        mbtibench.run(scored, model="linear", task={"cut": 0})
    with pytest.raises(UserError, match="no effect"):
        mbtibench.run(planted, model="linear", task={"cut": 3})


@pytest.mark.parametrize("task", ["scores", "axes"])
def test_an_author_who_lacks_one_score_counts_on_the_other(scored, tmp_path, task):
    gaps = scored.scores.copy()
    gaps[::3, 0] = np.nan
    run = mbtibench.run(replace(scored, scores=gaps), model="linear", task=task, protocol="kfold", output_dir=tmp_path)
    np.testing.assert_array_equal(store.load(run.folder).predictions.is_scored, ~np.isnan(gaps))
    assert run.metrics["openness/pearson" if task == "scores" else "openness/auc"] > 0.8


def test_a_missing_letter_leaves_the_other_axes_and_no_type(planted):
    labels = planted.labels.copy()
    labels[:40, 0] = MISSING
    axes, types = (
        mbtibench.run(replace(planted, labels=labels), model="linear", task=task, protocol="kfold")
        for task in ("axes", "types")
    )
    assert [np.sum(axes.confusion[name]) for name in ("IE", "NS", "type")] == [200, 240, 200]
    assert types.data["authors"] == sum(axes.data["type_counts"]) == sum(axes.data["pole_counts"]["IE"]) == 200
    assert mbtibench.audit(replace(planted, labels=labels))["pole_shares"]["IE"]["E"] == labels[40:, 0].mean()


def test_the_baseline_is_that_of_mbtibenchs_paper_and_the_bins_are_its_own(real_data):
    path = real_data / "softlabels_286.jsonl"
    run = mbtibench.run(data={"name": "mbtibench", "path": path}, model="linear")
    published = {"IE": (2.66, 2.29), "NS": (2.70, 2.31), "TF": (2.82, 2.43), "JP": (3.04, 2.59)}
    for axis, figures in published.items():
        assert tuple(round(run.metrics[f"baseline/{axis}/s_{name}"], 2) for name in ("rmse", "mae")) == figures
    soft = np.array([json.loads(line)["softlabels"]["E/I"] for line in path.read_text().splitlines()])
    apart = np.floor(9 * soft) - np.floor(9 * (1 - run.predictions.decisions[:, 0]).clip(0, 1))
    assert run.metrics["IE/s_rmse"] == pytest.approx(np.sqrt(np.mean(apart**2)))


@pytest.mark.parametrize("model", ["linear", "svm"])
def test_a_trait_that_follows_a_words_rate_is_found_among_authors_own_words(model):
    """Synthetic. Much of each text is words that nobody else uses, as names and jargon are in a small sample."""
    random = np.random.default_rng(0)
    spellings = np.array(["".join(letters) for letters in random.choice(list("bdgklmrvzaou"), (1500, 7))])
    common, own = spellings[:300], spellings[300:].reshape(200, 6)
    warmth = random.random(200)
    texts = [
        " ".join([*random.choice(common, 110), *random.choice(words, 50), *["hug"] * round(1 + 15 * score)])
        for words, score in zip(own, warmth, strict=True)
    ]
    corpus = mbtibench.from_texts([[text] for text in texts], scores={"warmth": warmth})
    found = mbtibench.run(corpus, model=model, task="scores", protocol="kfold").metrics
    assert found["warmth/pearson"] > 0.8
    assert found["warmth/rmse"] < 0.7 * found["baseline/warmth/rmse"]
