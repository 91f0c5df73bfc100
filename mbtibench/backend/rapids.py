"""Imports cuDF and cuML without their side effect on CuPy."""

import importlib
from importlib.util import find_spec
from typing import Any


def import_rapids(module: str) -> Any:
    """Importing either makes RMM CuPy's allocator, and RMM has no pool, so every later array would wait for the driver.

    A pool of RMM's own would keep its memory from XGBoost and torch, so CuPy gets its allocator back instead.
    """
    if find_spec("cupy") is None:
        return importlib.import_module(module)
    import cupy

    allocator = cupy.cuda.get_allocator()
    try:
        return importlib.import_module(module)
    finally:
        cupy.cuda.set_allocator(allocator)
