"""Features that are a few dense numbers for each author."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mbtibench.backend.devices import Placement
from mbtibench.core.tokens import Tokens
from mbtibench.features.base import Features

MOST_DEVIATIONS = 4  # so that one odd author does not dominate a linear model


@dataclass
class Standardised(Features):
    """Columns get the same variance, and rows a length of about one, as the models' defaults expect of TF-IDF."""

    def values(self, tokens: Tokens, placement: Placement) -> np.ndarray:
        """(authors, columns) for the whole corpus, NaN where missing. A row depends on its own author alone."""
        raise NotImplementedError

    def fit_transform(self, tokens: Tokens, rows: np.ndarray, placement: Placement) -> sparse.csr_matrix:
        self.standardise(tokens, rows, placement)
        return self.transform(tokens, rows, placement)

    def standardise(self, tokens: Tokens, rows: np.ndarray, placement: Placement) -> None:
        """Learn each column's mean and spread."""
        values = np.ma.masked_invalid(self.values(tokens, placement)[rows])
        self.centre_, spread = np.ma.filled(values.mean(axis=0), 0), np.ma.filled(values.std(axis=0), 0)
        self.spread_ = np.where(spread > 1e-6 * np.abs(self.centre_), spread, np.inf)  # a constant column says nothing

    def transform(self, tokens: Tokens, rows: np.ndarray, placement: Placement) -> sparse.csr_matrix:
        deviations = self.deviations(tokens, rows, placement)
        return sparse.csr_matrix(deviations / deviations.shape[1] ** 0.5, dtype=np.float32)

    def deviations(self, tokens: Tokens, rows: np.ndarray, placement: Placement) -> np.ndarray:
        """How many of the training rows' standard deviations each value lies from their mean."""
        deviations = (self.values(tokens, placement)[rows] - self.centre_) / self.spread_
        return np.nan_to_num(deviations).clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)
