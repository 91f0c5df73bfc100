"""Chooses a job's candidate and its rule inside a fold's training rows. No test row plays a part."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from mbtibench.backend.devices import Placement
from mbtibench.evaluation.balance import Folds, are_small, with_equal_counts
from mbtibench.evaluation.calibration import HeldOut
from mbtibench.evaluation.splits import Fold, fold_numbers
from mbtibench.pipeline.candidates import Candidate
from mbtibench.pipeline.predictor import Pipeline
from mbtibench.pipeline.rules import fit_with_rule, needs_rule
from mbtibench.pipeline.training import Trainer
from mbtibench.tasks.rule import Rule

DEFAULT_INNER_FOLDS = 5
SMALL_SAMPLE = 50  # authors, up to which an inner leave-one-out is cheap for any model


class InnerFolds(NamedTuple):
    authors: np.ndarray  # whom the search may use
    folds: Folds  # as positions among them

    def by_author(self) -> Iterator[Fold]:
        """The same folds, as authors' ids."""
        for number in range(len(self.folds)):
            is_held_out = self.folds.held_out_by == number
            resting = self.authors[self.folds.resting_in(number)]
            yield Fold(self.authors[~is_held_out], self.authors[is_held_out], resting=resting)


class Choice(NamedTuple):
    """What a search found for one target."""

    candidate: int
    held_out: HeldOut | None


