"""Fills a result with the scores of its predictions, each beside its baseline."""

import numpy as np

from mbtibench.core.corpus import Corpus
from mbtibench.core.result import Predictions, RunResult
from mbtibench.core.traits import TYPE_LETTERS, type_indices
from mbtibench.evaluation import metrics, statistics
from mbtibench.evaluation.splits import split_digest
from mbtibench.experiment.folds import Split


def describe_data(corpus: Corpus, split: Split) -> dict[str, object]:
    counts = corpus.labels.sum(axis=0).tolist()
    described = {
        "name": corpus.name,
        "authors": len(corpus),
        "sha256": corpus.file_sha256 or corpus.content_sha256,
        "content_sha256": corpus.content_sha256,
        "split_sha256": split_digest(split.folds),
        "synthetic": corpus.synthetic,
        "traits": {trait.name: list(trait.poles) for trait in corpus.traits},
        "pole_counts": {t.name: [len(corpus) - count, count] for t, count in zip(corpus.traits, counts, strict=True)},
        "duplicates": len(corpus) - len(np.unique(split.groups)),
    }
    if corpus.has_types:
        described["type_counts"] = np.bincount(type_indices(corpus.labels), minlength=len(TYPE_LETTERS)).tolist()
    return described


def majority_baseline(corpus: Corpus, split: Split, kept: np.ndarray, by_type: bool = False) -> Predictions:
    """What the training rows' class shares alone predict for the (authors, traits) that are kept.

    Under leave-one-out the shares are everyone's: without the held-out author they would lean against that author.
    """
    baseline = Predictions.empty(corpus.labels)
    for number, fold in enumerate(split.folds):
        train = np.arange(len(corpus)) if split.is_leave_one_out else fold.train
        shares = _mean(corpus.labels[train], kept[train])
        baseline.probabilities[fold.test], baseline.folds[fold.test] = shares, number
        commonest = TYPE_LETTERS[np.bincount(type_indices(corpus.labels[train])).argmax()] if by_type else shares > 0.5
        baseline.decisions[fold.test] = commonest
    baseline.decisions[~kept], baseline.probabilities[~kept] = -1, np.nan
    return baseline


def score(result: RunResult, predictions: Predictions, corpus: Corpus, split: Split, kept: np.ndarray) -> None:
    found = metrics.outcomes(corpus.traits, corpus.labels, predictions.decisions)
    result.predictions = predictions
    result.confusion = {target: outcome.confusion.tolist() for target, outcome in found.items()}
    result.one_class = [target for target, outcome in found.items() if len(np.unique(outcome.predicted)) == 1]
    result.notes = list(corpus.notes)
    for trait in corpus.traits:
        if len(np.unique(truth := found[trait.name].truth)) == 1:
            result.notes.append(f"all {len(truth)} test authors have one pole of {trait.name}; its scores say little")
    result.metrics |= _scores(predictions, corpus, split)
    for name, samples in statistics.bootstrap([[found]])[0].items():
        result.metrics[f"{name}_low"], result.metrics[f"{name}_high"] = statistics.interval(samples)

    baseline = _scores(majority_baseline(corpus, split, kept), corpus, split)
    if "type" in found:  # the commonest type, which need not consist of the commonest letters
        by_type = _scores(majority_baseline(corpus, split, kept, by_type=True), corpus, split)
        baseline |= {name: value for name, value in by_type.items() if name.startswith("type/")}
    if corpus.soft_labels is not None:
        means = np.full(kept.shape, np.nan)
        for fold in split.folds:
            means[fold.test] = _mean(corpus.soft_labels[fold.train], kept[fold.train])
        means[~kept] = np.nan
        baseline |= metrics.probability_scores(corpus.traits, corpus.soft_labels, means, metrics.SOFT_SCORES)
    result.metrics |= {f"baseline/{name}": value for name, value in baseline.items()}


def _scores(predictions: Predictions, corpus: Corpus, split: Split) -> dict[str, float]:
    traits, chances, table = corpus.traits, predictions.probabilities, dict(metrics.PROBABILITY_SCORES)
    if split.is_leave_one_out:
        del table["auc"]  # pooled over such folds, it is biased against a model that knows only the class shares
    scores = metrics.decision_scores(traits, metrics.outcomes(traits, corpus.labels, predictions.decisions))
    scores |= metrics.probability_scores(traits, corpus.labels, chances, table)
    if corpus.soft_labels is not None:
        scores |= metrics.probability_scores(traits, corpus.soft_labels, chances, metrics.SOFT_SCORES)
    return scores


def _mean(values: np.ndarray, kept: np.ndarray) -> np.ndarray:
    return (values * kept).sum(axis=0) / np.maximum(kept.sum(axis=0), 1)
