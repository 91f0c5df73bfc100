"""Products of large sparse matrices, on all cores or on the GPU."""

from itertools import pairwise

import numpy as np

from mbtibench.backend.arrays import Array, array_module, is_on_gpu, is_sparse
from mbtibench.core.parallel import in_threads, threads
from mbtibench.core.rows import ENTRIES_AT_ONCE, row_views, run_count, summed, transposed, with_values

DENSE_FROM_SHARE = 0.02  # a column that more rows use is quicker to multiply as a dense one
DENSE_BLOCK = 2**25  # entries
MOST_COPIED = 50_000_000  # entries of a sparse matrix that is worth holding twice, at 8 bytes each


def gram(x: Array) -> Array:
    """x @ x.T, dense."""
    if not is_sparse(x):
        return x @ x.T
    xp, rows = array_module(x), x.shape[0]
    if not x.nnz:
        return xp.zeros((rows, rows), x.dtype)
    columns = x.tocsc()
    if is_on_gpu(x):
        result = xp.zeros((rows, rows), x.dtype)
    else:
        is_common = np.diff(columns.indptr) > DENSE_FROM_SHARE * rows
        rare, columns = columns[:, ~is_common], columns[:, is_common]
        result = np.vstack(in_threads(lambda shard: (shard @ rare.T).toarray(), _row_shards(rare.tocsr())))
    step = max(1, DENSE_BLOCK // rows)
    for start in range(0, columns.shape[1], step):
        block = columns[:, start : start + step].toarray()
        result += block @ block.T
    return result


def column_moments(x: Array) -> tuple[Array, Array]:
    """Each column's mean and variance."""

    def sums(rows: Array) -> Array:
        squares = with_values(rows, rows.data**2) if is_sparse(rows) else rows**2
        every_row = array_module(x).ones(rows.shape[0], x.dtype)
        return array_module(x).stack([transposed(rows) @ every_row, transposed(squares) @ every_row])

    if is_sparse(x) and not is_on_gpu(x):
        totals = summed(sums, row_views(x, run_count(x.nnz, max(ENTRIES_AT_ONCE, 8 * x.shape[1]))))
    else:
        totals = sums(x).astype(np.float64)
    means, mean_squares = totals / x.shape[0]
    return means, (mean_squares - means**2).clip(0)


def times(x: Array, right: np.ndarray) -> np.ndarray:
    """x @ right on the host, with a sparse matrix's rows shared among the cores."""
    if not is_sparse(x):
        return x @ right
    return _times_shards(_row_shards(x.tocsr()), right)


def _times_shards(shards: list[Array], right: Array) -> Array:
    if len(shards) == 1:
        return shards[0] @ right
    return np.vstack(in_threads(lambda shard: shard @ right, shards))


class Multiplier:
    """Repeated products of one matrix with dense ones. SciPy uses one core, so the rows are shared among threads."""

    def __init__(self, x: Array) -> None:
        self.module = array_module(x)
        uses_scipy = is_sparse(x) and not is_on_gpu(x)
        self._shards = self._left_factors = _row_shards(x) if uses_scipy else [x]
        if uses_scipy and x.nnz <= MOST_COPIED:
            # By rows, each addition waits for the one before. By columns, the same sums take half the time or less.
            self._left_factors = in_threads(lambda shard: shard.tocsc(), self._shards)
        self._starts = np.cumsum([0] + [shard.shape[0] for shard in self._shards]).tolist()

    def times(self, right: Array) -> Array:
        """x @ the argument."""
        return _times_shards(self._left_factors, right)

    def transposed_times(self, right: Array) -> Array:
        """x.T @ the argument."""
        if len(self._shards) == 1:
            return self._shards[0].T @ right
        parts = zip(self._shards, pairwise(self._starts), strict=True)
        return sum(in_threads(lambda part: transposed(part[0]) @ right[slice(*part[1])], parts))


def _row_shards(x: Array) -> list[Array]:
    """A run of rows for each thread that there is work for."""
    return row_views(x, min(threads(), run_count(x.nnz)))
