"""Fits one candidate on one fold and predicts with it, each stage timed and on its own device."""

import hashlib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from mbtibench.backend.devices import Placement, Request, attempt
from mbtibench.backend.meters import Stopwatch
from mbtibench.core.progress import silent
from mbtibench.core.settings import is_ours
from mbtibench.core.tokens import Tokens
from mbtibench.evaluation.calibration import HeldOut
from mbtibench.evaluation.splits import Fold
from mbtibench.features.base import Features
from mbtibench.models.base import Context, Model
from mbtibench.pipeline.candidates import Candidate
from mbtibench.pipeline.predictor import Pipeline
from mbtibench.tasks.base import Targets, Task

T = TypeVar("T")


@dataclass
class Trainer:
    """A job's tokens and targets, and the record of where and for how long its stages ran."""

    tokens: Tokens
    task: Task
    targets: Targets
    groups: np.ndarray  # (authors,): who must stay together
    context: Context
    request: Request = "cpu"
    stopwatch: Stopwatch = field(default_factory=Stopwatch)
    ran: dict[str, set[Placement]] = field(default_factory=lambda: defaultdict(set))  # by stage

    def y(self, rows: np.ndarray, targets: list[int]) -> np.ndarray:
        """(rows, targets): the true values."""
        return self.targets.values[rows][:, targets]

    def fit(self, candidate: Candidate, targets: list[int], fold: Fold, is_trial: bool = False) -> Pipeline:
        """Fit to some of the targets, without a rule. A trial reports no curves and no warnings."""
        features, x = self.features(candidate, fold)
        context = self._context(fold.fitted, targets, is_trial)
        if candidate.new_model().wants_validation and len(fold.validation):
            validation = self.transform(features, fold.validation), self.y(fold.validation, targets)
            context = replace(context, validation=validation)
        model = self._fit_model(candidate, x, self.y(fold.fitted, targets), context)
        return Pipeline(candidate, targets, features, model)

    def own_held_out(self, pipeline: Pipeline, fold: Fold) -> HeldOut | None:
        """What a fitted model can tell of rows that it has not seen, without being fitted again."""
        _, x = self.features(pipeline.candidate, fold)
        y, context = self.y(fold.fitted, pipeline.targets), self._context(fold.fitted, pipeline.targets, is_trial=True)
        placement = pipeline.model.place(self.request, len(self.tokens))
        with self.stopwatch.stage("fit", placement.on_gpu):
            return pipeline.model.held_out(x, y, replace(context, placement=placement))

    def refitted_output(self, pipeline: Pipeline, fold: Fold, positions: np.ndarray) -> np.ndarray:
        """For all of a fold's fitted rows, the output of a model like this one that saw those at these positions.

        It shares the pipeline's features, which read no labels.
        """
        _, x = self.features(pipeline.candidate, fold)
        rows = fold.fitted[positions]
        context = self._context(rows, pipeline.targets, is_trial=True)
        model = self._fit_model(pipeline.candidate, x[positions], self.y(rows, pipeline.targets), context)
        return self._output(replace(pipeline, model=model), x, len(fold.fitted), "fit")

    def predict(self, pipeline: Pipeline, rows: np.ndarray) -> np.ndarray:
        """The model's output for any authors, checked, and calibrated by the pipeline's rule."""
        return self._output(pipeline, self.transform(pipeline.features, rows), len(rows))

    def predict_fitted(self, pipeline: Pipeline, fold: Fold) -> np.ndarray:
        """`predict` for the rows that the pipeline was fitted on, whose features are in the cache."""
        _, x = self.features(pipeline.candidate, fold)
        return self._output(pipeline, x, len(fold.fitted))

    def features(self, candidate: Candidate, fold: Fold) -> tuple[Features, Any]:
        """Features fitted on a fold's training rows, and its fitted rows' matrix. Targets and jobs share them."""
        features = candidate.new_features()
        features.progress = self.context.progress  # type: ignore[assignment]
        key = f"{self.tokens.key}{candidate.features_key}{hashlib.sha256(fold.train.tobytes()).hexdigest()}"

        def fit_on(placement: Placement) -> tuple[Features, Any]:
            def compute() -> tuple[Features, Any]:
                return features, features.fit_transform(self.tokens, fold.train, placement)

            kind = f"features/{features.gives}"
            return self.tokens.cache.in_memory(kind, key + placement.device, compute, features.folds_kept)

        (fitted, x), placement = self.timed("vectorize", fit_on, features.place)
        self.ran["vectorize"].add(placement)
        if len(fold.resting):  # features read no labels, so they may see these rows, but the model may not
            x = x[np.searchsorted(fold.train, fold.fitted)]
        if not is_ours(candidate.model.target) and hasattr(x, "copy"):
            x = x.copy()  # a user's model may edit it, and later jobs read the cached one
        return fitted, x

    def transform(self, features: Features, rows: np.ndarray) -> Any:
        """What a model reads for these authors."""
        x, _ = self.timed("vectorize", partial(features.transform, self.tokens, rows), features.place)
        return x

    def timed(
        self, stage: str, work: Callable[[Placement], T], place: Callable[[Request, int], Placement]
    ) -> tuple[T, Placement]:
        """Do a stage's work where `place` puts it, or on the CPU if the GPU fails, and say where it ran."""

        def timed_work(placement: Placement) -> T:
            with self.stopwatch.stage(stage, placement.on_gpu):
                return work(placement)

        return attempt(timed_work, lambda request: place(request, len(self.tokens)), self.request)

    def _context(self, rows: np.ndarray, targets: list[int], is_trial: bool) -> Context:
        context = replace(self.context, groups=self.groups[rows], targets=targets)
        return replace(context, curve=silent, unconverged=silent) if is_trial else context

    def _fit_model(self, candidate: Candidate, x: Any, y: np.ndarray, context: Context) -> Model:
        def fit_on(placement: Placement) -> Model:
            model = candidate.new_model()
            model.fit(x, y, replace(context, placement=placement))
            return model

        model, placement = self.timed("fit", fit_on, candidate.new_model().place)
        self.ran["fit"].add(model.ran_on(placement))
        self.ran["predict"].add(Placement("cpu", model.predicts_with) if model.predicts_with else placement)
        return model

    def _output(self, pipeline: Pipeline, x: Any, authors: int, stage: str = "predict") -> np.ndarray:
        placement = pipeline.model.place(self.request, len(self.tokens))
        with self.stopwatch.stage(stage, placement.on_gpu):
            output = getattr(pipeline.model, self.task.model_method)(x)
        checked = self.task.check(output, (authors, len(pipeline.targets), self.targets.classes))
        return self.task.calibrated(checked, pipeline.rule)
