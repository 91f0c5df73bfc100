"""What the peers share: a time limit, and training authors set aside for their search and for the decision rule."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mbtibench.core.settings import Positive
from mbtibench.evaluation.calibration import HeldOut
from mbtibench.evaluation.splits import Fold, single_split
from mbtibench.models.base import Context, Model

SET_ASIDE = 0.25  # of the training authors


@dataclass
class SearchingPeer(Model):
    """Searches for settings that score well on the authors set aside, and then fits those to everyone."""

    seconds: Positive = 60  # for one fold: the search and every fit

    def search_and_fit(self, x: Any, y: np.ndarray, inner: Fold, context: Context) -> np.ndarray:
        """Returns the probabilities for `inner.test` of the chosen settings, fitted to `inner.train`."""
        raise NotImplementedError

    def fit(self, x: Any, y: np.ndarray, context: Context) -> None:
        inner = single_split(y, context.groups, SET_ASIDE, 0, context.seed)
        self._held_out = HeldOut(self.search_and_fit(x, y, inner, context), y[inner.test])

    def held_out(self, x: Any, y: np.ndarray, context: Context) -> HeldOut:
        return self._held_out  # without it, the harness would repeat the search on inner folds

    def may_be_saved(self) -> bool:
        return False  # FLAML saves pickles, and fastText every author's words
