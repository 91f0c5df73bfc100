"""Applies a run's models to authors."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mbtibench import store
from mbtibench.backend.devices import HOST
from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import UserError
from mbtibench.core.result import RunResult
from mbtibench.core.tokens import Tokens
from mbtibench.core.traits import AXES, TYPE_LETTERS, TYPES
from mbtibench.data.layout import from_texts
from mbtibench.features.bag import Bag
from mbtibench.pipeline.fitted import Part, Predictor, by_trait, predict_heads
from mbtibench.text.tokenize import tokenize

WORDS_SHOWN = 5


def predict(
    run: RunResult | str | Path, authors: Corpus | Sequence[Any], *, trust_code: bool = False
) -> list[dict[str, Any]]:
    """For each author: the pole and probability on each trait, the type, and the words that weighed most.

    An author whom the run held out gets the model of that fold. Anyone else gets the mean of the folds' models.
    """
    run = run if isinstance(run, RunResult) else store.load(Path(run))
    predictor = run.predictor or _load(run, trust_code)
    corpus = authors if isinstance(authors, Corpus) else from_texts(authors)
    tokens = tokenize(corpus, predictor.text, cached=False, version=predictor.mask_version)
    predictor = predictor.reading(tokens)
    has_words = np.diff(tokens.word_counts.indptr) > 0
    if not has_words.any():
        raise UserError("there is nothing to predict from: no words are left after the run's text steps")

    assert run.predictions is not None
    ids = {digest: author for author, digest in enumerate(predictor.author_digests.tolist())}
    known = np.array([ids.get(digest, -1) for digest in corpus.author_digests.tolist()])
    held_out_by = np.where(known >= 0, run.predictions.folds[known], -1)
    has_fold_models = len(predictor.folds) > run.predictions.folds.max()
    uses = [(held_out_by < 0) | (held_out_by == fold) | (not has_fold_models) for fold in range(len(predictor.folds))]
    shares = np.array(uses) / np.sum(uses, axis=0)  # (folds, authors)

    shape = (len(corpus), 1, len(TYPES)) if run.task_name == "types" else (len(corpus), len(run.traits), 2)
    probabilities, weights = np.zeros(shape), np.zeros(shape)
    for parts, share in zip(predictor.folds, shares, strict=True):
        if len(rows := np.flatnonzero(share)):
            for total, values in zip((probabilities, weights), predict_heads(parts, tokens, rows), strict=True):
                total[rows] += share[rows, None, None] * values
    second_pole, decisions = by_trait(probabilities, (probabilities * weights).argmax(axis=2))
    if not has_fold_models:  # leave-one-out keeps one model, which has seen these authors: use what it stored
        stored = (held_out_by >= 0)[:, None] & (run.predictions.decisions[known] >= 0)
        second_pole = np.where(stored, run.predictions.probabilities[known], second_pole)
        decisions = np.where(stored, run.predictions.decisions[known], decisions)

    words = _weighty_words(predictor, shares, tokens, decisions)
    answers, is_blank = [], _blank_rows(predictor, tokens)
    for author in range(len(corpus)):
        traits = {}
        for index, trait in enumerate(run.traits):
            label, chance = decisions[author, index], float(second_pole[author, index])
            traits[trait.name] = {
                "pole": trait.poles[label],
                "probabilities": {trait.poles[0]: 1 - chance, trait.poles[1]: chance},
                "words": words.get((author, index), []),
            }
        seen = "new" if known[author] < 0 else "held out" if held_out_by[author] >= 0 else "used in training"
        code = "".join(str(answer["pole"]) for answer in traits.values()) if run.traits == AXES else None
        seen = "no words" if not has_words[author] else "no known words" if is_blank[author] else seen
        answers.append({"id": author, "type": code, "author": seen, "traits": traits})
    for answer, name in zip(answers, corpus.author_names or (), strict=False):
        answer["name"] = name
    return answers


def _load(run: RunResult, trust_code: bool) -> Predictor:
    if run.folder is None or not (run.folder / store.MODEL).is_dir():
        why = f"it failed: {run.error}" if run.error else "its predictions were made elsewhere, or it was deleted"
        raise UserError(f"{run.folder} holds no model; {why}")
    return Predictor.load(run.folder / store.MODEL, trust_code)


def _blank_rows(predictor: Predictor, tokens: Tokens) -> np.ndarray:
    """Authors of whose words no model knows any, so that their answer says nothing about them."""
    blank = np.ones(len(tokens), bool)
    for features in (part.features for parts in predictor.folds for part in parts):
        if not isinstance(features, Bag):
            return np.zeros(len(tokens), bool)
        if len(rows := np.flatnonzero(blank)):
            blank[rows] = np.diff(features.transform(tokens, rows, HOST).indptr) == 0
    return blank


def _weighty_words(
    predictor: Predictor, shares: np.ndarray, tokens: Tokens, decisions: np.ndarray
) -> dict[tuple[int, int], list[str]]:
    """By author and trait, the words that pushed hardest towards the chosen pole, in the author's first model."""
    found = {}
    for fold, parts in enumerate(predictor.folds):
        rows = np.flatnonzero(shares.argmax(axis=0) == fold)
        for part in parts if len(rows) else ():
            if not (pulls := _pulls(part)) or not (names := part.features.names()):
                continue
            x = part.features.transform(tokens, rows, HOST)[:, : len(names)]
            for row, author in enumerate(rows.tolist()):
                columns, values = (array[x.indptr[row] : x.indptr[row + 1]] for array in (x.indices, x.data))
                for trait, pull in pulls.items():
                    push = values * pull[columns] * (1 if decisions[author, trait] else -1)
                    found[author, trait] = [names[columns[i]] for i in np.argsort(-push)[:WORDS_SHOWN] if push[i] > 0]
    return found


def _pulls(part: Part) -> dict[int, np.ndarray]:
    """By trait, each feature's weight towards the second pole."""
    weights = part.model.word_weights()
    if weights is None:
        return {}
    if weights.shape[2] == 2:
        return dict(zip(part.heads, (weights[:, :, 1] - weights[:, :, 0]).T, strict=True))
    return dict(enumerate((weights[:, 0] @ (2 * TYPE_LETTERS - 1)).T))
