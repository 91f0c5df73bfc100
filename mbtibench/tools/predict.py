"""Applies a run's models to authors."""

import copy
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mbtibench.backend.devices import HOST
from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import UserError
from mbtibench.core.tokens import Tokens
from mbtibench.core.traits import AXES
from mbtibench.features.bag import Bag
from mbtibench.features.table import OwnTable
from mbtibench.pipeline.predictor import Pipeline, Predictor
from mbtibench.records import store
from mbtibench.records.record import Record
from mbtibench.tasks.base import Predictions, Task

WORDS_SHOWN = 5
NEW = -1  # in place of an id or a fold


class Use(NamedTuple):
    """A pipeline, with the authors that it answers for."""

    pipeline: Pipeline
    rows: np.ndarray
    shares: np.ndarray  # how much it counts for each
    is_first: np.ndarray  # whether no earlier fold's does
    x: Any  # their features


def predict(run: Record, corpus: Corpus, trust_code: bool = False, own_numbers: Any = None) -> list[dict[str, Any]]:
    """For each author: the answer on each trait, the type, and the words that weighed most.

    An author whom the run held out gets the model of that fold. Anyone else gets the model of everyone if the run has
    one, and otherwise the mean of the folds' models. `own_numbers` takes the place of a table of features.
    """
    predictor = run.predictor or _load(run, trust_code)
    tokens = predictor.tokens_of(corpus)
    predictor = _with_numbers(predictor.reading(tokens), own_numbers)
    has_words = np.diff(tokens.word_counts.indptr) > 0
    if not has_words.any():
        raise UserError("there is nothing to predict from: no words are left after the run's text steps")

    assert run.predictions is not None
    id_of_text = {digest: author for author, digest in enumerate(predictor.author_digests.tolist())}
    ids = np.array([id_of_text.get(digest, NEW) for digest in corpus.author_digests.tolist()])
    held_out_by = np.where(ids == NEW, NEW, run.predictions.folds[ids])
    has_fold_models = len(predictor.folds) > run.predictions.folds.max()
    uses = list(_uses(predictor, tokens, held_out_by if has_fold_models else np.full(len(ids), NEW)))
    predictions = _mean_predictions(run, uses, len(corpus))
    if not has_fold_models:  # leave-one-out keeps one model, which has seen these authors: use what it stored
        was_scored = (held_out_by != NEW)[:, None] & run.predictions.is_scored[ids]
        predictions.probabilities[was_scored] = run.predictions.probabilities[ids][was_scored]
        predictions.decisions[was_scored] = run.predictions.decisions[ids][was_scored]

    conditions = [~has_words, _has_no_known_word(uses, len(corpus)), ids == NEW, held_out_by != NEW]
    kinds = np.select(conditions, ["no words", "no known words", "new", "held out"], "used in training").tolist()
    words = _weighty_words(run.task, uses, predictions.decisions > _middles(run))
    answers = [_answer(run, predictions, words, author, kinds[author]) for author in range(len(corpus))]
    if corpus.user_ids or corpus.author_names:
        for answer, name in zip(answers, corpus.own_ids(), strict=True):
            answer["name"] = name
    return answers


def _load(run: Record, trust_code: bool) -> Predictor:
    if run.folder is None or not (run.folder / store.MODEL).is_dir():
        why = f"it failed: {run.error}" if run.error else "its predictions were made elsewhere, or it was deleted"
        if run.status == "ok" and "estimator" in run.config["model"]:
            why = "a Pipeline holds its own vocabulary, and is saved only with model.save_model=true"
        raise UserError(f"{run.folder} holds no model; {why}")
    return Predictor.load(run.folder / store.MODEL, trust_code)


def _with_numbers(predictor: Predictor, own_numbers: Any) -> Predictor:
    if own_numbers is None:
        return predictor
    for pipeline in (pipeline for fold in predictor.folds for pipeline in fold):
        if not isinstance(pipeline.features, OwnTable):
            raise UserError("this run computes its own features, and has no use for a table of them")
        pipeline.features = copy.copy(pipeline.features)
        pipeline.features.attach(own_numbers)
    return predictor


