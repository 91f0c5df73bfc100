"""What a fold's training labels alone predict for its test authors."""

import numpy as np

from mbtibench.core.corpus import Corpus
from mbtibench.core.traits import TYPE_LETTERS, type_indices
from mbtibench.evaluation.splits import Split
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


def commonest_type(corpus: Corpus, split: Split, kept: np.ndarray) -> Predictions:
    """The commonest type, which need not consist of the commonest letters."""
    baseline, types = Predictions.empty(corpus.labels), type_indices(corpus.labels)
    for fold in split.folds_for(types, np.ones(len(corpus), bool)):
        counts = np.bincount(types[fold.fitted], minlength=len(TYPE_LETTERS))
        baseline.decisions[fold.test] = TYPE_LETTERS[counts.argmax()]
    baseline.decisions[~kept] = -1
    return baseline
