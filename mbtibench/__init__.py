"""Which model predicts personality type from text, how well really, and at what cost?"""

import importlib
from typing import Any

# Imported on first use, so that `mbtibench --help` loads no numerical library.
_HOMES = {
    "UserError": "core.errors",
    "from_texts": "data.layout",
    "load": "api",
    "run": "api",
    "synthetic": "api",
    "study": "api",
    "predict": "api",
    "audit": "api",
    "rank": "report.board",
}
__all__ = list(_HOMES)


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mbtibench' has no attribute {name!r}")
    return getattr(importlib.import_module(f"mbtibench.{_HOMES[name]}"), name)
