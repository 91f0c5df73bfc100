"""TF-IDF, reduced to its leading singular directions: latent semantic analysis."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse
from scipy.ndimage import uniform_filter1d

from mbtibench.backend.arrays import Array
from mbtibench.backend.devices import Placement, Stage
from mbtibench.backend.meters import require_memory
from mbtibench.core.settings import Count
from mbtibench.core.tokens import Tokens
from mbtibench.features.bag import Bag

POWER_ITERATIONS = 4
ROWS_PER_DIMENSION = 3  # with fewer, a direction is one author's
LEFT_OUT_EVERY = 6
NEIGHBOURS = 5  # directions of about the same rank share their estimate


@dataclass
class SVD(Bag):
    """Each column mixes many words, so one split of a tree can weigh what they say together."""

    dimensions: Count

    stage: ClassVar[Stage] = Stage(cpu="sklearn")

    def fit_transform(self, tokens: Tokens, rows: np.ndarray, placement: Placement) -> Array:
        words = super().fit_transform(tokens, rows, placement)
        dimensions = min(self.dimensions, max(1, len(rows) // ROWS_PER_DIMENSION), words.shape[1])
        require_memory(24 * dimensions * sum(words.shape), "the SVD", "lower features.dimensions")
        self.directions_ = _directions(words, dimensions)
        # The directions were bent towards these rows, which so lie further out than new ones will. Draw them in.
        projected = words @ self.directions_
        centre = projected.mean(axis=0)
        return sparse.csr_matrix(centre + _spread_of_new_rows(words, dimensions) * (projected - centre))

    def transform(self, tokens: Tokens, rows: np.ndarray, placement: Placement) -> Array:
        return sparse.csr_matrix(super().transform(tokens, rows, placement) @ self.directions_)

    def names(self) -> None:
        return None


def _directions(words: sparse.csr_matrix, dimensions: int) -> np.ndarray:
    """(words, dimensions)"""
    from sklearn.utils.extmath import randomized_svd

    *_, directions = randomized_svd(words, dimensions, n_iter=POWER_ITERATIONS, random_state=0)
    return np.ascontiguousarray(directions.T)


def _spread_of_new_rows(words: sparse.csr_matrix, dimensions: int) -> np.ndarray:
    """Along each direction, as a share of the fitted rows' spread. A second SVD leaves out some rows to tell."""
    if words.shape[0] < LEFT_OUT_EVERY:
        return np.ones(dimensions, np.float32)
    is_new = np.random.default_rng(0).permutation(words.shape[0]) % LEFT_OUT_EVERY == 0
    projected = words @ _directions(words[~is_new], dimensions)
    squares = (projected - projected[~is_new].mean(axis=0)) ** 2
    shares = np.sqrt(squares[is_new].mean(axis=0) / (squares[~is_new].mean(axis=0) + 1e-12))
    return uniform_filter1d(np.minimum(shares, 1), NEIGHBOURS, mode="nearest")
