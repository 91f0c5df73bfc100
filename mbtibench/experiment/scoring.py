"""Fills a result with the scores of its predictions, each beside its baseline."""

from dataclasses import replace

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
        "unit": corpus.unit,
        "sha256": corpus.file_sha256 or corpus.content_sha256,
        "content_sha256": corpus.content_sha256,
        "split_sha256": split_digest(split.folds),
        "synthetic": corpus.synthetic,
        "traits": {trait.name: list(trait.poles) for trait in corpus.traits},
        "pole_counts": {t.name: [len(corpus) - count, count] for t, count in zip(corpus.traits, counts, strict=True)},
        "duplicates": len(corpus) - len(np.unique(split.people)),
        "duplicates_apart": len(np.unique(split.groups)) > len(np.unique(split.people)),
    }
    if corpus.has_types:
        described["type_counts"] = np.bincount(type_indices(corpus.labels), minlength=len(TYPE_LETTERS)).tolist()
    return described


def majority_baseline(corpus: Corpus, split: Split, kept: np.ndarray) -> Predictions:
    """What the fitted rows' class shares alone predict for the (authors, traits) that are kept."""
    baseline = Predictions.empty(corpus.labels)
    for trait, labels in enumerate(corpus.labels.T):
        for fold in split.folds_for(labels, kept[:, trait]):
            share = _mean(labels[fold.fitted])
            baseline.probabilities[fold.test, trait], baseline.decisions[fold.test, trait] = share, share > 0.5
    return baseline


def commonest_type_baseline(corpus: Corpus, split: Split, kept: np.ndarray) -> Predictions:
    """The commonest type need not consist of the commonest letters."""
    baseline, types = Predictions.empty(corpus.labels), type_indices(corpus.labels)
    for fold in split.folds_for(types, np.ones(len(corpus), bool)):
        baseline.decisions[fold.test] = TYPE_LETTERS[np.bincount(types[fold.fitted], minlength=1).argmax()]
    baseline.decisions[~kept] = -1
    return baseline


def mean_soft_labels(corpus: Corpus, split: Split, kept: np.ndarray) -> np.ndarray:
    """(authors, traits): the baseline for soft labels."""
    assert corpus.soft_labels is not None
    means = np.full(kept.shape, np.nan)
    for trait, soft_labels in enumerate(corpus.soft_labels.T):
        for fold in split.folds_for(corpus.labels[:, trait], kept[:, trait]):
            means[fold.test, trait] = _mean(soft_labels[fold.fitted])
    return means


def score(result: RunResult, predictions: Predictions, corpus: Corpus, split: Split, kept: np.ndarray) -> None:
    found = metrics.outcomes(corpus.traits, corpus.labels, predictions.decisions)
    result.predictions = replace(predictions, people=split.people)
    result.confusion = {target: outcome.confusion.tolist() for target, outcome in found.items()}
    result.one_class = [target for target, outcome in found.items() if len(np.unique(outcome.predicted)) == 1]
    result.notes = list(corpus.notes)
    for trait in corpus.traits:
        if len(np.unique(truth := found[trait.name].truth)) == 1:
            result.notes.append(
                f"all {len(truth)} test {corpus.unit} have one pole of {trait.name}; its scores say little"
            )
    result.metrics |= _scores(predictions, corpus)
    for name, samples in statistics.bootstrap([[found]], people=split.people)[0].items():
        result.metrics[f"{name}_low"], result.metrics[f"{name}_high"] = statistics.interval(samples)

    baseline = _scores(majority_baseline(corpus, split, kept), corpus)
    if "type" in found:
        by_type = _scores(commonest_type_baseline(corpus, split, kept), corpus)
        baseline |= {name: value for name, value in by_type.items() if name.startswith("type/")}
    if corpus.soft_labels is not None:
        means = mean_soft_labels(corpus, split, kept)
        baseline |= metrics.probability_scores(corpus.traits, corpus.soft_labels, means, metrics.SOFT_SCORES)
    result.metrics |= {f"baseline/{name}": value for name, value in baseline.items()}


def _scores(predictions: Predictions, corpus: Corpus) -> dict[str, float]:
    traits, chances = corpus.traits, predictions.probabilities
    scores = metrics.decision_scores(traits, metrics.outcomes(traits, corpus.labels, predictions.decisions))
    scores |= metrics.probability_scores(traits, corpus.labels, chances, metrics.PROBABILITY_SCORES)
    if corpus.soft_labels is not None:
        scores |= metrics.probability_scores(traits, corpus.soft_labels, chances, metrics.SOFT_SCORES)
    return scores


def _mean(values: np.ndarray) -> float:
    return float(values.sum() / max(len(values), 1))
