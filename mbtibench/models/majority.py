"""The baseline: the class shares or the mean score of the training rows, whatever the text."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from mbtibench.evaluation.thresholds import one_hot
from mbtibench.models.base import Context, Model


@dataclass
class Majority(Model):
    answers_as_they_are: ClassVar[bool] = True

    def fit(self, x: Any, y: np.ndarray, context: Context) -> None:
        outputs = y[:, :, None] if context.is_regression else one_hot(y, context.classes)
        self.shares_ = outputs.mean(axis=0, dtype=np.float64)

    def predict_proba(self, x: Any) -> np.ndarray:
        return np.tile(self.shares_, (x.shape[0], 1, 1))

    def predict_scores(self, x: Any) -> np.ndarray:
        return np.tile(self.shares_[:, 0], (x.shape[0], 1))
