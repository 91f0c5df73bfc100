"""What CuPy and RAPIDS cannot do, or do behind our back. None of it needs a GPU."""

import importlib.machinery
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest
from scipy import sparse

import mbtibench
from mbtibench import UserError
from mbtibench.backend import arrays, meters
from mbtibench.backend.devices import Placement, UnsuitedToGpu
from mbtibench.backend.rapids import import_rapids
from mbtibench.models import cuml_bins
from mbtibench.models.base import Context
from tests.backend.fakes import imagine_gpu, imitate_cuml
from tests.support import matrix_of, new_model

CUML = Placement("cuda", "cuml")


@pytest.fixture
def cupy(monkeypatch):
    fake = MagicMock(__spec__=importlib.machinery.ModuleSpec("cupy", None))
    monkeypatch.setitem(sys.modules, "cupy", fake)
    return fake


@pytest.mark.parametrize("device", ["auto", "cuda"])
def test_a_kernel_too_large_for_32_bits_stays_on_the_cpu(monkeypatch, device):
    imagine_gpu(monkeypatch, "cuml")
    largest = int((2**31 - 1) ** 0.5)
    assert new_model("svm").place(device, largest).on_gpu
    assert new_model("svm").place(device, largest + 1) == Placement(
        "cpu", "sklearn", "cuml takes at most 46,340 authors here"
    )


def test_matrices_too_large_for_32_bits_are_refused():
    with pytest.raises(UnsuitedToGpu, match="2,147,483,648 entries"):
        arrays.to_device(SimpleNamespace(nnz=2**31), Placement("cuda", "cupy"))
    on_gpu = type("csr_matrix", (), {"__module__": "cupyx.scipy.sparse", "nnz": 1, "shape": (2**16, 2**15)})()
    with pytest.raises(UnsuitedToGpu, match="2,147,483,648 entries"):
        arrays.dense(on_gpu)


@pytest.mark.parametrize(
    ("rows", "users", "bins"), [(20_000, 400, 128), (20_000, 100, 256), (20_000, 30, 1024), (2_000, 1, 512)]
)
def test_rarer_words_get_more_bins(rows, users, bins):
    x = sparse.vstack([sparse.csr_matrix(np.ones((users, 3))), sparse.csr_matrix((rows - users, 3))], format="csr")
    assert cuml_bins.bin_settings(x, min_samples_leaf=1)["n_bins"] == bins


def test_words_too_rare_for_cuml_send_a_forest_to_the_cpu(monkeypatch, planted):
    imagine_gpu(monkeypatch, "cuml")
    bins_asked_for = imitate_cuml(monkeypatch)
    monkeypatch.setattr(cuml_bins, "BIN_COUNTS", (8, 16))  # as few for this corpus as cuML's are for a large one

    def run(device, words):
        model = {"name": "forest", "trees": 10}
        return mbtibench.run(planted, model=model, features={"max_features": words}, device=device)

    assert run("cuda", 50).devices["fit"]["library"] == "cuml" and set(bins_asked_for) <= {8, 16}
    fell_back = run("cuda", 2000)
    assert "too few rows" in fell_back.devices["fit"]["reason"]
    np.testing.assert_array_equal(fell_back.predictions.probabilities, run("cpu", 2000).predictions.probabilities)


@pytest.mark.parametrize("classes", [1, 2, 4])
@pytest.mark.parametrize(("name", "settings"), [("tree", {}), ("forest", {"trees": 5})])
def test_a_forest_keeps_its_answers_through_treelite(monkeypatch, planted, name, settings, classes):
    """cuML's `as_sklearn` is Treelite's export, which runs on a CPU."""
    treelite = pytest.importorskip("treelite.sklearn", reason="Treelite comes with RAPIDS")
    grown = []

    def export(forest):
        grown.append(forest)
        return treelite.export_model(treelite.import_model(forest))

    imitate_cuml(monkeypatch, export=export)
    x, model = matrix_of(planted, max_features=100), new_model(name, **settings)
    y = planted.labels.sum(axis=1, keepdims=True).clip(max=3) if classes == 4 else planted.labels[:, :1]
    model.fit(x[:200], y[:200], Context(classes, placement=CUML))
    if classes == 1:
        np.testing.assert_allclose(model.predict_scores(x)[:, 0], grown[0].predict(x), atol=1e-6)
    else:
        np.testing.assert_allclose(model.predict_proba(x)[:, 0], grown[0].predict_proba(x), atol=1e-6)


def test_cupy_keeps_its_allocator_when_rapids_is_imported(cupy, monkeypatch, tmp_path):
    (tmp_path / "like_cudf.py").write_text("import cupy; cupy.cuda.set_allocator('rmm')")
    monkeypatch.syspath_prepend(tmp_path)
    allocators = ["pool"]
    cupy.cuda.get_allocator, cupy.cuda.set_allocator = lambda: allocators[-1], allocators.append
    import_rapids("like_cudf")
    assert allocators == ["pool", "rmm", "pool"]


def test_a_cupy_that_is_broken_or_unused_is_not_waited_for(cupy):
    pool_size, wait = cupy.get_default_memory_pool().total_bytes, cupy.cuda.runtime.deviceSynchronize
    pool_size.side_effect = [RuntimeError("cudaErrorInsufficientDriver"), 0, 512]
    wait.side_effect = RuntimeError("a kernel's fault")
    meters.wait_for_gpu()
    meters.wait_for_gpu()
    with pytest.raises(RuntimeError, match="a kernel's fault"):
        meters.wait_for_gpu()


def test_gpu_memory_is_what_is_free_on_the_card_and_in_the_pool(cupy):
    cupy.cuda.Device().mem_info = (2e9, 80e9)
    cupy.get_default_memory_pool().free_bytes.return_value = 3e9
    meters.require_memory(4.9e9, "work", "do less", on_gpu=True)
    with pytest.raises(UserError, match=r"5\.0 GB are free"):
        meters.require_memory(5.1e9, "work", "do less", on_gpu=True)
