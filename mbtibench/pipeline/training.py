"""Fits one candidate on one fold and predicts with it, each stage timed and on its own device."""

import hashlib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from mbtibench.backend.devices import Placement, Request, attempt
from mbtibench.backend.meters import Stopwatch
from mbtibench.core.parallel import in_threads, in_turn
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


class Problem(NamedTuple):
    """The arguments of a model's `fit`."""

    x: Any
    y: np.ndarray
    context: Context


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
        return self.fit_with_inner_models(candidate, targets, fold, [], is_trial)[0]

    def fit_with_inner_models(
        self, candidate: Candidate, targets: list[int], fold: Fold, inner_folds: list[Fold], is_trial: bool = False
    ) -> tuple[Pipeline, list[Model]]:
        """`fit`, and beside it `inner_model` for each inner fold."""
        features, x = self.features(candidate, fold)
        context = self._context(fold.fitted, targets, is_trial)
        if candidate.new_model().wants_validation and len(fold.validation):
            validation = self.transform(features, fold.validation), self.y(fold.validation, targets)
            context = replace(context, validation=validation)
        problems = [Problem(x, self.y(fold.fitted, targets), context)]
        for inner in inner_folds:
            problem = self._inner_problem(x, targets, fold, inner)
            problems.append(problem._replace(context=replace(problem.context, progress=silent)))
        model, *inner_models = self._fit_models(candidate, problems)
        return Pipeline(candidate, targets, features, model), inner_models

    def inner_model(self, pipeline: Pipeline, fold: Fold, inner: Fold) -> Model:
        """A model like the pipeline's that saw only an inner fold's training rows, as positions among the fitted ones.

        It shares the pipeline's features, which read no labels.
        """
        _, x = self.features(pipeline.candidate, fold)
        return self._fit_models(pipeline.candidate, [self._inner_problem(x, pipeline.targets, fold, inner)])[0]

    def own_held_out(self, pipeline: Pipeline, fold: Fold) -> HeldOut | None:
        """What a fitted model can tell of rows that it has not seen, without being fitted again."""
        _, x = self.features(pipeline.candidate, fold)
        y, context = self.y(fold.fitted, pipeline.targets), self._context(fold.fitted, pipeline.targets, is_trial=True)
        placement = pipeline.model.place(self.request, len(self.tokens))
        with self.stopwatch.stage("fit", placement.on_gpu):
            return pipeline.model.held_out(x, y, replace(context, placement=placement))

    def inner_output(self, pipeline: Pipeline, fold: Fold, inner_model: Model) -> np.ndarray:
        """An inner model's output for all of a fold's fitted rows."""
        _, x = self.features(pipeline.candidate, fold)
        return self._output(inner_model, x, (len(fold.fitted), len(pipeline.targets)), "fit")

    def predict(self, pipeline: Pipeline, rows: np.ndarray) -> np.ndarray:
        """The model's output for any authors, checked, and calibrated by the pipeline's rule."""
        x = self.transform(pipeline.features, rows)
        return self.task.calibrated(self._output(pipeline.model, x, (len(rows), len(pipeline.targets))), pipeline.rule)

    def predict_fitted(self, pipeline: Pipeline, fold: Fold) -> np.ndarray:
        """`predict` for the rows that the pipeline was fitted on. The model is asked once."""
        if pipeline.fitted_output is None:
            _, x = self.features(pipeline.candidate, fold)
            pipeline.fitted_output = self._output(pipeline.model, x, (len(fold.fitted), len(pipeline.targets)))
        return self.task.calibrated(pipeline.fitted_output, pipeline.rule)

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

    def _inner_problem(self, x: Any, targets: list[int], fold: Fold, inner: Fold) -> Problem:
        rows = fold.fitted[inner.train]
        return Problem(x[inner.train], self.y(rows, targets), self._context(rows, targets, is_trial=True))

    def _fit_models(self, candidate: Candidate, problems: list[Problem]) -> list[Model]:
        def fit_one(placement: Placement, problem: Problem) -> Model:
            model = candidate.new_model()
            model.fit(problem.x, problem.y, replace(problem.context, placement=placement))
            return model

        def fit_all(placement: Placement) -> list[Model]:
            for_each = in_turn if placement.on_gpu else in_threads
            return for_each(partial(fit_one, placement), problems)

        models, placement = self.timed("fit", fit_all, candidate.new_model().place)
        self.ran["fit"].update(model.ran_on(placement) for model in models)
        self.ran["predict"].add(Placement("cpu", models[0].predicts_with) if models[0].predicts_with else placement)
        return models

    def _output(self, model: Model, x: Any, shape: tuple[int, int], stage: str = "predict") -> np.ndarray:
        """`shape` is (authors, targets)."""
        placement = model.place(self.request, len(self.tokens))
        with self.stopwatch.stage(stage, placement.on_gpu):
            output = getattr(model, self.task.model_method)(x)
        return self.task.check(output, (*shape, self.targets.classes))
