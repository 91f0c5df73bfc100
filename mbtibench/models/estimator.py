"""A user's own scikit-learn classifier or regressor."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from mbtibench.backend.arrays import Array, dense, to_host
from mbtibench.backend.devices import Stage
from mbtibench.backend.meters import require_memory
from mbtibench.core.arrays import load_arrays, save_arrays
from mbtibench.core.errors import UserError
from mbtibench.core.files import class_digest
from mbtibench.core.settings import flatten, locate
from mbtibench.evaluation.thresholds import softmax
from mbtibench.models.base import Context, Model, present_classes


@dataclass
class Estimator(Model):
    """Fits a copy per target. `estimator` holds a `_target_` and its arguments, which may be estimators in turn."""

    estimator: dict[str, Any]
    dense: bool = False

    stage: ClassVar[Stage] = Stage(cpu="sklearn")

    def sources(self) -> dict[str, str]:
        classes = {type(part) for part in self._parts()}
        return {cls.__name__: class_digest(cls) for cls in classes}

    def keeps_rows(self) -> bool:
        return True  # as nearest neighbours and kernel machines do

    def offers(self, method: str) -> bool:
        from sklearn.base import is_regressor

        return is_regressor(_construct(self.estimator)) == (method == "predict_scores")

    def fit(self, x: Array, y: np.ndarray, context: Context) -> None:
        self.present_ = present_classes(y, context.classes)
        self._by_target = []
        for labels in y.T:
            estimator = _construct(self.estimator)
            parameters = estimator.get_params()
            unseeded = [name for name, value in parameters.items() if name.endswith("random_state") and value is None]
            estimator.set_params(**dict.fromkeys(unseeded, context.seed))
            classes, compact = np.unique(labels, return_inverse=True)
            if context.is_regression or len(classes) > 1:
                fit_estimator(estimator, self._input(x), labels if context.is_regression else compact, context)
            else:
                estimator = None
            self._by_target.append(estimator)

    def predict_proba(self, x: Array) -> np.ndarray:
        probabilities = np.zeros((x.shape[0], *self.present_.shape))
        for target, (estimator, present) in enumerate(zip(self._by_target, self.present_, strict=True)):
            if estimator is None:
                scores = np.ones((1, 1))
            elif hasattr(estimator, "predict_proba"):
                scores = estimator.predict_proba(self._input(x))
            elif hasattr(estimator, "decision_function"):
                margins = estimator.decision_function(self._input(x))
                scores = softmax(np.stack([0 * margins, margins], axis=1) if margins.ndim == 1 else margins)
            else:
                scores = np.eye(present.sum())[estimator.predict(self._input(x))]
            probabilities[:, target, present] = scores
        return probabilities

    def predict_scores(self, x: Array) -> np.ndarray:
        return np.stack([np.ravel(estimator.predict(self._input(x))) for estimator in self._by_target], axis=1)

    def save(self, folder: Path) -> None:
        import skops.io

        save_arrays(folder, {"present": self.present_})
        skops.io.dump(self._by_target, folder / "estimators.skops")

    def load(self, folder: Path) -> None:
        import skops.io

        file = folder / "estimators.skops"
        # A `_target_` outside scikit-learn gets this far only if the user said that they trust its module.
        paths = {str(value) for name, value in flatten(self.estimator).items() if name.endswith("_target_")}
        modules = ("sklearn.", *(path.rpartition(".")[0] + "." for path in paths))
        types = skops.io.get_untrusted_types(file=file)
        if refused := [name for name in types if not (name.startswith(modules) and _is_class(name))]:
            raise UserError(f"{file.name} holds objects that are not safe to load: {', '.join(refused)}")
        self.present_, self._by_target = load_arrays(folder)["present"], skops.io.load(file, trusted=types)

    def _parts(self) -> list[Any]:
        estimator = _construct(self.estimator)
        return [estimator, *(value for value in estimator.get_params().values() if hasattr(value, "get_params"))]

    def _input(self, x: Array) -> Array:
        if self.dense:
            require_memory(12 * x.shape[0] * x.shape[1], "a dense matrix", "lower features.max_features")
        return dense(to_host(x)) if self.dense else to_host(x).copy()


def fit_estimator(estimator: Any, x: Array, labels: np.ndarray, context: Context) -> Any:
    """Fit a scikit-learn estimator, and tell the context if it did not converge."""
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always", ConvergenceWarning)
        estimator.fit(x, labels)
    for warning in raised:
        if issubclass(warning.category, ConvergenceWarning):
            context.unconverged()
        else:
            warnings.showwarning(warning.message, warning.category, warning.filename, warning.lineno)
    return estimator


def _is_class(name: str) -> bool:
    try:
        return bool(locate(name, "model.estimator", object))
    except UserError:
        return False


def _construct(value: Any) -> Any:
    from sklearn.base import BaseEstimator

    if isinstance(value, list):
        return [_construct(item) for item in value]
    if not (isinstance(value, dict) and "_target_" in value):
        return value
    cls = locate(value["_target_"], "model.estimator", BaseEstimator)
    try:
        return cls(**{name: _construct(item) for name, item in value.items() if name != "_target_"})
    except TypeError as error:
        raise UserError(f"model.estimator: {error}") from None
