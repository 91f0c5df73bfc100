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
        """Fit to some of the targets. A trial, which only serves a search, reports no curves and no warnings."""
        features, x = self.features(candidate, fold)
        context = replace(self.context, groups=self.groups[fold.fitted])
        if is_trial:
            context = replace(context, curve=silent, unconverged=silent)
        if candidate.new_model().wants_validation and len(fold.validation):
            validation = self.transform(features, fold.validation), self.y(fold.validation, targets)
            context = replace(context, validation=validation)

        def fit_on(placement: Placement) -> Model:
            model = candidate.new_model()
            model.fit(x, self.y(fold.fitted, targets), replace(context, placement=placement))
            return model

        model, placement = self.timed("fit", fit_on, candidate.new_model().place)
        self.ran["fit"].add(model.ran_on(placement))
        self.ran["predict"].add(Placement("cpu", model.predicts_with) if model.predicts_with else placement)
        return Pipeline(candidate, targets, features, model)

    def predict(self, pipeline: Pipeline, rows: np.ndarray) -> np.ndarray:
        """The model's output for any authors, checked."""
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

    def _output(self, pipeline: Pipeline, x: Any, authors: int) -> np.ndarray:
        placement = pipeline.model.place(self.request, len(self.tokens))
        with self.stopwatch.stage("predict", placement.on_gpu):
            output = pipeline.model.predict_proba(x)
        return self.task.check(output, (authors, len(pipeline.targets), self.targets.classes))
