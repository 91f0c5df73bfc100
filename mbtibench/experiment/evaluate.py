"""Fits and predicts every fold of a job, and scores the pooled predictions."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from mbtibench.core.arrays import as_arrow
from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import UserError
from mbtibench.core.result import Predictions, RunResult
from mbtibench.evaluation import metrics
from mbtibench.evaluation.splits import NOBODY, Fold
from mbtibench.experiment import scoring
from mbtibench.experiment.config import Job
from mbtibench.experiment.folds import Split
from mbtibench.pipeline.fitted import Part, Predictor, by_trait
from mbtibench.pipeline.recipe import Recipe
from mbtibench.pipeline.training import Trainer


@dataclass
class Evaluation:
    job: Job
    corpus: Corpus
    split: Split
    kept: np.ndarray  # (authors, traits)
    trainer: Trainer
    recipes: list[Recipe]
    result: RunResult  # filled by `run`

    def __post_init__(self) -> None:
        self.by_type = self.job.task.name == "types"
        self.head_names = ["type"] if self.by_type else [trait.name for trait in self.corpus.traits]
        heads = list(range(len(self.head_names)))
        share_authors = self.kept.all() and not self.split.has_small_folds(self.kept[:, 0])
        self.problems = [heads] if share_authors else [[head] for head in heads]  # heads that are fitted together
        self.test = Predictions.empty(self.corpus.labels)
        # An author trains in several folds, so these scores pool confusion matrices, not predictions.
        self.confusions: dict[str, dict[str, np.ndarray]] = {"train": {}, "validation": {}}

    def run(self) -> None:
        models, result = [], self.result
        by_problem = [
            self.split.folds_for(self.trainer.y[:, first], self.kept[:, first]) for first, *_ in self.problems
        ]
        self.test.folds[:] = self.split.held_out_by
        for number, folds in enumerate(zip(*by_problem, strict=True)):
            parts = self._test_fold(number, folds)
            if not self.split.is_leave_one_out:
                models.append(parts)
            self.trainer.context.progress("folds", number + 1, len(self.split.folds))
        if self.split.is_leave_one_out:
            models = [self._fit_everyone()]
        if (self.test.decisions < 0).all(axis=0).any():
            raise UserError("an axis has nobody to test on; raise task.clearest")

        result.data = scoring.describe_data(self.corpus, self.split)
        scoring.score(result, self.test, self.corpus, self.split, self.kept)
        for rows, matrices in self.confusions.items():
            if matrices:
                result.metrics |= {f"{rows}/{name}": float(v) for name, v in metrics.summarise(matrices).items()}
        result.features_label = models[0][0].features.label()
        result.predictor = Predictor(self.job.text, models, self.corpus.author_digests, self._private_words())

    def _private_words(self) -> pa.Array:
        """The words that may be one person's own. Single posts are surely two people's only if labels differ."""
        people = self.split.people
        if self.corpus.unit == "posts":
            people = np.unique(self.corpus.labels, axis=0, return_inverse=True)[1]
        return self.trainer.tokens.words.filter(as_arrow(self.trainer.tokens.users(people) < 2))

    def _test_fold(self, number: int, folds: tuple[Fold, ...]) -> list[Part]:
        train, validation = Predictions.empty(self.corpus.labels), Predictions.empty(self.corpus.labels)
        one_of_many, all_parts = self.split.is_leave_one_out, []
        for heads, fold in zip(self.problems, folds, strict=True):
            if one_of_many and not len(fold.test):
                continue
            prefix = f"fold_{number}/" if len(self.split.folds) > 1 else ""
            parts = self._fit(fold, heads, None if one_of_many else prefix)
            self._predict(parts, fold.test, fold, self.test)
            self._predict(parts, NOBODY if one_of_many else fold.fitted, fold, train)
            self._predict(parts, fold.validation, fold, validation)
            if self.job.protocol.validate and not len(fold.validation):
                self._validate(fold, heads, validation)
            self._count_choices(parts)
            all_parts += parts
        self._pool("train", train)
        self._pool("validation", validation)
        return all_parts

    def _validate(self, fold: Fold, heads: list[int], into: Predictions) -> None:
        for some in self.trainer.inner_heads(self.recipes, heads, fold):
            for inner in self.trainer.inner(self.recipes, some, fold):
                self._predict(self._fit(inner, some, None), inner.test, inner, into)

    def _fit_everyone(self) -> list[Part]:
        """The one model that leave-one-out keeps, in place of one per author."""
        train, all_parts = Predictions.empty(self.corpus.labels), []
        for heads in self.problems:
            fold = Fold(np.flatnonzero(self.kept[:, heads[0]]), NOBODY)
            parts = self._fit(fold, heads, "")
            self._predict(parts, fold.train, fold, train)
            all_parts += parts
        self._pool("train", train)
        return all_parts

    def _fit(self, fold: Fold, heads: list[int], curve_prefix: str | None) -> list[Part]:
        """Training curves are dropped if there is no prefix for them."""
        if not len(fold.train):
            raise UserError("a fold has nobody to train on; raise task.clearest")
        if not len(fold.fitted):
            raise UserError("no class has enough authors to be both tested and trained on; use protocol=holdout")
        trait = f"{self.head_names[heads[0]]}/" if len(self.problems) > 1 else ""

        def curve(name: str, step: int, value: float) -> None:
            if curve_prefix is not None and np.isfinite(value):
                self.result.curves.setdefault(curve_prefix + trait + name, []).append((int(step), float(value)))

        def unconverged() -> None:
            self.result.converged = False

        self.trainer.context = replace(self.trainer.context, curve=curve, unconverged=unconverged)
        return self.trainer.fit(self.recipes, heads, fold)

    def _predict(self, parts: list[Part], rows: np.ndarray, fold: Fold, into: Predictions) -> None:
        for part in parts if len(rows) else ():
            probabilities = self.trainer.predict(part, rows, fold.train)
            cells = (rows, slice(None)) if self.by_type else (rows[:, None], part.heads)
            into.probabilities[cells], into.decisions[cells] = by_trait(probabilities, part.model.decide(probabilities))

    def _count_choices(self, parts: list[Part]) -> None:
        for part in parts if len(self.recipes) > 1 else ():
            for head in part.heads:
                counts = self.result.chosen.setdefault(self.head_names[head], {})
                counts[part.recipe.label] = counts.get(part.recipe.label, 0) + 1

    def _pool(self, rows: str, predictions: Predictions) -> None:
        if (predictions.decisions >= 0).any():
            totals = self.confusions[rows]
            outcomes = metrics.outcomes(self.corpus.traits, self.corpus.labels, predictions.decisions)
            totals |= {target: totals.get(target, 0) + outcome.confusion for target, outcome in outcomes.items()}
