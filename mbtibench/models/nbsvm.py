"""NB-SVM, after Wang and Manning (2012): a linear SVM on features that naive Bayes has weighted."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse

from mbtibench.backend.arrays import Array, to_host
from mbtibench.backend.devices import Stage
from mbtibench.core.settings import Positive, Probability
from mbtibench.models.base import Context
from mbtibench.models.estimator import fit_estimator
from mbtibench.models.linear import LinearModel

TOLERANCE = 0.1  # LIBLINEAR's own default for this solver


@dataclass
class NBSVM(LinearModel):
    """With 16 classes, each is set against the rest, with weights of its own."""

    C: Positive
    alpha: Positive
    power: Probability

    stage: ClassVar[Stage] = Stage(cpu="sklearn")

    def fit(self, x: Array, y: np.ndarray, context: Context) -> None:
        x, shape = to_host(x).astype(np.float64), (y.shape[1], context.classes)
        weights, bias = np.zeros((x.shape[1], *shape)), np.zeros(shape)
        has_feature = (x > 0).astype(np.float32)
        for target, label in np.ndindex(shape):
            is_member = y[:, target] == label
            is_mirror_image = context.classes == 2 and label == 0
            if is_member.any() and not is_member.all() and not is_mirror_image:
                scales = np.abs(log_count_ratios(has_feature, is_member, self.alpha)) ** self.power
                weights[:, target, label], bias[target, label] = self._separate(x, scales, is_member, context)
        self.keep(weights, bias, y)

    def _separate(
        self, x: sparse.csr_matrix, scales: np.ndarray, is_member: np.ndarray, context: Context
    ) -> tuple[np.ndarray, float]:
        """Weights for the unscaled features, and the bias."""
        from sklearn.svm import LinearSVC

        values = x.data * scales[x.indices]
        row_length = max(np.sqrt((values**2).sum() / x.shape[0]), 1e-12)  # so that C means the same on any features
        scaled = sparse.csr_matrix((values / row_length, x.indices, x.indptr), x.shape)
        machine = LinearSVC(C=self.C, class_weight="balanced", dual=True, tol=TOLERANCE, random_state=context.seed)
        fit_estimator(machine, scaled, is_member, context)
        return machine.coef_[0] * scales / row_length, machine.intercept_[0]


def log_count_ratios(has_feature: sparse.csr_matrix, is_member: np.ndarray, alpha: float) -> np.ndarray:
    """For each feature, the log of how much more the members use it than the others do."""
    # Each side's smoothing follows its size, or every rare word would speak for the smaller side.
    inside, outside = (has_feature.T @ side + 2 * alpha * side.mean() for side in (is_member, ~is_member))
    return np.log(inside / inside.sum()) - np.log(outside / outside.sum())
