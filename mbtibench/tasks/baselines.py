"""What a fold's training labels alone predict for its test authors."""

import numpy as np

from mbtibench.core.corpus import Corpus
from mbtibench.core.traits import TYPE_LETTERS, type_indices
from mbtibench.evaluation.splits import Split
from mbtibench.evaluation.thresholds import one_hot
from mbtibench.tasks.base import Predictions


def training_means(values: np.ndarray, corpus: Corpus, split: Split, kept: np.ndarray) -> np.ndarray:
    """(authors, traits): the mean of `values` over the fitted rows of each author's fold; NaN where none tests them."""
    means = np.full(kept.shape, np.nan)
    for trait, labels in enumerate(corpus.labels.T):
        for fold in split.folds_for(labels, kept[:, trait]):
            means[fold.test, trait] = values[fold.fitted, trait].sum() / max(len(fold.fitted), 1)
    return means


def majority(corpus: Corpus, split: Split, kept: np.ndarray) -> Predictions:
    """The commoner pole of each trait, with its share as the probability."""
    baseline, shares = Predictions.empty(corpus.labels), training_means(corpus.labels, corpus, split, kept)
    baseline.probabilities[:] = shares
    baseline.decisions[:] = np.where(np.isnan(shares), -1, shares > 0.5)
    return baseline


def type_shares(corpus: Corpus, split: Split, kept: np.ndarray) -> np.ndarray:
    """(authors, 16): each type's share of the fitted rows of each author's fold; NaN where a type is not scored."""
    shares, types = np.full((len(corpus), len(TYPE_LETTERS)), np.nan), type_indices(corpus.labels)
    for fold in split.folds_for(types, corpus.has_every_label):
        counts = np.bincount(types[fold.fitted], minlength=len(TYPE_LETTERS)) + 1e-12  # there may be no rows
        shares[fold.test] = counts / counts.sum()
    shares[~kept.all(axis=1)] = np.nan
    return shares


def commonest_type(corpus: Corpus, shares: np.ndarray) -> Predictions:
    """The commonest type, which need not consist of the commonest letters."""
    baseline, is_scored = Predictions.empty(corpus.labels), ~np.isnan(shares[:, 0])
    baseline.decisions[is_scored] = TYPE_LETTERS[shares[is_scored].argmax(axis=1)]
    return baseline


def expected_confusion(truth: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Of answers that are drawn by these (authors, classes) shares. Authors with NaN are not scored."""
    is_scored = ~np.isnan(shares[:, 0])
    return one_hot(truth[is_scored], shares.shape[1]).T @ shares[is_scored]
