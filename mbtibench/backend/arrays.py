"""NumPy and SciPy, or CuPy, behind one set of names, so that numerical code is written once."""

from typing import Any

import numpy as np

from mbtibench.backend.devices import Placement

Array = Any  # a dense or CSR matrix, on either device


def is_on_gpu(array: Array) -> bool:
    """Whether it is CuPy's, dense or sparse."""
    return type(array).__module__.startswith("cupy")


def is_sparse(array: Array) -> bool:
    """Whether it is a sparse matrix, on either device."""
    return hasattr(array, "nnz")


def array_module(array: Array) -> Any:
    """NumPy or CuPy, whichever the array belongs to."""
    if is_on_gpu(array):
        import cupy

        return cupy
    return np


def to_host(array: Array) -> Array:
    """The array in main memory, fetched from the GPU if need be."""
    return array.get() if is_on_gpu(array) else array


def to_device(array: Array, placement: Placement) -> Array:
    """The array where the placement's work will read it."""
    if not placement.on_gpu or placement.library == "torch":  # torch moves its own tensors, and CuPy may be absent
        return to_host(array)
    import cupy
    import cupyx.scipy.sparse

    return cupyx.scipy.sparse.csr_matrix(array) if is_sparse(array) else cupy.asarray(array)


def dense(array: Array) -> Array:
    """With every zero stored, on the same device."""
    return array.toarray() if is_sparse(array) else array
