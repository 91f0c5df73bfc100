"""Fits and predicts every fold of a job, and has the task score the pooled predictions."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import zip_longest

import numpy as np
import pyarrow as pa

from mbtibench.core.arrays import as_arrow
from mbtibench.core.errors import UserError
from mbtibench.evaluation.splits import NOBODY, Fold
from mbtibench.models.llm.asking import Usage, ask
from mbtibench.pipeline.candidates import Candidate
from mbtibench.pipeline.predictor import Pipeline, Predictor
from mbtibench.pipeline.search import Search
from mbtibench.pipeline.training import Trainer
from mbtibench.records.record import Record
from mbtibench.runner.inputs import Inputs
from mbtibench.tasks.base import Predictions, Totals
from mbtibench.text.word_list import read_word_list


def enter_scores(record: Record, predictions: Predictions, inputs: Inputs) -> None:
    """Fill a record with its data, its test predictions and their scores."""
    record.data = inputs.summary()
    record.predictions = replace(predictions, folds=inputs.split.held_out_by, people=inputs.split.people)
    scores = record.task.score(record.predictions, inputs.corpus, inputs.split)
    record.metrics, record.confusion, record.one_class = scores.metrics, scores.confusion, scores.one_class
    record.notes = [*inputs.corpus.notes, *scores.notes]


class Evaluation:
    """`run` fills the record."""

    def __init__(self, inputs: Inputs, trainer: Trainer, candidates: list[Candidate], record: Record) -> None:
        self.inputs, self.trainer, self.record = inputs, trainer, record
        self.corpus, self.split, self.task, self.targets = inputs.corpus, inputs.split, trainer.task, trainer.targets
        self.is_leave_one_out = self.split.is_leave_one_out
        self.search = Search(trainer, candidates, inputs.spec.protocol.inner_folds, self.is_leave_one_out)
        self.target_groups = self._fitted_together()
        self.training_sizes: list[int] = []
        self.test = self._no_predictions()
        self.asks_a_server = candidates[0].asks_a_server
        self.to_ask: list[tuple[Pipeline, Fold]] = []
        # An author trains in several folds, so these scores pool totals, not predictions.
        self.totals: dict[str, Totals] = {"train": {}, "validation": {}}

    def run(self) -> None:
        """Test every fold, score, and keep the fitted pipelines."""
        by_group, models = [self._folds_of(group[0]) for group in self.target_groups], []
        for number, folds in enumerate(zip(*by_group, strict=True)):
            pipelines = self._test_fold(number, folds)
            if not self.is_leave_one_out:
                models.append(pipelines)
            self.trainer.context.progress("folds", number + 1, len(self.split.folds))
        if self.is_leave_one_out:
            models = [self._fit_everyone(curve_prefix="")]

        record, usage = self.record, self._ask_the_server()
        enter_scores(record, self.test, self.inputs)
        record.metrics |= usage.metrics
        record.notes += usage.notes
        if self.asks_a_server:  # so that no report calls its answers tuned
            record.config["task"] = record.config["task"] | {"decision": "plain"}
        for rows, totals in self.totals.items():
            if totals:
                record.metrics |= {f"{rows}/{name}": value for name, value in self.task.score_totals(totals).items()}
        if caveat := models[0][0].features.caveat:
            record.notes.append(caveat)
        record.features_label = models[0][0].features.label()
        record.data["training_rows"] = round(float(np.mean(self.training_sizes)))
        text, digests = self.inputs.spec.text, self.corpus.author_digests
        listed = read_word_list(text.mask_words)
        record.predictor = Predictor(text, models, digests, self._private_words(), listed_words=listed)

    def refit(self) -> None:
        """After `run`, add a model of everyone to the record's. Leave-one-out has one already."""
        if not self.is_leave_one_out:
            self.record.predictor.folds.append(self._fit_everyone(curve_prefix=None))
            self.record.predictor.is_refitted = True

    def _fitted_together(self) -> list[list[int]]:
        """Targets share a fit unless they differ in who is kept, or in who rests in small folds."""
        by_rows = defaultdict(list)
        for target, kept in enumerate(self.targets.kept.T):
            has_resting = self.targets.has_classes and self.split.has_small_folds(kept)
            by_rows[target if has_resting else kept.tobytes()].append(target)
        return list(by_rows.values())

    def _folds_of(self, target: int) -> Iterator[Fold]:
        labels = self.targets.values[:, target] if self.targets.has_classes else None
        return self.split.folds_for(labels, self.targets.kept[:, target])

    def _test_fold(self, number: int, folds: tuple[Fold, ...]) -> list[Pipeline]:
        """`folds` has this fold as each group of targets sees it."""
        train, validation, all_pipelines = self._no_predictions(), self._no_predictions(), []
        prefix = f"fold_{number}/" if len(self.split.folds) > 1 else ""
        for targets, fold in zip(self.target_groups, folds, strict=True):
            if self.is_leave_one_out and not len(fold.test):
                continue
            self.training_sizes.append(len(fold.train))
            pipelines = self._fit(targets, fold, curve_prefix=None if self.is_leave_one_out else prefix)
            all_pipelines += pipelines
            if self.asks_a_server:  # about its test authors alone, once those of every fold are known
                self.to_ask += [(pipeline, fold) for pipeline in pipelines if len(fold.test)]
                continue
            self._predict(pipelines, fold, fold.test, self.test)
            if not self.is_leave_one_out:
                self._predict_fitted(pipelines, fold, train)
            if len(fold.validation):
                self._predict(pipelines, fold, fold.validation, validation)
            elif self.inputs.spec.protocol.validate:
                self._validate_on_inner_folds(targets, fold, validation)
            self._count_choices(pipelines)
        self._add_up("train", train)
        self._add_up("validation", validation)
        return all_pipelines

    def _ask_the_server(self) -> Usage:
        """The folds' requests go together, so that they are counted before the first, and run side by side."""
        questions = [(each.model, self.trainer.transform(each.features, fold.test)) for each, fold in self.to_ask]
        with self.trainer.stopwatch.stage("predict"):
            usage = ask(questions, self.trainer.context.progress)
        for pipeline, fold in self.to_ask:
            self._predict([pipeline], fold, fold.test, self.test)
        return usage

    def _validate_on_inner_folds(self, targets: list[int], fold: Fold, into: Predictions) -> None:
        for together in self.search.sharing_inner_folds(targets, fold):
            for inner in self.search.inner_folds(together, fold).by_author():
                self._predict(self._fit(together, inner, curve_prefix=None), inner, inner.test, into)

    def _fit_everyone(self, curve_prefix: str | None) -> list[Pipeline]:
        train, all_pipelines = self._no_predictions(), []
        for targets in self.target_groups:
            fold = Fold(np.flatnonzero(self.targets.kept[:, targets[0]] & self.split.may_train), NOBODY)
            pipelines = self._fit(targets, fold, curve_prefix)
            # Leave-one-out keeps this model alone, and has no other training scores.
            if self.is_leave_one_out and not self.asks_a_server:
                self._predict_fitted(pipelines, fold, train)
            all_pipelines += pipelines
        self._add_up("train", train)
        return all_pipelines

    def _fit(self, targets: list[int], fold: Fold, curve_prefix: str | None) -> list[Pipeline]:
        """Training curves are dropped if there is no prefix for them."""
        if not len(fold.train):
            raise UserError("a fold has nobody to train on; raise task.clearest or protocol.train_share")
        if not len(fold.fitted):
            raise UserError("no class has enough authors to be both tested and trained on; use protocol=holdout")
        target_prefix = f"{self.targets.names[targets[0]]}/" if len(self.target_groups) > 1 else ""

        def note_curve(name: str, step: int, value: float) -> None:
            if curve_prefix is not None and np.isfinite(value):
                points = self.record.curves.setdefault(curve_prefix + target_prefix + name, [])
                points.append((int(step), float(value)))

        def note_unconverged() -> None:
            self.record.converged = False

        self.trainer.context = replace(self.trainer.context, curve=note_curve, unconverged=note_unconverged)
        return self.search.fit(targets, fold)

    def _predict(self, pipelines: list[Pipeline], fold: Fold, rows: np.ndarray, into: Predictions) -> None:
        if not len(rows):
            return
        for pipeline in pipelines:
            output = self.trainer.predict(pipeline, rows)
            self.task.enter(into, rows, pipeline.targets, output, pipeline.rule.weights)
            if not self.asks_a_server:  # whose answers do not follow the training rows
                own_output = partial(self.trainer.predict_fitted, pipeline, fold)
                self.task.enter_training(into, rows, pipeline.targets, own_output)

    def _predict_fitted(self, pipelines: list[Pipeline], fold: Fold, into: Predictions) -> None:
        for pipeline in pipelines:
            output = self.trainer.predict_fitted(pipeline, fold)
            self.task.enter(into, fold.fitted, pipeline.targets, output, pipeline.rule.weights)

    def _count_choices(self, pipelines: list[Pipeline]) -> None:
        for pipeline in pipelines:
            searched = pipeline.candidate.label if len(self.search.candidates) > 1 else ""
            for target, own in zip_longest(pipeline.targets, pipeline.model.own_choices(), fillvalue=""):
                if label := f"{searched} {own}".strip():
                    counts = self.record.chosen.setdefault(self.targets.names[int(target)], {})
                    counts[label] = counts.get(label, 0) + 1

    def _add_up(self, rows: str, predictions: Predictions) -> None:
        totals = self.totals[rows]
        for name, values in self.task.totals(predictions, self.corpus.traits).items():
            totals[name] = totals.get(name, 0) + values

    def _no_predictions(self) -> Predictions:
        return Predictions.empty(self.task.truth(self.corpus))

    def _private_words(self) -> pa.Array:
        """The words that may be one person's own. Single posts are surely two people's only if labels differ."""
        people, tokens = self.split.people, self.inputs.tokens
        if self.corpus.unit == "posts":
            _, people = np.unique(self.corpus.labels, axis=0, return_inverse=True)
        key = tokens.key + hashlib.sha256(people.tobytes()).hexdigest()
        users = tokens.cache.in_memory("users of words", key, lambda: tokens.users(people), keep=1)
        return tokens.words.filter(as_arrow(users < 2))
