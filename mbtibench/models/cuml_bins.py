"""cuML takes each column's split points from a sample of the rows, so a word that the sample lacks gets no split."""

import numpy as np

from mbtibench.backend.arrays import Array, array_module, to_host
from mbtibench.backend.devices import UnsuitedToGpu

BIN_COUNTS = (128, 256, 512, 1024)  # cuML's default, up to its limit. More take longer
SAMPLED_ROWS_PER_BIN = 4
MOST_COLUMNS_MISSED = 0.01  # of those that a tree could split on
_DEFAULT_BATCH = 4096  # nodes whose histograms cuML holds at once


def bin_settings(x: Array, min_samples_leaf: int) -> dict[str, int]:
    """A forest's arguments for the fewest bins whose sample sees nearly every column of a CSR matrix.

    Raises UnsuitedToGpu if even the most are too few.
    """
    users = to_host(array_module(x).bincount(x.indices)) if x.nnz else np.zeros(0)
    shares = users[users >= min_samples_leaf] / x.shape[0]
    for bins in BIN_COUNTS:
        missed = _share_missed(shares, SAMPLED_ROWS_PER_BIN * bins, x.shape[0])
        if missed <= MOST_COLUMNS_MISSED:
            return {"n_bins": bins, "max_batch_size": _DEFAULT_BATCH * BIN_COUNTS[0] // bins}  # in equal memory
    raise UnsuitedToGpu(f"cuML samples too few rows to split on the rarest {missed:.0%} of these features")


def _share_missed(shares: np.ndarray, sampled_rows: int, rows: int) -> float:
    """Of columns that these shares of the rows use, how many to expect that no sampled row does."""
    if sampled_rows >= rows or not len(shares):  # then cuML takes every row
        return 0.0
    return float(np.mean((1 - shares) ** sampled_rows))
