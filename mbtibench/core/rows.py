"""Large CSR matrices in runs of rows, which share the cores and keep the working memory small."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from mbtibench.core.arrays import offsets_of
from mbtibench.core.parallel import in_threads, threads

T = TypeVar("T")
WORTH_A_THREAD, ENTRIES_AT_ONCE = 200_000, 1_000_000
RUNS_PER_THREAD = 4  # that `stacked` holds at a time
SPARE_ROOM = 1.5  # pages that are never written cost no memory


def run_count(entries: int, most_entries: int = ENTRIES_AT_ONCE) -> int:
    """Into how many runs to cut so many entries: one for each thread that there is work for, and none too large."""
    return max(min(threads(), 1 + entries // WORTH_A_THREAD), -(-entries // most_entries))


def row_views(x: sparse.csr_matrix, count: int) -> list[sparse.csr_matrix]:
    """Runs of rows that share the matrix's memory."""
    views = []
    for first, last in pairwise(np.linspace(0, x.shape[0], count + 1).astype(int)):
        entries, offsets = slice(x.indptr[first], x.indptr[last]), x.indptr[first : last + 1] - x.indptr[first]
        views.append(_view(type(x), (last - first, x.shape[1]), x.data[entries], x.indices[entries], offsets))
    return views


def for_each_run(change: Callable[[sparse.csr_matrix], object], x: sparse.csr_matrix) -> None:
    """Apply a change, which writes into a run's arrays, to all of a matrix."""
    in_threads(change, row_views(x, run_count(x.nnz)))


def summed(sums_of: Callable[[T], np.ndarray], runs: Sequence[T]) -> np.ndarray:
    """The total of what each run gives, in double precision. A thread keeps one total, however many runs it takes."""

    def add_up(own_runs: Sequence[T]) -> np.ndarray:
        total = sums_of(own_runs[0]).astype(np.float64)
        for run in own_runs[1:]:
            total += sums_of(run)
        return total

    workers = min(threads(), len(runs))
    first, *others = in_threads(add_up, [runs[worker::workers] for worker in range(workers)])
    for other in others:
        first += other
    return first


def stacked(rows_of: Callable[[T], sparse.csr_matrix], runs: Sequence[T]) -> sparse.csr_matrix:
    """The rows that each run gives, one below the other. `sparse.vstack` would hold them all twice."""
    if len(runs) == 1:
        return rows_of(runs[0])
    stack, step = _Stack(), RUNS_PER_THREAD * threads()
    for start in range(0, len(runs), step):
        blocks = in_threads(rows_of, runs[start : start + step])
        stack.append(blocks, share_done=(start + len(blocks)) / len(runs))
    return stack.matrix()


class _Stack:
    """Arrays with room for the entries that are still to come."""

    def __init__(self) -> None:
        self.data, self.indices = np.empty(0, np.uint8), np.empty(0, np.int32)
        self.row_lengths: list[np.ndarray] = []
        self.filled = self.columns = 0

    def append(self, blocks: list[sparse.csr_matrix], share_done: float) -> None:
        starts = self.filled + offsets_of(np.array([block.nnz for block in blocks]))
        dtype = np.result_type(self.data, *(block.dtype for block in blocks))
        if starts[-1] > len(self.data) or dtype != self.data.dtype:
            self._move(room=int(SPARE_ROOM * starts[-1] / share_done), dtype=dtype)

        def copy(number: int) -> None:
            place = slice(starts[number], starts[number + 1])
            self.data[place], self.indices[place] = blocks[number].data, blocks[number].indices

        in_threads(copy, range(len(blocks)))
        self.row_lengths += [np.diff(block.indptr) for block in blocks]
        self.filled, self.columns = int(starts[-1]), blocks[0].shape[1]

    def matrix(self) -> sparse.csr_matrix:
        offsets = offsets_of(np.concatenate(self.row_lengths))
        arrays = self.data[: self.filled], self.indices[: self.filled], offsets
        return sparse.csr_matrix(arrays, shape=(len(offsets) - 1, self.columns))

    def _move(self, room: int, dtype: np.dtype) -> None:
        data, indices = np.empty(room, dtype), np.empty(room, np.int32)
        data[: self.filled], indices[: self.filled] = self.data[: self.filled], self.indices[: self.filled]
        self.data, self.indices = data, indices


def counted(ids: np.ndarray, offsets: np.ndarray, columns: int) -> sparse.csr_matrix:
    """How often each id occurs in each range, as a row with sorted columns."""
    rows, id_bits = len(offsets) - 1, columns.bit_length()
    # A plain sort of numbers that hold both row and id is several times as fast as SciPy's, row by row.
    kind = np.int32 if rows.bit_length() + id_bits < 32 else np.int64
    row_keys = np.left_shift(np.arange(rows + 1), id_bits).astype(kind)
    keys = np.repeat(row_keys[:-1], np.diff(offsets)) | ids
    keys.sort()
    is_new = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=is_new[1:])
    firsts = np.flatnonzero(is_new)
    keys, counts = keys.take(firsts), np.diff(firsts, append=len(keys)).astype(np.float32)
    return sparse.csr_matrix((counts, keys & (2**id_bits - 1), np.searchsorted(keys, row_keys)), shape=(rows, columns))


def with_values(x: sparse.csr_matrix, values: np.ndarray) -> sparse.csr_matrix:
    """A matrix with the same entries, on either device, holding other values."""
    if not sparse.issparse(x):
        return type(x)((values, x.indices, x.indptr), shape=x.shape)
    return _view(type(x), x.shape, values, x.indices, x.indptr)


def transposed(x: Any) -> Any:
    """`x.T`, which for a run of rows would copy it."""
    if sparse.issparse(x) and x.format == "csr":
        return _view(sparse.csc_matrix, x.shape[::-1], x.data, x.indices, x.indptr)
    return x.T


def _view(kind: type, shape: tuple[int, int], data: np.ndarray, indices: np.ndarray, offsets: np.ndarray) -> Any:
    view = kind(shape, dtype=data.dtype)
    view.data, view.indices, view.indptr = data, indices, offsets  # the constructor copies a small part of an array
    return view
