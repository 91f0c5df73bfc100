import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import mbtibench
from benchmarks.nested import leave_one_out
from mbtibench import UserError, cache
from mbtibench.backend import devices, meters
from mbtibench.evaluation.metrics import confusion, macro_f1
from mbtibench.experiment.folds import kept_authors
from mbtibench.models import ridge_solver
from mbtibench.models.svm import SVM
from tests.conftest import ROOT
from tests.support import recipe, words_of


def test_every_model_and_task_sees_the_same_split_and_the_seeds_are_separate(planted):
    def split(**settings):
        return mbtibench.run(planted, **{"model": "majority"} | settings).data["split_sha256"]

    assert split() == split(model="linear", task="types", text={"mask": "none"}) == split(seed=5, protocol={"seed": 0})
    assert split() != split(seed=1) == split(protocol={"seed": 1})


def test_the_default_mask_stops_the_leak():
    corpus = mbtibench.synthetic(authors=600, posts=30, signal=0.0, seed=0)
    assert mbtibench.run(corpus, model="logistic", text={"mask": "none"}).metrics["mean/auc"] > 0.7
    assert mbtibench.run(corpus, model="logistic").metrics["mean/auc"] == pytest.approx(0.5, abs=0.06)


def test_the_majority_model_equals_the_baseline_and_is_flagged(planted):
    result = mbtibench.run(planted, model="majority", protocol="kfold")
    assert result.metrics["mean/accuracy"] == result.metrics["baseline/mean/accuracy"]
    assert {"IE", "NS"} <= set(result.one_class)
    assert all(f"baseline/{name}" in result.metrics for name in ("IE/auc", "JP/recall_P", "type/accuracy"))


@pytest.mark.parametrize("protocol", ["loo", "kfold"])
@pytest.mark.parametrize("task", ["axes", "types"])
def test_in_small_folds_the_class_shares_alone_score_as_chance(protocol, task):
    corpus = mbtibench.from_texts([f"cat w{i}" for i in range(36)], ["INFP", "ESTJ", "ISTP", "ENFJ"] * 9)
    scores = mbtibench.run(corpus, model="majority", protocol=protocol, task=task).metrics
    assert scores["mean/accuracy"] == scores["mean/auc"] == 0.5
    assert scores["baseline/mean/accuracy"] == scores["baseline/mean/auc"] == 0.5
    assert scores["baseline/type/accuracy"] == 0.25


def test_nested_leave_one_out_equals_brute_force_with_each_folds_own_vocabulary():
    corpus = mbtibench.synthetic(authors=14, posts=2, signal=0.6, seed=4)
    texts, y, alphas = np.array([" ".join(words) for words in words_of(corpus)]), corpus.labels[:, 2], [30.0, 1.0, 0.01]
    result = mbtibench.run(corpus, model={"name": "naive_bayes", "alpha": alphas}, protocol="loo")
    peers = [make_pipeline(CountVectorizer(analyzer=str.split), MultinomialNB(alpha=alpha)) for alpha in alphas]
    for train, test in leave_one_out(y):
        inner = [cross_val_predict(peer, texts[train], y[train], cv=leave_one_out(y[train])) for peer in peers]
        best = peers[np.argmax([macro_f1(confusion(y[train], decided, 2)) for decided in inner])]
        expected = best.fit(texts[train], y[train]).predict_proba(texts[test])[0, 1]
        assert result.predictions.probabilities[test[0], 2] == pytest.approx(expected, abs=1e-6)
    assert len(result.chosen["TF"]) > 1


def test_an_inner_leave_one_out_scores_noise_as_noise():
    corpus = mbtibench.from_texts([f"cat w{i}" for i in range(40)], ["INFP", "ESTJ"] * 20)
    scores = mbtibench.run(corpus, model="majority", protocol={"inner_folds": "loo", "validate": True}).metrics
    assert scores["validation/mean/balanced_accuracy"] == 0.5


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


def test_any_setting_can_be_searched_and_a_shortcut_picks_what_refitting_picks(planted, monkeypatch):
    settings = {"model": {"name": "svm", "C": [0.001, 3.0], "balanced": False}, "protocol": "train_val_test"}
    quick = mbtibench.run(planted, **settings)
    monkeypatch.setattr(SVM, "search_shortcut", lambda *_: None)
    assert mbtibench.run(planted, **settings).chosen == quick.chosen
    assert quick.chosen["TF"] == {"C=3.0": 1}


def test_best_per_axis_picks_a_model_for_each_axis(planted):
    labels = planted.labels.copy()
    labels[:, 0] = 0  # nothing to learn, so the first candidate wins the tie
    result = mbtibench.run(
        replace(planted, labels=labels), model={"name": "best_per_axis", "candidates": ["majority", "linear"]}
    )
    assert (result.chosen["IE"], result.chosen["TF"]) == ({"majority": 1}, {"linear": 1})


