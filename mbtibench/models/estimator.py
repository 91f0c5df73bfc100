"""A user's own scikit-learn classifier, regressor or Pipeline."""

import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from mbtibench.backend.arrays import dense, to_host
from mbtibench.backend.devices import Stage
from mbtibench.backend.meters import require_memory
from mbtibench.core import estimators
from mbtibench.core.arrays import load_arrays, save_arrays
from mbtibench.core.errors import UserError
from mbtibench.core.files import class_digest
from mbtibench.core.settings import class_paths, locate
from mbtibench.evaluation.thresholds import softmax
from mbtibench.features.posts import Authors
from mbtibench.models.base import Context, Model, present_classes

_WANTS_NUMBERS = ("could not convert string", "Expected 2D array")
_SCORING_FUNCTIONS = "sklearn.feature_selection._"  # such as chi2, which SelectKBest holds


@dataclass
class Estimator(Model):
    """Fits a copy per target. `estimator` holds a `_target_` and its arguments, which may be estimators in turn."""

    estimator: dict[str, Any]
    dense: bool = False
    save_model: bool | None = None  # by default, unless it reads text: then it holds a vocabulary of its own
    chosen: dict[str, int] = field(default_factory=dict)  # by a search: the position of each parameter in its list

    stage: ClassVar[Stage] = Stage(cpu="sklearn")

    def __post_init__(self) -> None:
        self._instance: Any = None
        self._reads_text = False

    def attach(self, instance: Any) -> None:
        self._instance = instance

    def can_read(self, kind: str) -> bool:
        return kind in ("matrix", "posts")

    def sources(self) -> dict[str, str]:
        classes = {type(part) for part in estimators.parts_of(self._unfitted()).values()}
        return {cls.__name__: class_digest(cls) for cls in classes}

    def keeps_rows(self) -> bool:
        return True  # as nearest neighbours and kernel machines do

    def check(self) -> None:
        if self.save_model:  # found out now, and not when the model is needed
            import skops.io

            with suppress(TypeError, skops.io.exceptions.UnsupportedTypeException):
                if not self._unsafe(skops.io.get_untrusted_types(data=skops.io.dumps(self._unfitted()))):
                    return
            raise UserError(
                "this estimator holds a function or an object that cannot be loaded safely; drop save_model"
            )

    def own_choices(self) -> list[str]:
        chosen = [getattr(estimator, "best_params_", {}) for estimator in self._by_target]
        return [" ".join(f"{name}={estimators.describe(value)}" for name, value in own.items()) for own in chosen]

    def may_be_saved(self) -> bool:
        if self.save_model is not None:
            return self.save_model
        return not self._reads_text and estimators.OBJECT not in str(self.estimator)

    def offers(self, method: str) -> bool:
        from sklearn.base import is_regressor

        return is_regressor(self._unfitted()) == (method == "predict_scores")

    def nested_choices(self) -> dict[str, list[Any]]:
        return estimators.searched_parameters(self._unfitted())

    def fit(self, x: Any, y: np.ndarray, context: Context) -> None:
        self.present_, self._reads_text = present_classes(y, context.classes), isinstance(x, Authors)
        self._by_target = []
        for wanted in y.T:
            estimator = self._unfitted()
            parameters = estimator.get_params()
            unseeded = [name for name, value in parameters.items() if name.endswith("random_state") and value is None]
            estimator.set_params(**dict.fromkeys(unseeded, context.seed))
            classes, compact = np.unique(wanted, return_inverse=True)
            if context.is_regression or len(classes) > 1:
                fit_estimator(
                    estimator, self._input(x, estimator), wanted if context.is_regression else compact, context
                )
            else:
                estimator = None
            self._by_target.append(estimator)

    def predict_proba(self, x: Any) -> np.ndarray:
        probabilities = np.zeros((len(x) if isinstance(x, Authors) else x.shape[0], *self.present_.shape))
        for target, (estimator, present) in enumerate(zip(self._by_target, self.present_, strict=True)):
            if estimator is None:
                scores = np.ones((1, 1))
            elif hasattr(estimator, "predict_proba"):
                scores = estimator.predict_proba(self._input(x, estimator))
            elif hasattr(estimator, "decision_function"):
                margins = estimator.decision_function(self._input(x, estimator))
                scores = softmax(np.stack([0 * margins, margins], axis=1) if margins.ndim == 1 else margins)
            else:
                scores = np.eye(present.sum())[estimator.predict(self._input(x, estimator))]
            probabilities[:, target, present] = scores
        return probabilities

    def predict_scores(self, x: Any) -> np.ndarray:
        return np.stack([np.ravel(each.predict(self._input(x, each))) for each in self._by_target], axis=1)

    def save(self, folder: Path) -> None:
        import skops.io

        save_arrays(folder, {"present": self.present_})
        skops.io.dump(self._by_target, folder / "estimators.skops")

    def load(self, folder: Path) -> None:
        import skops.io

        file = folder / "estimators.skops"
        types = skops.io.get_untrusted_types(file=file)
        if refused := self._unsafe(types):
            raise UserError(f"{file.name} holds objects that are not safe to load: {', '.join(refused)}")
        self.present_, self._by_target = load_arrays(folder)["present"], skops.io.load(file, trusted=types)

    def _unsafe(self, types: list[str]) -> list[str]:
        # A `_target_` outside scikit-learn gets this far only if the user said that they trust its module.
        modules = ("sklearn.", *(path.rpartition(".")[0] + "." for path in class_paths(self.estimator)))
        classes = [name for name in types if name.startswith(modules) and _is_class(name)]
        return [name for name in types if name not in classes and not _is_scoring_function(name)]

    def _unfitted(self) -> Any:
        from sklearn.base import clone

        estimator = estimators.construct(self.estimator) if self._instance is None else clone(self._instance)
        lists = estimators.searched_parameters(estimator) if self.chosen else {}
        return estimator.set_params(**{name: lists[name][position] for name, position in self.chosen.items()})

    def _input(self, x: Any, estimator: Any) -> Any:
        from sklearn.utils import get_tags

        if isinstance(x, Authors):
            return x.texts()
        if not self.dense and get_tags(estimator).input_tags.sparse:
            return to_host(x).copy()
        if not self.dense and not type(estimator).__module__.startswith("sklearn."):  # few others set that tag
            return to_host(x).copy()
        require_memory(12 * x.shape[0] * x.shape[1], "a dense matrix", "lower features.max_features")
        return dense(to_host(x))


def fit_estimator(estimator: Any, x: Any, wanted: np.ndarray, context: Context) -> None:
    """Fit a scikit-learn estimator, and tell the context if it did not converge."""
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always", ConvergenceWarning)
        try:
            estimator.fit(x, wanted)
        except ValueError as error:
            if type(error).__name__ == "InvalidParameterError":
                raise UserError(str(error)) from None
            if isinstance(x, list) and str(error).startswith(_WANTS_NUMBERS):  # its message would quote the posts
                raise UserError("this Pipeline gets text, and wants numbers; name them, as in features=tfidf") from None
            raise
    for warning in raised:
        if issubclass(warning.category, ConvergenceWarning):
            context.unconverged()
        else:
            warnings.showwarning(warning.message, warning.category, warning.filename, warning.lineno)


def _is_scoring_function(name: str) -> bool:
    from sklearn import feature_selection

    return name.startswith(_SCORING_FUNCTIONS) and name.rpartition(".")[2] in feature_selection.__all__


def _is_class(name: str) -> bool:
    try:
        return bool(locate(name, "model.estimator", object))
    except UserError:
        return False
