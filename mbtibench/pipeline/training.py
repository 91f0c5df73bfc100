"""Fits a fold. Whatever is searched is chosen inside that fold's training rows."""

import hashlib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, TypeVar

import numpy as np

from mbtibench import cache
from mbtibench.backend.devices import Placement, Request, attempt
from mbtibench.backend.meters import Stopwatch
from mbtibench.core.progress import silent
from mbtibench.core.tokens import Tokens
from mbtibench.evaluation.metrics import confusion, macro_f1
from mbtibench.evaluation.splits import Fold, cross_validation
from mbtibench.features.base import Features
from mbtibench.models.base import Context, Model
from mbtibench.pipeline.fitted import Part
from mbtibench.pipeline.recipe import Recipe

T = TypeVar("T")
DEFAULT_INNER_FOLDS = 5
SMALL_SAMPLE = 50


@dataclass
class Trainer:
    tokens: Tokens
    y: np.ndarray  # (authors, heads)
    groups: np.ndarray
    context: Context
    request: Request = "cpu"
    inner_folds: int | Literal["loo", "auto"] = "auto"
    outer_is_leave_one_out: bool = False
    stopwatch: Stopwatch = field(default_factory=Stopwatch)
    ran: dict[str, set[Placement]] = field(default_factory=lambda: defaultdict(set))

    def fit(self, recipes: list[Recipe], heads: list[int], fold: Fold) -> list[Part]:
        """A part for each recipe that is the best on some head."""
        best = np.zeros(len(heads), int) if len(recipes) == 1 else self._search(recipes, heads, fold)
        return [self._fit(recipes[i], np.array(heads)[best == i].tolist(), fold) for i in np.unique(best)]

    def predict(self, part: Part, rows: np.ndarray, train: np.ndarray) -> np.ndarray:
        """Probabilities from a part that was fitted on `train`."""
        x = self.features(part.recipe, train)[1] if rows is train else self._transform(part.features, rows)
        with self.stopwatch.stage("predict", self._place_model(part.recipe).on_gpu):
            return part.model.predict_proba(x)

    def inner(self, recipes: list[Recipe], heads: list[int], fold: Fold) -> list[Fold]:
        """The folds on which to compare settings. None of them holds a test row."""
        if len(fold.validation):
            return [Fold(fold.train, fold.validation)]
        count, groups = self.inner_folds, self.groups[fold.train]
        if count == "auto":
            cheap = len(groups) <= SMALL_SAMPLE or all(r.new_model().closed_form_leave_one_out for r in recipes)
            distinct = max(2, len(np.unique(groups)))
            count = "loo" if self.outer_is_leave_one_out and cheap else min(DEFAULT_INNER_FOLDS, distinct)
        folds = cross_validation(self.y[fold.train][:, heads], groups, count, self.context.seed)
        return [Fold(fold.train[inner.train], fold.train[inner.test]) for inner in folds]

    def _search(self, recipes: list[Recipe], heads: list[int], fold: Fold) -> np.ndarray:
        """For each head, the position of the recipe with the best held-out macro-F1; the first wins a tie."""
        folds = self.inner(recipes, heads, fold)
        decisions = self._shortcut(recipes, heads, fold, folds)
        if decisions is None:
            decisions = np.zeros((len(recipes), len(self.y), len(heads)), np.int8)
            for number, inner in enumerate(folds):
                for index, recipe in enumerate(recipes):
                    part = self._fit(recipe, heads, inner, curves=False)
                    decisions[index, inner.test] = part.model.decide(self.predict(part, inner.test, inner.train))
                    self.context.progress("search", number * len(recipes) + index + 1, len(folds) * len(recipes))
        scored = np.concatenate([inner.test for inner in folds])
        matrices = [
            [confusion(self.y[scored, head], decided[scored, i], self.context.classes) for i, head in enumerate(heads)]
            for decided in decisions
        ]
        return macro_f1(np.array(matrices)).argmax(axis=0)

    def _shortcut(self, recipes: list[Recipe], heads: list[int], fold: Fold, folds: list[Fold]) -> np.ndarray | None:
        models = [recipe.new_model() for recipe in recipes]
        if len({(type(model), recipe.features_key) for model, recipe in zip(models, recipes, strict=True)}) > 1:
            return None
        features, x = self.features(recipes[0], fold.train)
        rows = np.concatenate([fold.train, fold.validation])
        x = self._transform(features, rows) if len(fold.validation) else x
        position = np.empty(len(self.y), np.int64)
        position[rows] = np.arange(len(rows))
        pairs = [(position[inner.train], position[inner.test]) for inner in folds]

        def search(placement: Placement) -> np.ndarray | None:
            context = replace(self.context, placement=placement)
            return models[0].search_shortcut(models, x, self.y[rows][:, heads], pairs, context)

        found, _ = self._attempt("fit", search, models[0].place)
        if found is None:
            return None
        decisions = np.zeros((len(recipes), len(self.y), len(heads)), np.int8)
        decisions[:, rows] = found
        return decisions

    def _fit(self, recipe: Recipe, heads: list[int], fold: Fold, curves: bool = True) -> Part:
        features, x = self.features(recipe, fold.train)
        context = replace(self.context, groups=self.groups[fold.train])
        if not curves:
            context = replace(context, curve=silent)
        if recipe.new_model().wants_validation and len(fold.validation):
            validation = self._transform(features, fold.validation), self.y[fold.validation][:, heads]
            context = replace(context, validation=validation)

        def fit(placement: Placement) -> Model:
            model = recipe.new_model()
            model.fit(x, self.y[fold.train][:, heads], replace(context, placement=placement))
            return model

        model, placement = self._attempt("fit", fit, recipe.new_model().place)
        self.ran["fit"].add(model.ran_on(placement))
        self.ran["predict"].add(Placement("cpu", model.predicts_with) if model.predicts_with else placement)
        return Part(recipe, heads, features, model)

    def features(self, recipe: Recipe, rows: np.ndarray) -> tuple[Features, Any]:
        """Fitted features and the training matrix, which the models of a sweep share."""
        features = recipe.new_features()
        features.progress = self.context.progress  # type: ignore[assignment]
        key = f"{self.tokens.key}{recipe.features_key}{hashlib.sha256(rows.tobytes()).hexdigest()}"

        def fit(placement: Placement) -> tuple[Features, Any]:
            def compute() -> tuple[Features, Any]:
                return features, features.fit_transform(self.tokens, rows, placement)

            return cache.remembered(f"features/{features.gives}", key + placement.device, compute, features.folds_kept)

        fitted, placement = self._attempt("vectorize", fit, features.place)
        self.ran["vectorize"].add(placement)
        return fitted

    def _transform(self, features: Features, rows: np.ndarray) -> Any:
        return self._attempt("vectorize", partial(features.transform, self.tokens, rows), features.place)[0]

    def _attempt(
        self, stage: str, work: Callable[[Placement], T], place: Callable[[Request, int], Placement]
    ) -> tuple[T, Placement]:
        def timed(placement: Placement) -> T:
            with self.stopwatch.stage(stage, placement.on_gpu):
                return work(placement)

        return attempt(timed, lambda request: place(request, len(self.tokens)), self.request)

    def _place_model(self, recipe: Recipe) -> Placement:
        return recipe.new_model().place(self.request, len(self.tokens))