def _middles(run: Record) -> np.ndarray:
    """For each trait, what an answer must pass to be on the second pole's side."""
    scales = run.data.get("scales")
    return np.array([scales[trait.name]["mean"] if scales else 0.5 for trait in run.traits])


def _uses(predictor: Predictor, tokens: Tokens, held_out_by: np.ndarray) -> Iterator[Use]:
    numbers = np.arange(len(predictor.folds))[:, None]
    answers_for_others = numbers == numbers.max() if predictor.is_refitted else True
    counts = np.where(held_out_by == NEW, answers_for_others, held_out_by == numbers)  # (folds, authors)
    for number, pipelines in enumerate(predictor.folds):
        rows = np.flatnonzero(counts[number])
        shares, is_first = 1 / counts.sum(axis=0)[rows], counts.argmax(axis=0)[rows] == number
        for pipeline in pipelines if len(rows) else ():
            yield Use(pipeline, rows, shares, is_first, pipeline.features.transform(tokens, rows, HOST))


def _mean_predictions(run: Record, uses: list[Use], authors: int) -> Predictions:
    task, classes = run.task, list(run.task.target_classes(run.traits).values())
    shape = (authors, len(classes), len(classes[0]))
    outputs, weights = np.zeros(shape), np.zeros(shape)
    for pipeline, rows, shares, _, x in uses:
        cells = rows[:, None], pipeline.targets
        output = task.check(getattr(pipeline.model, task.model_method)(x), outputs[cells].shape)
        outputs[cells] += shares[:, None, None] * task.calibrated(output, pipeline.rule)
        weights[cells] += shares[:, None, None] * pipeline.rule.weights
    predictions = task.no_predictions(authors, run.traits)
    task.enter(predictions, np.arange(authors), list(range(len(classes))), outputs, weights)
    return predictions


def _answer(
    run: Record, predictions: Predictions, words: dict[tuple[int, int], list[str]], author: int, kind: str
) -> dict[str, Any]:
    answers = run.task.answer(predictions, author, run.traits)
    traits = {
        trait.name: answer | {"words": words.get((author, index), [])}
        for index, (trait, answer) in enumerate(zip(run.traits, answers, strict=True))
    }
    code = "".join(answer.get("pole", "") for answer in answers) if run.traits == AXES else ""
    return {"id": author, "type": code or None, "author": kind, "traits": traits}


def _has_no_known_word(uses: list[Use], authors: int) -> np.ndarray:
    """Authors of whose words no model knows any, so that their answer says nothing about them."""
    is_blank = np.ones(authors, bool)
    for use in uses:
        is_blank[use.rows] &= isinstance(use.pipeline.features, Bag) and np.diff(use.x.indptr) == 0
    return is_blank


def _weighty_words(task: Task, uses: list[Use], is_high: np.ndarray) -> dict[tuple[int, int], list[str]]:
    """By author and trait, the words that pushed hardest towards the answer, in the author's first model."""
    found = {}
    for pipeline, rows, _, is_first, x in uses:
        weights = pipeline.model.word_weights()
        if weights is None or not is_first.any() or not (names := pipeline.features.names()):
            continue
        by_trait, named = task.weights_by_trait(weights, pipeline.targets), x[is_first][:, : len(names)]
        for row, author in enumerate(rows[is_first].tolist()):
            entries = slice(named.indptr[row], named.indptr[row + 1])
            columns, values = named.indices[entries], named.data[entries]
            for trait, towards_second_pole in by_trait.items():
                push = values * towards_second_pole[columns] * (1 if is_high[author, trait] else -1)
                strongest = np.argsort(-push)[:WORDS_SHOWN]
                found[author, trait] = [names[columns[entry]] for entry in strongest if push[entry] > 0]
    return found
