"""Multinomial naive Bayes: one bag of words per class."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar, Literal, Self

import numpy as np
from scipy import sparse

from mbtibench.backend.arrays import Array, array_module, to_device, to_host
from mbtibench.backend.products import column_moments
from mbtibench.core.errors import UserError
from mbtibench.core.settings import Positive
from mbtibench.evaluation.balance import Folds
from mbtibench.evaluation.thresholds import one_hot, softmax
from mbtibench.models import smoothing
from mbtibench.models.base import Context
from mbtibench.models.linear import LinearModel

CELLS_AT_ONCE = 2**17


@dataclass
class NaiveBayes(LinearModel):
    """Its log probabilities are the weights of a linear model."""

    smoothing: Literal["lidstone", "good_turing", "witten_bell"]
    alpha: Positive

    closed_form_leave_one_out: ClassVar[bool] = True

    def fit(self, x: Array, y: np.ndarray, context: Context) -> None:
        indicators = one_hot(y, context.classes)
        x = to_device(x, context.placement)
        bags = _bags(x, indicators)
        if self.smoothing != "lidstone" and (bags % 1).any():
            raise UserError(f"model.smoothing={self.smoothing} needs whole counts; set features.weighting=counts")
        if (x.data < 0).any():
            self._fit_gaussian(x, bags, indicators.sum(axis=0))
            return
        known = bags[:, 0].any(axis=1)  # words that no training row has say nothing
        self.weights_ = np.zeros(bags.shape)  # in double precision: a long text sums thousands of them
        for target, label in np.ndindex(bags.shape[1:]):
            r, positions, spectrum = _spectrum(bags[known, target, label])
            numerators, denominator = self._estimate(r, spectrum[None, :], known.sum(keepdims=True))
            self.weights_[known, target, label] = np.log(numerators[0] / denominator[0])[positions]
        self.bias_ = _log_prior(indicators.sum(axis=0))

    def _fit_gaussian(self, x: Array, sums: np.ndarray, class_sizes: np.ndarray) -> None:
        """Negative features are no counts. Each is normal in every class, with one variance for all classes."""
        means, variances = (to_host(moment)[:, None, None] for moment in column_moments(x))
        offsets = (sums - class_sizes * means) / (class_sizes + self.alpha)  # of each class's mean, shrunk by alpha
        self.weights_ = offsets / (variances + 1e-9)
        self.bias_ = _log_prior(class_sizes) - (self.weights_ * (means + offsets / 2)).sum(axis=0)

    def unused_settings(self) -> dict[str, str]:
        return {} if self.smoothing == "lidstone" else {"alpha": "unless model.smoothing=lidstone"}

    def _estimate(self, r: np.ndarray, spectrum: np.ndarray, vocabulary: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.smoothing == "lidstone":
            return smoothing.lidstone(r, spectrum, vocabulary, self.alpha)
        return getattr(smoothing, self.smoothing)(r, spectrum, vocabulary)

    @classmethod
    def search_shortcut(
        cls, candidates: Sequence[Self], x: Any, y: np.ndarray, folds: Folds, context: Context
    ) -> np.ndarray | None:
        x = to_host(x)
        if len(folds) < len(y) / 2 or (x.data % 1).any():
            return None
        return softmax(held_out_scores(candidates, x, y, folds, context.classes))


def held_out_scores(
    candidates: Sequence[NaiveBayes], x: sparse.csr_matrix, y: np.ndarray, folds: Folds, classes: int
) -> np.ndarray:
    """(candidates, authors, targets, classes): log scores, exactly as if each author's fold had been fitted anew.

    A fold subtracts the counts of its unfitted rows from their classes' bags, and drops the words that only they use.
    """
    indicators, authors = one_hot(y, classes), _row_of_each_entry(x)
    bags, unfitted = _bags(x, indicators).astype(np.int32), folds.unfitted()[folds.held_out_by].astype(np.int32)
    x = sparse.csr_matrix((x.data.astype(np.int32), x.indices, x.indptr), x.shape)
    class_sizes = indicators.sum(axis=0) - (unfitted @ indicators.reshape(len(y), -1)).reshape(indicators.shape)
    scores = np.tile(_log_prior(class_sizes), (len(candidates), 1, 1, 1))
    vocabulary = _vocabulary_sizes(x, unfitted)

    for target, labels in enumerate(y.T):
        bag_of = np.ascontiguousarray(bags[:, target].T)
        removed_from = [unfitted[:, labels == label] @ x[labels == label] for label in range(classes)]
        # For each class: how often its bag has each of an author's words, in that author's fold.
        left_in = bag_of.take(x.indices, axis=1) - _at_entries_of(x, removed_from)
        known_words = np.where(left_in.any(axis=0), x.data, 0.0)
        lengths = np.bincount(authors, known_words, minlength=len(y))
        for label, (bag, removed, left) in enumerate(zip(bag_of, removed_from, left_in, strict=True)):
            occurs, spectrum = _spectra(bag, removed)
            r, own_words = np.flatnonzero(occurs).astype(np.float64), _histograms(x, left, occurs, known_words)
            for index, candidate in enumerate(candidates):
                numerators, denominators = candidate._estimate(r, spectrum, vocabulary)
                evidence = np.vecdot(own_words, np.log(numerators)) - lengths * np.log(denominators)
                scores[index, :, target, label] += evidence
    return scores


def _vocabulary_sizes(x: sparse.csr_matrix, unfitted: sparse.csr_matrix) -> np.ndarray:
    """How many words the fitted rows of each author's fold have. A fold can lose only words that few rows have."""
    users = np.bincount(x.indices, minlength=x.shape[1])
    is_rare = users <= np.diff(unfitted.indptr).max()
    unfitted_users = unfitted @ x[:, is_rare].sign()
    is_lost = unfitted_users.data == users[is_rare].take(unfitted_users.indices)
    return np.count_nonzero(users) - np.bincount(_row_of_each_entry(unfitted_users)[is_lost], minlength=x.shape[0])


