"""NumPy and SciPy, or CuPy, behind one set of names, so that numerical code is written once."""

from typing import Any

import numpy as np

from mbtibench.backend.devices import Placement, UnsuitedToGpu

Array = Any  # a dense or CSR matrix, on either device
MOST_ON_GPU = 2**31 - 1  # entries. CuPy 14.1 indexes sparse matrices with 32 bits, and overflows without a word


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
    if is_sparse(array):
        _require_32_bits(array.nnz)
    import cupy
    import cupyx.scipy.sparse

    return cupyx.scipy.sparse.csr_matrix(array) if is_sparse(array) else cupy.asarray(array)


def dense(array: Array) -> Array:
    """With every zero stored, on the same device."""
    if not is_sparse(array):
        return array
    if is_on_gpu(array):
        _require_32_bits(array.shape[0] * array.shape[1])
    return array.toarray()


def _require_32_bits(entries: int) -> None:
    if entries > MOST_ON_GPU:
        raise UnsuitedToGpu(f"a matrix of {entries:,} entries is more than CuPy's 32-bit indices can address")
