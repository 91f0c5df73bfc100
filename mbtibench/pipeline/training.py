"""Fits a fold. Whatever is searched is chosen inside that fold's training rows."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, TypeVar

import numpy as np

from mbtibench import cache
from mbtibench.backend.devices import Placement, Request, attempt
from mbtibench.backend.meters import Stopwatch
from mbtibench.core.progress import silent
from mbtibench.core.tokens import Tokens
from mbtibench.evaluation.balance import Folds, are_small, with_equal_counts
from mbtibench.evaluation.metrics import confusion, macro_f1
from mbtibench.evaluation.splits import Fold, fold_numbers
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
        best = np.zeros(len(heads), int)
        if len(recipes) > 1:
            together = self.inner_heads(recipes, heads, fold)
            best = np.concatenate([self._search(recipes, some, fold) for some in together])
        return [self._fit(recipes[i], np.array(heads)[best == i].tolist(), fold) for i in np.unique(best)]

    def predict(self, part: Part, rows: np.ndarray, train: np.ndarray) -> np.ndarray:
        """Probabilities from a part that was fitted on `train`."""
        x = self.features(part.recipe, train)[1] if rows is train else self._transform(part.features, rows)
        with self.stopwatch.stage("predict", self._place_model(part.recipe).on_gpu):
            return part.model.predict_proba(x)

    def inner_heads(self, recipes: list[Recipe], heads: list[int], fold: Fold) -> list[list[int]]:
        """The heads that can share inner folds. Small folds are evened out for one head at a time."""
        if len(fold.validation):
            return [heads]
        groups, count = self.groups[fold.fitted], self._inner_count(recipes, fold)
        return [[head] for head in heads] if count == "loo" or are_small(groups, count) else [heads]

    def inner(self, recipes: list[Recipe], heads: list[int], fold: Fold) -> Iterator[Fold]:
        """The folds on which to compare settings. None of them holds a test row."""
        return _as_authors(*self._inner_folds(recipes, heads, fold))

    def _inner_count(self, recipes: list[Recipe], fold: Fold) -> int | Literal["loo"]:
        if self.inner_folds != "auto":
            return self.inner_folds
        is_cheap = len(fold.train) <= SMALL_SAMPLE or all(r.new_model().closed_form_leave_one_out for r in recipes)
        if self.outer_is_leave_one_out and is_cheap:
            return "loo"
        return min(DEFAULT_INNER_FOLDS, max(2, len(np.unique(self.groups[fold.fitted]))))

    def _inner_folds(self, recipes: list[Recipe], heads: list[int], fold: Fold) -> tuple[np.ndarray, Folds]:
        """The authors whom a search may use, and its folds, as positions among them."""
        rows = np.concatenate([fold.fitted, fold.validation])
        if len(fold.validation):
            return rows, Folds.plain(np.repeat([-1, 0], [len(fold.fitted), len(fold.validation)]), 1)
        y, groups, seed = self.y[rows][:, heads], self.groups[rows], self.context.seed
        numbers = fold_numbers(y, groups, self._inner_count(recipes, fold), seed)
        folds = Folds.plain(numbers, numbers.max() + 1)
        if len(heads) > 1 or not are_small(groups, len(folds)):
            return rows, folds
        evened = with_equal_counts(folds, y[:, 0], groups, seed)
        first_fitting, _ = evened[0]
        return rows, evened if len(first_fitting) else folds  # with one person per class, everyone would rest

    def _search(self, recipes: list[Recipe], heads: list[int], fold: Fold) -> np.ndarray:
        """For each head, the position of the recipe with the best held-out macro-F1; the first wins a tie."""
        if len(np.unique(self.groups[fold.fitted])) < 2 and not len(fold.validation):
            return np.zeros(len(heads), int)
        rows, folds = self._inner_folds(recipes, heads, fold)
        decisions = self._shortcut(recipes, heads, fold, rows, folds)
        if decisions is None:
            decisions = self._refit(recipes, heads, rows, folds)
        is_scored = folds.held_out_by >= 0
        truth = self.y[rows[is_scored]][:, heads]
        matrices = [
            [confusion(truth[:, i], decided[is_scored, i], self.context.classes) for i in range(len(heads))]
            for decided in decisions
        ]
        return macro_f1(np.array(matrices)).argmax(axis=0)

    def _refit(self, recipes: list[Recipe], heads: list[int], rows: np.ndarray, folds: Folds) -> np.ndarray:
        """(recipes, rows, heads): held-out decisions."""
        decisions = np.zeros((len(recipes), len(self.y), len(heads)), np.int8)
        for number, inner in enumerate(_as_authors(rows, folds)):
            for index, recipe in enumerate(recipes):
                part = self._fit(recipe, heads, inner, is_trial=True)
                decisions[index, inner.test] = part.model.decide(self.predict(part, inner.test, inner.train))
                self.context.progress("search", number * len(recipes) + index + 1, len(folds) * len(recipes))
        return decisions[:, rows]

    def _shortcut(
        self, recipes: list[Recipe], heads: list[int], fold: Fold, rows: np.ndarray, folds: Folds
    ) -> np.ndarray | None:
        """What `_refit` gives, if the model knows a cheaper way."""
        models = [recipe.new_model() for recipe in recipes]
        if len({(type(model), recipe.features_key) for model, recipe in zip(models, recipes, strict=True)}) > 1:
            return None
        features, x = self._fitted_rows(recipes[0], fold)
        x = self._transform(features, rows) if len(fold.validation) else x

        def search(placement: Placement) -> np.ndarray | None:
            context = replace(self.context, placement=placement)
            return models[0].search_shortcut(models, x, self.y[rows][:, heads], folds, context)

        return self._attempt("fit", search, models[0].place)[0]

    def _fit(self, recipe: Recipe, heads: list[int], fold: Fold, is_trial: bool = False) -> Part:
        features, x = self._fitted_rows(recipe, fold)
        context = replace(self.context, groups=self.groups[fold.fitted])
        if is_trial:
            context = replace(context, curve=silent, unconverged=silent)
        if recipe.new_model().wants_validation and len(fold.validation):
            validation = self._transform(features, fold.validation), self.y[fold.validation][:, heads]
            context = replace(context, validation=validation)

        def fit(placement: Placement) -> Model:
            model = recipe.new_model()
            model.fit(x, self.y[fold.fitted][:, heads], replace(context, placement=placement))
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

    def _fitted_rows(self, recipe: Recipe, fold: Fold) -> tuple[Features, Any]:
        """Features read no labels, so they include the resting rows, and a fold's heads can share them."""
        features, x = self.features(recipe, fold.train)
        return features, x[np.searchsorted(fold.train, fold.fitted)] if len(fold.resting) else x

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


def _as_authors(rows: np.ndarray, folds: Folds) -> Iterator[Fold]:
    for number in range(len(folds)):
        is_held_out = folds.held_out_by == number
        yield Fold(rows[~is_held_out], rows[is_held_out], resting=rows[folds.resting_in(number)])
