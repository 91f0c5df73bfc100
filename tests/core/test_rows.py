"""Sparse matrices in runs of rows, against SciPy; and the threads that work on them."""

import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from mbtibench.core import parallel, rows
from mbtibench.core.arrays import offsets_of


@given(st.lists(st.lists(st.integers(0, 6), max_size=9), max_size=9), st.sampled_from([7, 2**30]))
def test_ids_are_counted_in_each_range(ranges, columns):
    ids = np.array([number for own in ranges for number in own], np.int32) + (columns - 7)
    counts = rows.counted(ids, offsets_of(np.array([len(own) for own in ranges], int)), columns)
    assert counts[:, -7:].toarray().tolist() == [[own.count(number) for number in range(7)] for own in ranges]
    assert counts.has_canonical_format


@given(st.lists(st.tuples(st.integers(0, 5), st.sampled_from([0, 3, 300, 70_000])), min_size=1, max_size=30))
def test_stacking_equals_scipys_however_the_runs_grow(runs):
    def block(run):
        height, value = run
        return sparse.csr_matrix(np.tri(height, 4, dtype=np.min_scalar_type(value)) * value)

    expected = sparse.vstack([block(run) for run in runs]).toarray()
    np.testing.assert_array_equal(rows.stacked(block, runs).toarray(), expected)


def test_a_run_of_rows_is_transposed_without_a_copy():
    x = sparse.random(40, 9, 0.5, "csr", rng=0)
    run = rows.row_views(x, 4)[1]
    flipped = rows.transposed(rows.with_values(run, run.data))
    np.testing.assert_array_equal(flipped.toarray(), x[10:20].toarray().T)
    assert np.shares_memory(flipped.data, x.data) and np.shares_memory(flipped.indices, x.indices)


def test_threads_share_the_cores_and_hear_of_a_failure_beside_them(monkeypatch):
    monkeypatch.setattr(parallel.pa, "cpu_count", lambda: 8)
    assert parallel.in_threads(lambda _: parallel.in_threads(lambda _: parallel.threads(), "ab"), "ab") == [[2, 2]] * 2
    started, gave_up = threading.Event(), []

    def long_work(_):
        started.set()
        for _ in range(500):
            if parallel.is_abandoned():
                return gave_up.append(True)
            threading.Event().wait(0.01)
        return None

    def fail_or_work(fails):
        if fails and started.wait():
            raise ValueError
        parallel.in_threads(long_work, "ab")

    with pytest.raises(ValueError):
        parallel.in_threads(fail_or_work, [True, False])
    assert gave_up and not parallel.is_abandoned()
