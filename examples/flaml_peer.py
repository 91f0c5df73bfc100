"""FLAML's AutoML on TF-IDF: a search over learners and their settings for each target."""

import time
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from flaml import AutoML
from scipy.sparse import csr_matrix
from searching_peer import SearchingPeer
from sklearn.base import clone

from mbtibench.backend.arrays import to_host
from mbtibench.backend.devices import Stage
from mbtibench.core.errors import UserError
from mbtibench.core.parallel import threads
from mbtibench.core.settings import Several
from mbtibench.evaluation.splits import Fold
from mbtibench.models.base import Context

SEARCH_SHARE = 0.9  # of the time; the rest is for the last fit


@dataclass
class Flaml(SearchingPeer):
    learners: Several[str] = ("lrl2", "lrl1", "lgbm", "xgboost", "extra_tree", "rf")

    stage: ClassVar[Stage] = Stage(cpu="flaml")

    def search_and_fit(self, x: csr_matrix, y: np.ndarray, inner: Fold, context: Context) -> np.ndarray:
        if context.classes > 2:
            raise UserError("this example takes two classes a target; use task=axes")
        x, deadline = to_host(x), time.monotonic() + self.seconds
        self._winners, set_aside = [], []
        for done, labels in enumerate(y.T):
            seconds = max(0.1, deadline - time.monotonic()) / (y.shape[1] - done)
            winner = self._search(x, labels, inner, SEARCH_SHARE * seconds, context)
            set_aside.append(winner.predict_proba(x[inner.test]))
            self._winners.append(clone(winner).fit(x, labels))
        return np.stack(set_aside, axis=1)

    def predict_proba(self, x: csr_matrix) -> np.ndarray:
        return np.stack([winner.predict_proba(to_host(x)) for winner in self._winners], axis=1)

    def _search(self, x: csr_matrix, labels: np.ndarray, inner: Fold, seconds: float, context: Context) -> Any:
        if any(len(set(labels[rows])) < 2 for rows in (inner.train, inner.test)):
            raise UserError("a pole has too few training authors for FLAML to search by AUC")
        automl = AutoML(task="classification", verbose=0, mlflow_logging=False, n_jobs=threads(), seed=context.seed)
        automl.fit(
            x[inner.train],
            labels[inner.train],
            X_val=x[inner.test],
            y_val=labels[inner.test],
            metric="roc_auc",  # the decision rule places the cut, so the ranking is what counts
            estimator_list=list(self.learners),
            time_budget=seconds,
            model_history=True,
            retrain_full=False,
        )
        if automl.model is None:
            raise UserError("FLAML fitted nothing; give it more model.seconds")
        return automl.model.estimator
