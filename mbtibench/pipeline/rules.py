"""Finds the held-out output, among a fold's training rows, from which the task fits a model's rule."""

from collections.abc import Iterator

import numpy as np

from mbtibench.evaluation.calibration import ENOUGH_ROWS, HeldOut
from mbtibench.evaluation.splits import Fold, fold_numbers
from mbtibench.models.base import Model
from mbtibench.pipeline.predictor import Pipeline
from mbtibench.pipeline.training import Trainer
from mbtibench.tasks.base import Task
from mbtibench.tasks.rule import Rule


def needs_rule(task: Task, model: Model) -> bool:
    """Whether the task calibrates this model's output."""
    return task.needs_held_out and not model.answers_as_they_are


def fit_rule(trainer: Trainer, pipeline: Pipeline, fold: Fold, searched: HeldOut | None, inner_folds: int) -> Rule:
    """From the cheapest held-out output: the model's own, that of the search which chose it, or new inner folds'."""
    y, groups = trainer.y(fold.fitted, pipeline.targets), trainer.groups[fold.fitted]
    is_alone = _alone_in_a_class(y if trainer.targets.has_classes else np.zeros(y.shape, int), groups)
    held_out = trainer.own_held_out(pipeline, fold)
    # A model that lacks a class leans otherwise on every letter, so a class's only member always trains.
    if held_out is None and not is_alone.any():
        held_out = searched
    if held_out is None and not is_alone.all():
        folds = _folds(y, groups, is_alone, inner_folds, trainer.context.seed)
        held_out = _from_inner_folds(trainer, pipeline, fold, folds)
    return Rule() if held_out is None else trainer.task.fit_rule(held_out, y)


def _from_inner_folds(trainer: Trainer, pipeline: Pipeline, fold: Fold, inner_folds: Iterator[Fold]) -> HeldOut:
    """Fit as many as give enough rows. They count the fold's fitted rows by position."""
    own_mean, outputs, rows = trainer.predict_fitted(pipeline, fold).mean(axis=0), [], []
    for inner in inner_folds:
        output = trainer.refitted_output(pipeline, fold, inner.train)
        # Each inner model leans with its own training labels. In a small sample that outweighs what it reads in a text.
        outputs.append(trainer.task.aligned(output[inner.test], output[inner.train].mean(axis=0), own_mean))
        rows += fold.fitted[inner.test].tolist()
        if len(rows) >= ENOUGH_ROWS:
            break
    return HeldOut(np.concatenate(outputs), trainer.y(np.array(rows), pipeline.targets))


def _alone_in_a_class(y: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """(rows,): who is, with their duplicates, the only one of their class on any target."""
    _, first_rows, person_of_row = np.unique(groups, return_index=True, return_inverse=True)
    is_alone = [np.bincount(labels)[labels] == 1 for labels in y[first_rows].T]
    return np.any(is_alone, axis=0)[person_of_row]


def _folds(y: np.ndarray, groups: np.ndarray, is_alone: np.ndarray, count: int, seed: int) -> Iterator[Fold]:
    others = np.flatnonzero(~is_alone)
    people = len(np.unique(groups[others]))
    held_out_by = np.full(len(y), -1)
    held_out_by[others] = fold_numbers(y[others], groups[others], min(count, people), seed) if people > 1 else 0
    for number in range(held_out_by.max() + 1):
        yield Fold(np.flatnonzero(held_out_by != number), np.flatnonzero(held_out_by == number))
