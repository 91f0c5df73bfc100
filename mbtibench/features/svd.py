"""TF-IDF, reduced to its leading singular directions: latent semantic analysis."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse

from mbtibench.backend.arrays import Array
from mbtibench.backend.devices import Placement, Stage
from mbtibench.backend.meters import require_memory
from mbtibench.core.settings import Count
from mbtibench.core.tokens import Tokens
from mbtibench.features.bag import Bag

POWER_ITERATIONS = 4


@dataclass
class SVD(Bag):
    """Each column mixes many words, so one split of a tree can weigh what they say together."""

    dimensions: Count

    stage: ClassVar[Stage] = Stage(cpu="sklearn")

    def fit_transform(self, tokens: Tokens, rows: np.ndarray, placement: Placement) -> Array:
        from sklearn.utils.extmath import randomized_svd

        words = super().fit_transform(tokens, rows, placement)
        dimensions = min(self.dimensions, *words.shape)
        require_memory(24 * dimensions * sum(words.shape), "the SVD", "lower features.dimensions")
        *_, directions = randomized_svd(words, dimensions, n_iter=POWER_ITERATIONS, random_state=0)
        self.directions_ = np.ascontiguousarray(directions.T)
        return sparse.csr_matrix(words @ self.directions_)

    def transform(self, tokens: Tokens, rows: np.ndarray, placement: Placement) -> Array:
        return sparse.csr_matrix(super().transform(tokens, rows, placement) @ self.directions_)

    def names(self) -> None:
        return None
