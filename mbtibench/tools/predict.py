"""Applies a run's models to authors."""

from typing import Any

import numpy as np

from mbtibench.backend.devices import HOST
from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import UserError
from mbtibench.core.tokens import Tokens
from mbtibench.core.traits import AXES
from mbtibench.features.bag import Bag
from mbtibench.pipeline.predictor import Predictor
from mbtibench.records import store
from mbtibench.records.record import Record
from mbtibench.tasks.base import Predictions, Task

WORDS_SHOWN = 5
NEW = -1  # in place of an id or a fold


def predict(run: Record, corpus: Corpus, trust_code: bool = False) -> list[dict[str, Any]]:
    """For each author: the pole and probability on each trait, the type, and the words that weighed most.

    An author whom the run held out gets the model of that fold. Anyone else gets the mean of the folds' models.
    """
    predictor = run.predictor or _load(run, trust_code)
    tokens = predictor.tokens_of(corpus)
    predictor = predictor.reading(tokens)
    has_words = np.diff(tokens.word_counts.indptr) > 0
    if not has_words.any():
        raise UserError("there is nothing to predict from: no words are left after the run's text steps")

    assert run.predictions is not None
    id_of_text = {digest: author for author, digest in enumerate(predictor.author_digests.tolist())}
    ids = np.array([id_of_text.get(digest, NEW) for digest in corpus.author_digests.tolist()])
    held_out_by = np.where(ids == NEW, NEW, run.predictions.folds[ids])
    has_fold_models = len(predictor.folds) > run.predictions.folds.max()
    shares = _shares_of_folds(held_out_by if has_fold_models else np.full(len(ids), NEW), len(predictor.folds))
    predictions = _mean_predictions(run, predictor, tokens, shares)
    if not has_fold_models:  # leave-one-out keeps one model, which has seen these authors: use what it stored
        was_scored = (held_out_by != NEW)[:, None] & run.predictions.is_scored[ids]
        predictions.probabilities[was_scored] = run.predictions.probabilities[ids][was_scored]
        predictions.decisions[was_scored] = run.predictions.decisions[ids][was_scored]

    conditions = [~has_words, _has_no_known_word(predictor, tokens), ids == NEW, held_out_by != NEW]
    kinds = np.select(conditions, ["no words", "no known words", "new", "held out"], "used in training").tolist()
    is_high = predictions.decisions > _middles(run)
    words = _weighty_words(run.task, predictor, tokens, shares, is_high)
    answers = [_answer(run, predictions, words, author, kinds[author]) for author in range(len(corpus))]
    for answer, name in zip(answers, corpus.author_names or (), strict=False):
        answer["name"] = name
    return answers


def _load(run: Record, trust_code: bool) -> Predictor:
    if run.folder is None or not (run.folder / store.MODEL).is_dir():
        why = f"it failed: {run.error}" if run.error else "its predictions were made elsewhere, or it was deleted"
        raise UserError(f"{run.folder} holds no model; {why}")
    return Predictor.load(run.folder / store.MODEL, trust_code)


def _middles(run: Record) -> np.ndarray:
    """For each trait, what an answer must pass to be on the second pole's side."""
    scales = run.data.get("scales")
    return np.array([scales[trait.name]["mean"] if scales else 0.5 for trait in run.traits])


def _shares_of_folds(held_out_by: np.ndarray, folds: int) -> np.ndarray:
    """(folds, authors): how much each fold's model counts for each author."""
    uses = (held_out_by == NEW) | (held_out_by == np.arange(folds)[:, None])
    return uses / uses.sum(axis=0)


def _mean_predictions(run: Record, predictor: Predictor, tokens: Tokens, shares: np.ndarray) -> Predictions:
    classes = list(run.task.target_classes(run.traits).values())
    shape = (len(tokens), len(classes), len(classes[0]))
    outputs, weights = np.zeros(shape), np.zeros(shape)
    for pipelines, share in zip(predictor.folds, shares, strict=True):
        rows = np.flatnonzero(share)
        if not len(rows):
            continue
        for pipeline in pipelines:
            output = getattr(pipeline.model, run.task.model_method)(pipeline.features.transform(tokens, rows, HOST))
            cells = rows[:, None], pipeline.targets
            checked = run.task.check(output, outputs[cells].shape)
            outputs[cells] += share[rows, None, None] * run.task.calibrated(checked, pipeline.rule)
            weights[cells] += share[rows, None, None] * pipeline.rule.weights
    predictions = run.task.no_predictions(len(tokens), run.traits)
    run.task.enter(predictions, np.arange(len(tokens)), list(range(len(classes))), outputs, weights)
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


def _has_no_known_word(predictor: Predictor, tokens: Tokens) -> np.ndarray:
    """Authors of whose words no model knows any, so that their answer says nothing about them."""
    is_blank = np.ones(len(tokens), bool)
    for features in (pipeline.features for pipelines in predictor.folds for pipeline in pipelines):
        if not isinstance(features, Bag):
            return np.zeros(len(tokens), bool)
        if len(rows := np.flatnonzero(is_blank)):
            is_blank[rows] = np.diff(features.transform(tokens, rows, HOST).indptr) == 0
    return is_blank


def _weighty_words(
    task: Task, predictor: Predictor, tokens: Tokens, shares: np.ndarray, is_high: np.ndarray
) -> dict[tuple[int, int], list[str]]:
    """By author and trait, the words that pushed hardest towards the chosen pole, in the author's first model."""
    found = {}
    for fold, pipelines in enumerate(predictor.folds):
        authors = np.flatnonzero(shares.argmax(axis=0) == fold)
        for pipeline in pipelines:
            weights = pipeline.model.word_weights()
            if weights is None or not len(authors) or not (names := pipeline.features.names()):
                continue
            by_trait = task.weights_by_trait(weights, pipeline.targets)
            x = pipeline.features.transform(tokens, authors, HOST)[:, : len(names)]
            for row, author in enumerate(authors.tolist()):
                entries = slice(x.indptr[row], x.indptr[row + 1])
                columns, values = x.indices[entries], x.data[entries]
                for trait, towards_second_pole in by_trait.items():
                    push = values * towards_second_pole[columns] * (1 if is_high[author, trait] else -1)
                    strongest = np.argsort(-push)[:WORDS_SHOWN]
                    found[author, trait] = [names[columns[entry]] for entry in strongest if push[entry] > 0]
    return found
