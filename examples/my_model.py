"""A model of your own: an author gets the class whose mean TF-IDF row is the most similar to theirs."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.preprocessing import normalize

from mbtibench.backend.arrays import to_host
from mbtibench.core.settings import Positive
from mbtibench.evaluation.thresholds import one_hot, softmax
from mbtibench.models.base import Context, Model


@dataclass
class Centroid(Model):
    sharpness: Positive = 20  # a field is a setting: it is checked, recorded, and searched if given as a list

    def fit(self, x: csr_matrix, y: np.ndarray, context: Context) -> None:
        members = one_hot(y, context.classes)  # (authors, targets, classes)
        # Arrays whose names end in an underscore are saved with the run.
        self.centroids_ = normalize(to_host(x).T @ members.reshape(len(y), -1), axis=0)
        self.present_ = members.any(axis=0)

    def predict_proba(self, x: csr_matrix) -> np.ndarray:
        cosines = (to_host(x) @ self.centroids_).reshape(-1, *self.present_.shape)
        return softmax(np.where(self.present_, self.sharpness * cosines, -np.inf))
