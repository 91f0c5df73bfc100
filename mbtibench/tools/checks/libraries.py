"""The least that shows a library working on the GPU. A user's own stage has no other check."""

import importlib
from collections.abc import Callable
from typing import Any

from mbtibench.backend.devices import xgboost_device
from mbtibench.backend.rapids import import_rapids


class CheckFailed(Exception):
    """The code ran, and did not do what it should."""


def try_library(library: str) -> None:
    """Raise the library's own error, or CheckFailed, unless it computes something on the GPU."""
    if library not in _TRIALS:
        raise CheckFailed(f"only {', '.join(_TRIALS)} can be tried on a GPU")
    load = import_rapids if library in ("cudf", "cuml") else importlib.import_module
    if not _TRIALS[library](load(library)):
        raise CheckFailed("it cannot use the GPU")


def _try_cuml(cuml: Any) -> bool:
    import numpy as np

    x, labels = np.arange(8, dtype=np.float32)[:, None], np.repeat(np.arange(2, dtype=np.int32), 4)
    tree = cuml.RandomForestClassifier(n_estimators=1, bootstrap=False, n_bins=8, output_type="numpy")
    return np.array_equal(tree.fit(x, labels).predict(x[[0, -1]]), [0, 1])


def _try_xgboost(xgboost: Any) -> bool:
    data = xgboost.DMatrix([[0.0], [1.0]], label=[0, 1])
    return xgboost_device(xgboost.train({"device": "cuda", "verbosity": 0}, data, 1)) == "cuda"


_TRIALS: dict[str, Callable[[Any], bool]] = {
    "cudf": lambda cudf: len(cudf.Series(["a b"]).str.split().explode()) == 2,
    "cuml": _try_cuml,
    "cupy": lambda cupy: int(cupy.arange(3).sum()) == 3,
    "torch": lambda torch: int(torch.arange(3, device="cuda").sum()) == 3,
    "xgboost": _try_xgboost,
}
