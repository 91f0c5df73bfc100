"""Where stages run, and what happens when a GPU fails."""

import pytest

import mbtibench
from mbtibench import UserError
from mbtibench.backend import devices, meters
from mbtibench.models.trees import TreeEnsemble
from tests.backend.fakes import imagine_gpu
from tests.support import candidate


def test_a_job_too_big_for_memory_is_refused_with_the_setting_to_change(monkeypatch):
    corpus = mbtibench.synthetic(authors=1500, posts=2, signal=0.5, seed=0)
    monkeypatch.setattr(meters, "free_memory", lambda: 30e6)
    with pytest.raises(UserError, match=r"needs about.*features.max_features"):
        mbtibench.run(corpus, model="forest", features={"max_features": None})


def test_each_stage_falls_back_on_its_own_and_says_why(monkeypatch):
    monkeypatch.setattr(devices, "gpu_names", lambda: ("a card",))
    monkeypatch.setattr(devices, "gpu_problem", lambda library, check: {"cuml": "cuml is not installed"}.get(library))
    boosting, trees = devices.Stage("xgboost", "xgboost", 100), devices.Stage("sklearn", "cuml")
    assert boosting.place("auto", 100).on_gpu and boosting.place("cuda", 1).on_gpu
    assert not boosting.place("auto", 99).on_gpu and not boosting.place("cpu", 100).on_gpu
    assert trees.place("auto", 100) == devices.Placement("cpu", "sklearn", "cuml is not installed")


@pytest.mark.skipif(bool(devices.gpu_names()), reason="needs a machine without a GPU")
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_xgboosts_silent_fallback_is_recorded(planted, monkeypatch):
    imagine_gpu(monkeypatch, "xgboost")
    result = mbtibench.run(planted, model={"name": "xgboost", "rounds": 1}, device="cuda")
    assert result.devices["fit"] == {"device": "cpu", "library": "xgboost", "reason": "XGBoost fell back"}
    assert not result.identity_parts.devices


def test_a_stage_that_fails_on_the_gpu_runs_on_the_cpu_unless_cuda_was_demanded(planted, monkeypatch):
    imagine_gpu(monkeypatch, "cuml")
    monkeypatch.setattr(TreeEnsemble, "stage", devices.Stage("sklearn", "cuml"))

    def out_of_memory(*_):
        raise MemoryError("the card is full")

    monkeypatch.setattr("mbtibench.models.trees.to_device", out_of_memory)
    fell_back, on_the_cpu = (mbtibench.run(planted, model="tree", device=device) for device in ("auto", "cpu"))
    assert fell_back.devices["fit"] == {
        "device": "cpu",
        "library": "sklearn",
        "reason": "cuml failed on the GPU: the card is full",
    }
    assert fell_back.identity == on_the_cpu.identity  # it is stored as what ran
    with pytest.raises(MemoryError):
        mbtibench.run(planted, model="tree", device="cuda")


@pytest.mark.parametrize(
    ("authors", "on_gpu"),
    [(3045, set()), (8675, {"forest", "svm"}), (87_000, {"xgboost", "forest", "logistic", "naive_bayes"})],
)
def test_auto_leaves_small_work_on_the_cpu(monkeypatch, authors, on_gpu):
    monkeypatch.setattr(devices, "gpu_names", lambda: ("a GPU",))
    monkeypatch.setattr(devices, "gpu_problem", lambda library, check: None)
    candidates = {name: candidate(name) for name in ("xgboost", "forest", "svm", "logistic", "naive_bayes")}
    assert {name for name, each in candidates.items() if each.new_model().place("auto", authors).on_gpu} == on_gpu
    for embeddings, library in ((False, "scipy"), (True, "torch")):
        assert candidate("fusion", {"embeddings": embeddings}).new_features().place("auto", authors).library == library
