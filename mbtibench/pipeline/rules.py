"""Finds the held-out output, among a fold's training rows, from which the task fits a model's rule."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from mbtibench.evaluation.calibration import ENOUGH_ROWS, HeldOut
from mbtibench.evaluation.splits import Fold, fold_numbers
from mbtibench.models.base import Model
from mbtibench.pipeline.candidates import Candidate
from mbtibench.pipeline.predictor import Pipeline
from mbtibench.pipeline.training import Trainer
from mbtibench.tasks.base import Task


def needs_rule(task: Task, model: Model) -> bool:
    """Whether the task calibrates this model's output."""
    return task.needs_held_out and not model.answers_as_they_are


def fit_with_rule(
    trainer: Trainer, candidate: Candidate, targets: list[int], fold: Fold, searched: HeldOut | None, fold_count: int
) -> Pipeline:
    """The rule comes from the cheapest held-out output: the model's own, the search's, or that of new inner folds."""
    y, groups = trainer.y(fold.fitted, targets), trainer.groups[fold.fitted]
    is_alone = _alone_in_a_class(y if trainer.targets.has_classes else np.zeros(y.shape, int), groups)
    # A model that lacks a class leans otherwise on every letter, so a class's only member always trains.
    searched = None if is_alone.any() else searched
    inner_folds = partial(_enough_folds, y, groups, is_alone, fold_count, trainer.context.seed)

    fits_inner_at_once = searched is None and candidate.new_model().fits_side_by_side
    folds = inner_folds() if fits_inner_at_once else []
    pipeline, fitted = trainer.fit_with_inner_models(candidate, targets, fold, folds)
    held_out = trainer.own_held_out(pipeline, fold) or searched
    if held_out is None and (folds := folds or inner_folds()):
        inner_models = fitted or (trainer.inner_model(pipeline, fold, inner) for inner in folds)
        held_out = _from_inner_models(trainer, pipeline, fold, folds, inner_models)
    if held_out is not None:
        pipeline.rule = trainer.task.fit_rule(held_out, y)
    return pipeline


def _from_inner_models(
    trainer: Trainer, pipeline: Pipeline, fold: Fold, inner_folds: list[Fold], models: Iterable[Model]
) -> HeldOut:
    own_mean, outputs = trainer.predict_fitted(pipeline, fold).mean(axis=0), []
    for inner, model in zip(inner_folds, models, strict=True):
        output = trainer.inner_output(pipeline, fold, model)
        # Each inner model leans with its own training labels. In a small sample that outweighs what it reads in a text.
        outputs.append(trainer.task.aligned(output[inner.test], output[inner.train].mean(axis=0), own_mean))
    rows = fold.fitted[np.concatenate([inner.test for inner in inner_folds])]
    return HeldOut(np.concatenate(outputs), trainer.y(rows, pipeline.targets))


def _alone_in_a_class(y: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """(rows,): who is, with their duplicates, the only one of their class on any target."""
    _, first_rows, person_of_row = np.unique(groups, return_index=True, return_inverse=True)
    is_alone = [np.bincount(labels)[labels] == 1 for labels in y[first_rows].T]
    return np.any(is_alone, axis=0)[person_of_row]


def _enough_folds(y: np.ndarray, groups: np.ndarray, is_alone: np.ndarray, count: int, seed: int) -> list[Fold]:
    """As many of `count` folds as hold out enough rows. They count the fitted rows by position."""
    others = np.flatnonzero(~is_alone)
    people = len(np.unique(groups[others]))
    held_out_by = np.full(len(y), -1)
    held_out_by[others] = fold_numbers(y[others], groups[others], min(count, people), seed) if people > 1 else 0
    folds: list[Fold] = []
    for number in range(held_out_by.max() + 1):
        folds.append(Fold(np.flatnonzero(held_out_by != number), np.flatnonzero(held_out_by == number)))
        if sum(len(fold.test) for fold in folds) >= ENOUGH_ROWS:
            break
    return folds
