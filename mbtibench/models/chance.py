"""The second baseline: a random guess for each author, in proportion to the class shares of the training rows."""

import zlib
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mbtibench.backend.arrays import Array, to_host
from mbtibench.evaluation.thresholds import one_hot
from mbtibench.models.base import Context
from mbtibench.models.majority import Majority


@dataclass
class Chance(Majority):
    """Its probabilities are 1 for the class that it drew."""

    def fit(self, x: Array, y: np.ndarray, context: Context) -> None:
        super().fit(x, y, context)
        self.seed_ = np.array(context.seed)

    def offers(self, method: str) -> bool:
        return method == "predict_proba"

    def predict_proba(self, x: Array) -> np.ndarray:
        # An author's own row seeds their draw, so that it does not depend on who else is asked about.
        x = to_host(x)
        rows = [slice(*ends) for ends in pairwise(x.indptr)]
        marks = [zlib.crc32(x.indices[row].tobytes() + x.data[row].astype(np.float16).tobytes()) for row in rows]
        draws = np.array([np.random.default_rng([int(self.seed_), mark]).random(len(self.shares_)) for mark in marks])
        drawn = (draws[:, :, None] >= self.shares_.cumsum(axis=1)[:, :-1]).sum(axis=2)
        return one_hot(drawn, self.shares_.shape[1])
