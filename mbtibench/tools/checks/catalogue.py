"""Each GPU stage's check. To add one, give its `Stage` a `check=` name, and list that name here."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple
from unittest.mock import patch

from mbtibench.features.hub import NETWORK_LIBRARIES
from mbtibench.models import ridge_solver
from mbtibench.tools.checks.cases import (
    CLASSES,
    TINY_ENCODER,
    Case,
    FindsSignal,
    SameAnswers,
    SameFeatures,
    SameTokens,
)


class Check(NamedTuple):
    """A stage passes if all of its cases do."""

    library: str
    cases: Sequence[Case]
    also_needs: Sequence[str] = ()


def _iterative_ridge() -> AbstractContextManager[Any]:
    return patch.dict(ridge_solver.EXACT_ROWS, dict.fromkeys(ridge_solver.EXACT_ROWS, 0))


_BF16_TOLERANCE = 0.1  # one device may compute with three digits, and standardising magnifies the rounding
_FEW_WORDS = {"max_features": 50}
_BRIEF_TRAINING = {"epochs": 5, "batch_size": 16, "learning_rate": 0.01}
_BERT = {"name": "bert", "encoder": TINY_ENCODER, **_BRIEF_TRAINING}

_WEIGHTINGS = [SameFeatures(each, {"weighting": each}) for each in ("counts", "tfidf", "sublinear_tfidf")]
_IN_FLOATS = {"name": "embeddings", "encoder": TINY_ENCODER, "quantise": False}
_EMBEDDINGS = SameFeatures("embeddings", _IN_FLOATS, _BF16_TOLERANCE)
_LINEAR_MODELS = [
    SameAnswers("ridge", {"name": "linear"}),
    SameAnswers("ridge on few words", {"name": "linear"}, ("axes",), features=_FEW_WORDS),
    SameAnswers("iterative ridge", {"name": "linear"}, ("axes",), within=_iterative_ridge),
    SameAnswers("logistic", {"name": "logistic"}, CLASSES),
    SameAnswers("naive Bayes", {"name": "naive_bayes", "alpha": 1.0}, CLASSES),
]
_TREES = [
    FindsSignal("tree", {"name": "tree"}),
    FindsSignal("forest", {"name": "forest", "trees": 20}, features=_FEW_WORDS),
]
_SVMS = [
    FindsSignal("linear SVM", {"name": "svm", "C": 3.0}),
    FindsSignal("search of RBF SVMs", {"name": "svm", "kernel": "rbf", "C": [1.0, 3.0]}, ("axes",)),
]
# A network keeps the epoch that is best after calibration, so it is judged after calibration.
_NETWORKS = [FindsSignal(name, {"name": name, **_BRIEF_TRAINING}, decision="tuned") for name in ("cnn", "bilstm")]
_BERTS = [
    FindsSignal("frozen BERT", _BERT, decision="tuned"),
    FindsSignal("fine-tuned BERT", _BERT | {"mode": "finetune", "epochs": 2}, ("axes",), decision="tuned"),
]

CHECKS = {
    "splitting": Check("cudf", [SameTokens("splitting")]),
    "tfidf": Check("cupy", _WEIGHTINGS),
    "embeddings": Check("torch", [_EMBEDDINGS], NETWORK_LIBRARIES),
    "linear": Check("cupy", _LINEAR_MODELS),
    "xgboost": Check("xgboost", [FindsSignal("XGBoost", {"name": "xgboost", "rounds": 30})]),
    "trees": Check("cuml", _TREES),
    "svm": Check("cuml", _SVMS),
    "networks": Check("torch", _NETWORKS, NETWORK_LIBRARIES),
    "bert": Check("torch", _BERTS, NETWORK_LIBRARIES),
}