def test_clarity_keeps_the_top_share_with_its_ties_on_each_axis(planted):
    soft = np.abs(planted.labels - np.random.default_rng(0).integers(5, size=(240, 4)) / 10)
    corpus = replace(planted, soft_labels=soft, clarity=(np.abs(soft - 0.5) * 60).round())
    kept = kept_authors(corpus, 0.5)
    for axis in range(4):
        inside, outside = corpus.clarity[kept[:, axis], axis], corpus.clarity[~kept[:, axis], axis]
        assert inside.min() > outside.max() and (inside > inside.min()).sum() < 120 <= len(inside)
    result = mbtibench.run(corpus, model="logistic", protocol="kfold", task={"clearest": 0.5})
    np.testing.assert_array_equal(result.predictions.decisions >= 0, kept)
    errors = np.abs(result.predictions.probabilities[:, 2] - soft[:, 2])
    assert result.metrics["TF/soft_mae"] == pytest.approx(np.nanmean(errors))
    mean_error = np.abs(soft[kept[:, 2], 2] - soft[kept[:, 2], 2].mean()).mean()
    assert result.metrics["baseline/TF/soft_mae"] == pytest.approx(mean_error, abs=0.01)


def test_cached_work_is_charged_once_at_its_first_cost():
    def outer():
        time.sleep(0.05)
        return cache.stored("test", "inner", lambda: time.sleep(0.1) or {"a": np.arange(3)})

    with cache.billing() as first:
        cache.remembered("test", "outer", outer)
    with cache.billing() as second:
        cache.remembered("test", "outer", outer)
        cache.stored("test", "inner", dict)
    assert first.saved_seconds == 0
    assert second.saved_seconds == pytest.approx(sum(first.paid.values())) and second.saved_seconds >= 0.15


def test_a_damaged_cache_entry_is_computed_again():
    cache.stored("test", "damaged", lambda: {"a": np.arange(3)})
    (cache.cache_folder() / "test/damaged/arrays.npz").write_bytes(b"PK")
    assert cache.stored("test", "damaged", lambda: {"a": np.arange(2)})["a"].tolist() == [0, 1]


def test_a_job_too_big_for_memory_is_refused_with_the_setting_to_change(monkeypatch):
    corpus = mbtibench.synthetic(authors=1500, posts=2, signal=0.5, seed=0)
    monkeypatch.setattr(meters, "free_memory", lambda: 30e6)
    with pytest.raises(UserError, match=r"needs about.*features.max_features"):
        mbtibench.run(corpus, model="forest", features={"max_features": None})


def test_each_stage_falls_back_on_its_own_and_says_why(monkeypatch):
    monkeypatch.setattr(devices, "gpu_names", lambda: ("a card",))
    monkeypatch.setattr(devices, "gpu_problem", {"cuml": "cuml is not installed"}.get)
    boosting, trees = devices.Stage("xgboost", "xgboost", 100), devices.Stage("sklearn", "cuml")
    assert boosting.place("auto", 100).on_gpu and boosting.place("cuda", 1).on_gpu
    assert not boosting.place("auto", 99).on_gpu and not boosting.place("cpu", 100).on_gpu
    assert trees.place("auto", 100) == devices.Placement("cpu", "sklearn", "cuml is not installed")


@pytest.mark.skipif(bool(devices.gpu_names()), reason="needs a machine without a GPU")
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_xgboosts_silent_fallback_is_recorded(planted, monkeypatch):
    monkeypatch.setattr(devices, "gpu_names", lambda: ("a card",))
    monkeypatch.setattr(devices, "gpu_problem", lambda library: None if library == "xgboost" else "absent")
    result = mbtibench.run(planted, model={"name": "xgboost", "rounds": 1}, device="cuda")
    assert result.devices["fit"]["device"] == "cpu"


@pytest.mark.skipif(bool(devices.gpu_names()), reason="needs a machine without a GPU")
def test_a_stage_that_fails_on_the_gpu_runs_on_the_cpu_unless_cuda_was_demanded(monkeypatch):
    monkeypatch.setattr(devices, "gpu_names", lambda: ("a card",))
    monkeypatch.setattr(devices, "gpu_problem", lambda library: None if library == "cuml" else "absent")
    corpus = mbtibench.synthetic(authors=8000, posts=1)
    ran = mbtibench.run(corpus, model="tree").devices["fit"]
    assert (ran["library"], ran["reason"][:22]) == ("sklearn", "cuml failed on the GPU")
    with pytest.raises(Exception, match=r"(?i)cupy|cuda"):
        mbtibench.run(corpus, model="tree", device="cuda")


@pytest.mark.parametrize(("authors", "on_gpu"), [(40, set()), (3045, set()), (8675, {"xgboost", "forest", "svm"})])
def test_auto_leaves_small_work_on_the_cpu(monkeypatch, authors, on_gpu):
    monkeypatch.setattr(devices, "gpu_names", lambda: ("a GPU",))
    monkeypatch.setattr(devices, "gpu_problem", lambda library: None)
    recipes = {name: recipe(name) for name in ("xgboost", "forest", "svm", "logistic", "naive_bayes")}
    assert {name for name, each in recipes.items() if each.new_model().place("auto", authors).on_gpu} == on_gpu
    for embeddings, library in ((False, "scipy"), (True, "torch")):
        assert recipe("fusion", {"embeddings": embeddings}).new_features().place("auto", authors).library == library


def test_the_python_api_loads_neither_hydra_nor_mlflow_nor_torch():
    script = "import mbtibench, sys; mbtibench.run(model='xgboost', data={'authors': 50}); "
    script += "print({'hydra', 'mlflow', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).strip() == "set()"


def test_a_pole_missing_from_the_test_rows_is_noted_and_earns_nothing():
    result = mbtibench.run(
        mbtibench.from_texts([f"cat w{i}" for i in range(10)], ["INFP", "ENFP"] * 5), model="majority"
    )
    assert result.metrics["NS/macro_f1"] == 0.5
    assert any("one pole of NS" in note for note in result.notes)