@dataclass
class Search:
    """A job's candidates. With one alone, `fit` has nothing to search."""

    trainer: Trainer
    candidates: list[Candidate]
    fold_count: int | Literal["loo", "auto"] = "auto"
    outer_is_leave_one_out: bool = False

    def fit(self, targets: list[int], fold: Fold) -> list[Pipeline]:
        """A pipeline, with its rule, for each candidate that is the best on one or more of the targets."""
        choices = dict.fromkeys(targets, Choice(0, None))
        if len(self.candidates) > 1 and self._can_hold_out(fold):
            for together in self.sharing_inner_folds(targets, fold):
                choices |= zip(together, self._choices(together, fold), strict=True)
        pipelines = []
        for index in sorted({choice.candidate for choice in choices.values()}):
            own = [target for target in targets if choices[target].candidate == index]
            candidate = self.candidates[index]
            if needs_rule(self.trainer.task, candidate.new_model()):
                searched = _side_by_side([choices[target].held_out for target in own])
                folds = self.fold_count if isinstance(self.fold_count, int) else DEFAULT_INNER_FOLDS
                pipelines.append(fit_with_rule(self.trainer, candidate, own, fold, searched, folds))
            else:
                pipelines.append(self.trainer.fit(candidate, own, fold))
        return pipelines

    def sharing_inner_folds(self, targets: list[int], fold: Fold) -> list[list[int]]:
        """The targets, in groups that have the same inner folds. Small folds are evened out for each target apart."""
        if len(fold.validation) or not self.trainer.targets.has_classes:
            return [targets]
        count = self._count(fold)
        if count == "loo" or are_small(self.trainer.groups[fold.fitted], count):
            return [[target] for target in targets]
        return [targets]

    def inner_folds(self, targets: list[int], fold: Fold) -> InnerFolds:
        """The fold's validation rows if it has any, or else folds of its training rows."""
        authors = np.concatenate([fold.fitted, fold.validation])
        if len(fold.validation):
            held_out_by = np.repeat([-1, 0], [len(fold.fitted), len(fold.validation)])
            return InnerFolds(authors, Folds.plain(held_out_by, 1))
        y, groups, seed = self.trainer.y(authors, targets), self.trainer.groups[authors], self.trainer.context.seed
        held_out_by = fold_numbers(y, groups, self._count(fold), seed)
        folds = Folds.plain(held_out_by, held_out_by.max() + 1)
        if self.trainer.targets.has_classes and len(targets) == 1 and are_small(groups, len(folds)):
            evened = with_equal_counts(folds, y[:, 0], groups, seed)
            first_fitting, _ = evened[0]
            if len(first_fitting):  # with one person per class, everyone would rest
                folds = evened
        return InnerFolds(authors, folds)

    def _people(self, fold: Fold) -> int:
        return len(np.unique(self.trainer.groups[fold.fitted]))

    def _can_hold_out(self, fold: Fold) -> bool:
        return len(fold.validation) > 0 or self._people(fold) > 1

    def _count(self, fold: Fold) -> int | Literal["loo"]:
        if self.fold_count != "auto":
            return self.fold_count
        has_closed_form = all(candidate.new_model().closed_form_leave_one_out for candidate in self.candidates)
        if self.outer_is_leave_one_out and (has_closed_form or len(fold.train) <= SMALL_SAMPLE):
            return "loo"
        return min(DEFAULT_INNER_FOLDS, max(2, self._people(fold)))

    def _choices(self, targets: list[int], fold: Fold) -> list[Choice]:
        """For each target, the candidate with the best held-out answers; the first wins a tie."""
        inner = self.inner_folds(targets, fold)
        outputs = self._shortcut(targets, fold, inner)
        if outputs is None:
            outputs = self._refit(targets, inner)
        is_held_out = inner.folds.held_out_by >= 0
        truth, outputs = self.trainer.y(inner.authors[is_held_out], targets), outputs[:, is_held_out]
        pairs = zip(self.candidates, outputs, strict=True)
        best = np.argmax([self._merits(candidate, HeldOut(output, truth)) for candidate, output in pairs], axis=0)
        if len(fold.validation):  # those rows also choose among runs, so they set no rule
            return [Choice(index, None) for index in best.tolist()]
        return [
            Choice(index, HeldOut(outputs[index][:, [column]], truth[:, [column]]))
            for column, index in enumerate(best.tolist())
        ]

    def _merits(self, candidate: Candidate, held_out: HeldOut) -> list[float]:
        """On each target, under the rule that the candidate would get."""
        task, classes = self.trainer.task, self.trainer.targets.classes
        rule = task.fit_rule(held_out, held_out.truth) if needs_rule(task, candidate.new_model()) else Rule()
        answers = task.decide(task.calibrated(held_out.output, rule), rule.weights)
        return [task.search_merit(*pair, classes) for pair in zip(held_out.truth.T, answers.T, strict=True)]

    def _refit(self, targets: list[int], inner: InnerFolds) -> np.ndarray:
        """(candidates, the search's authors, targets, classes): held-out output."""
        trainer = self.trainer
        outputs = np.zeros((len(self.candidates), len(trainer.tokens), len(targets), trainer.targets.classes))
        fits, done = len(inner.folds) * len(self.candidates), 0
        for fold in inner.by_author():
            for candidate, own_output in zip(self.candidates, outputs, strict=True):
                own_output[fold.test] = trainer.predict(trainer.fit(candidate, targets, fold, is_trial=True), fold.test)
                done += 1
                trainer.context.progress("search", done, fits)
        return outputs[:, inner.authors]

    def _shortcut(self, targets: list[int], fold: Fold, inner: InnerFolds) -> np.ndarray | None:
        """What `_refit` gives, if the candidates are one model on the same features and it knows a cheaper way."""
        trainer, models = self.trainer, [candidate.new_model() for candidate in self.candidates]
        if len(set(map(type, models))) > 1 or len({candidate.features_key for candidate in self.candidates}) > 1:
            return None
        features, x = trainer.features(self.candidates[0], fold)
        if len(fold.validation):
            x = trainer.transform(features, inner.authors)

        def search_on(placement: Placement) -> np.ndarray | None:
            context = replace(trainer.context, placement=placement)
            return models[0].search_shortcut(models, x, trainer.y(inner.authors, targets), inner.folds, context)

        outputs, _ = trainer.timed("fit", search_on, models[0].place)
        return outputs


def _side_by_side(by_target: list[HeldOut | None]) -> HeldOut | None:
    found = list(filter(None, by_target))
    return HeldOut(*(np.concatenate(arrays, axis=1) for arrays in zip(*found, strict=True))) if found else None
