"""Which model predicts personality from text, how well really, and at what cost?"""

import importlib
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mbtibench.api import (
        Corpus,
        Run,
        audit,
        from_texts,
        load,
        open_run,
        predict,
        rank,
        rerun,
        results,
        run,
        study,
        synthetic,
        write_report,
    )
    from mbtibench.core.errors import UserError

# OpenMP reads this as XGBoost or torch loads. By default a waiting thread spins for milliseconds, and on a shared
# machine that takes the core from the very thread that it waits for. Many threads are slow to wake, so they spin on.
if (os.cpu_count() or 1) <= 4 and "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")

__all__ = [
    "Corpus",
    "Run",
    "UserError",
    "audit",
    "from_texts",
    "load",
    "open_run",
    "predict",
    "rank",
    "rerun",
    "results",
    "run",
    "study",
    "synthetic",
    "write_report",
]


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    """Names are imported on first use, so that `mbtibench --help` loads no numerical library."""
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    if name not in __all__:
        raise AttributeError(f"module 'mbtibench' has no attribute {name!r}")
    return getattr(importlib.import_module("mbtibench.core.errors" if name == "UserError" else "mbtibench.api"), name)
