"""Every GPU stage against the CPU. A test skips when its library is absent."""

import numpy as np
import pytest

import mbtibench
from mbtibench.backend import devices
from mbtibench.backend.arrays import to_device
from mbtibench.backend.devices import Placement
from mbtibench.evaluation.thresholds import one_hot
from mbtibench.models import ridge_solver
from mbtibench.models.base import Context
from tests.support import matrix_of, new_model, rows_of, tokens_of

CUPY = Placement("cuda", "cupy")
AWKWARD = [["", "é 😀", "a"], ["INFP\u00a0no\x1cbreak  per se"], [], ["日本 http://a.org\tb"]]


def need(library):
    if problem := devices.gpu_problem(library):
        pytest.skip(problem)


@pytest.mark.gpu
def test_cudf_gives_the_same_tokens(planted):
    need("cudf")
    corpus = mbtibench.from_texts(AWKWARD + [posts for _, posts in rows_of(planted)])
    ours, expected = tokens_of(corpus, Placement("cuda", "cudf")), tokens_of(corpus)
    assert ours.masked_posts() == expected.masked_posts()
    assert (ours.word_counts != expected.word_counts).nnz == 0


@pytest.mark.gpu
@pytest.mark.parametrize("weighting", ["counts", "tfidf", "sublinear_tfidf"])
def test_cupy_gives_the_same_matrix(planted, weighting):
    need("cupy")
    corpus = mbtibench.from_texts(AWKWARD + [posts for _, posts in rows_of(planted)])
    ours = matrix_of(corpus, CUPY, weighting=weighting).get()
    np.testing.assert_allclose(ours.toarray(), matrix_of(corpus, weighting=weighting).toarray(), atol=1e-6)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("features", "exact_rows", "penalty"), [(50, 999, 0.5), (900, 999, 0.5), (50, 999, 0), (900, 9, 0.5)]
)
def test_each_ridge_solver_agrees(planted, monkeypatch, features, exact_rows, penalty):
    need("cupy")
    monkeypatch.setattr(ridge_solver, "EXACT_ROWS", {True: exact_rows, False: exact_rows})
    x, rest = matrix_of(planted, max_features=features), (one_hot(planted.labels, 2), [penalty], np.arange(240) // 2)
    ours, expected = ridge_solver.solve(to_device(x, CUPY), *rest), ridge_solver.solve(x, *rest)
    np.testing.assert_allclose(ours.weights, expected.weights, atol=5e-3)
    np.testing.assert_allclose(ours.held_out, expected.held_out, atol=5e-3)


@pytest.mark.gpu
@pytest.mark.parametrize("task", ["axes", "types"])
@pytest.mark.parametrize(
    ("model", "library", "same_algorithm"),
    [
        *((name, "cupy", True) for name in ("linear", "logistic", "naive_bayes", "fusion")),
        ("xgboost", "xgboost", False),
        *((name, "cuml", name == "svm") for name in ("tree", "forest", "svm")),
    ],
)
def test_a_model_agrees_with_the_cpu_and_predicts_there(tmp_path, model, library, same_algorithm, task):
    need(library)
    corpus = mbtibench.synthetic(authors=800, posts=6, signal=0.6, seed=1)
    settings = {"model": model, "task": task}
    on_gpu = mbtibench.run(corpus, **settings, device="cuda", output_dir=tmp_path)
    on_cpu = mbtibench.run(corpus, **settings, device="cpu")
    assert (on_gpu.devices["fit"]["device"], on_gpu.devices["fit"]["library"]) == ("cuda", library)
    assert on_gpu.metrics["mean/macro_f1"] == pytest.approx(on_cpu.metrics["mean/macro_f1"], abs=0.04)
    stored, tested = on_gpu.predictions.probabilities, np.flatnonzero(on_gpu.predictions.folds >= 0)
    if same_algorithm:
        np.testing.assert_allclose(stored, on_cpu.predictions.probabilities, atol=0.02)
    answers = mbtibench.predict(on_gpu.folder, [rows_of(corpus)[author][1] for author in tested])
    np.testing.assert_allclose([a["traits"]["TF"]["probabilities"]["F"] for a in answers], stored[tested, 2], atol=1e-3)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("model", "library"),
    [("linear", "cupy"), ("fusion", "cupy"), ("xgboost", "xgboost"), ("cnn", "torch")]
    + [(name, "cuml") for name in ("tree", "forest", "svm")],
)
def test_a_regression_agrees_with_the_cpu(model, library):
    need(library)
    planted = mbtibench.synthetic(authors=800, posts=6, signal=0.6, seed=1)
    scores = {"openness": planted.labels[:, 2] + np.random.default_rng(0).normal(0, 0.2, len(planted))}
    corpus = mbtibench.from_texts([posts for _, posts in rows_of(planted)], scores=scores)
    on_gpu, on_cpu = (mbtibench.run(corpus, model=model, task="scores", device=device) for device in ("cuda", "cpu"))
    assert (on_gpu.devices["fit"]["device"], on_gpu.devices["fit"]["library"]) == ("cuda", library)
    assert on_gpu.headline == pytest.approx(on_cpu.headline, rel=0.15)


@pytest.mark.gpu
@pytest.mark.parametrize("model", ["majority", "tree", "svm"])
def test_a_cpu_model_reads_features_made_on_the_gpu(planted, model):
    need("cupy")
    result = mbtibench.run(planted, model=model, device="cuda")
    assert result.devices["vectorize"]["library"] == "cupy"
    expected = mbtibench.run(planted, model=model, device="cpu").metrics["mean/accuracy"]
    assert result.metrics["mean/accuracy"] == pytest.approx(expected, abs=0.05)


def test_cuml_accepts_our_arguments():
    """Needs the wheels but no GPU."""
    pytest.importorskip("cuml", reason="RAPIDS is not installed")
    for name in ("tree", "forest"):
        for classes in (1, 2):
            forest = new_model(name).cuml_forest(Context(classes, seed=3), n_bins=256, max_batch_size=2048)
            assert forest.get_params()["random_state"] == 3 and hasattr(forest, "as_sklearn")
    assert new_model("svm", C=2.0).cuml_machine().get_params()["kernel"] == "precomputed"