def _spectra(bag: np.ndarray, removed: sparse.csr_matrix) -> tuple[np.ndarray, np.ndarray]:
    """Which counts occur, and how many words have each positive one once each row of `removed` has left the bag."""
    before = bag.take(removed.indices)
    after = before - removed.data
    words_with = np.bincount(bag)
    occurs = words_with > 0
    occurs[after] = occurs[0] = True
    spectra = words_with[occurs] + _histograms(removed, after, occurs) - _histograms(removed, before, occurs)
    spectra[:, 0] = 0
    return occurs, spectra.astype(np.float64)


def _row_of_each_entry(matrix: sparse.csr_matrix) -> np.ndarray:
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def _at_entries_of(x: sparse.csr_matrix, matrices: list[sparse.csr_matrix]) -> np.ndarray:
    """What each matrix holds in the cells that x stores. Rows are spread out a few at a time, to stay in cache."""
    step = max(1, CELLS_AT_ONCE // x.shape[1])
    row_starts = np.arange(x.shape[0]) % step * x.shape[1]
    wanted = np.repeat(row_starts, np.diff(x.indptr)) + x.indices
    spread, found = np.zeros(step * x.shape[1], np.int32), np.empty((len(matrices), x.nnz), np.int32)
    for matrix, values in zip(matrices, found, strict=True):
        filled = np.repeat(row_starts, np.diff(matrix.indptr)) + matrix.indices
        for first, end in pairwise([*range(0, x.shape[0], step), x.shape[0]]):
            given, asked = slice(matrix.indptr[first], matrix.indptr[end]), slice(x.indptr[first], x.indptr[end])
            spread[filled[given]] = matrix.data[given]
            values[asked] = spread.take(wanted[asked])
            spread[filled[given]] = 0
    return found


def _histograms(
    matrix: sparse.csr_matrix, counts: np.ndarray, occurs: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """(rows, counts that occur): how many of a row's entries have each count. `counts` has one for each entry."""
    position, shape = np.cumsum(occurs, dtype=np.int32) - 1, (matrix.shape[0], np.count_nonzero(occurs))
    weights = np.ones(len(counts), np.int32) if weights is None else weights
    return sparse.csr_matrix((weights, position.take(counts), matrix.indptr), shape).toarray()  # it adds repeats up


def _bags(x: Array, indicators: np.ndarray) -> np.ndarray:
    """(words, targets, classes)"""
    flat = array_module(x).asarray(indicators.reshape(len(indicators), -1), dtype=np.float64)
    return to_host(x.T @ flat).reshape(-1, *indicators.shape[1:])


def _spectrum(bag: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct counts from 0, each word's position among them, and how many words have each positive one."""
    r, words_with = np.unique(np.append(bag, 0), return_counts=True)
    return r, np.searchsorted(r, bag), words_with * (r > 0).astype(np.float64)


def _log_prior(class_sizes: np.ndarray) -> np.ndarray:
    return np.where(class_sizes > 0, np.log(np.maximum(class_sizes, 1).astype(np.float64)), -1e30)
