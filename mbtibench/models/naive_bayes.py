"""Multinomial naive Bayes: one bag of words per class."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar, Literal, Self

import numpy as np
from scipy import sparse

from mbtibench.backend.arrays import Array, array_module, to_device, to_host
from mbtibench.core.errors import UserError
from mbtibench.core.settings import Positive
from mbtibench.evaluation.balance import Folds
from mbtibench.evaluation.thresholds import one_hot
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
        bags = _bags(to_device(x, context.placement), indicators)
        if self.smoothing != "lidstone" and (bags % 1).any():
            raise UserError(f"model.smoothing={self.smoothing} needs whole counts; set features.weighting=counts")
        known = bags[:, 0].any(axis=1)  # words that no training row has say nothing
        self.weights_ = np.zeros(bags.shape)  # in double precision: a long text sums thousands of them
        for target, label in np.ndindex(bags.shape[1:]):
            r, positions, spectrum = _spectrum(bags[known, target, label])
            numerators, denominator = self._estimate(r, spectrum[None, :], known.sum(keepdims=True))
            self.weights_[known, target, label] = np.log(numerators[0] / denominator[0])[positions]
        self.bias_ = _log_prior(indicators.sum(axis=0))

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
        return held_out_scores(candidates, x, y, folds, context.classes).argmax(axis=3)


def held_out_scores(
    candidates: Sequence[NaiveBayes], x: sparse.csr_matrix, y: np.ndarray, folds: Folds, classes: int
) -> np.ndarray:
    """(candidates, authors, targets, classes): log scores, exactly as if each author's fold had been fitted anew.

    A fold subtracts the counts of its unfitted rows from their classes' bags, and drops the words that only they use.
    """
    x = sparse.csr_matrix((x.data.astype(np.int64), x.indices, x.indptr), x.shape)
    indicators = one_hot(y, classes)
    bags, unfitted = _bags(x, indicators).astype(np.int64), folds.unfitted()[folds.held_out_by].astype(np.int64)
    totals, authors = bags[:, 0].sum(axis=1), _row_of_each_entry(x)
    class_sizes = indicators.sum(axis=0) - (unfitted @ indicators.reshape(len(y), -1)).reshape(indicators.shape)
    scores = np.tile(_log_prior(class_sizes), (len(candidates), 1, 1, 1))

    removed = unfitted @ x
    lost_words = _row_of_each_entry(removed)[removed.data == totals.take(removed.indices)]
    vocabulary = np.count_nonzero(totals) - np.bincount(lost_words, minlength=len(y))
    known_counts = totals.take(x.indices) - _at_entries_of(x, removed)  # of each author's words, in their fold
    scored = (x.data * (known_counts > 0)).astype(np.float64)
    lengths = np.bincount(authors, scored, minlength=len(y))

    for target, label in np.ndindex(bags.shape[1:]):
        bag, members = np.ascontiguousarray(bags[:, target, label]), np.flatnonzero(y[:, target] == label)
        removed = unfitted[:, members] @ x[members]
        before = bag.take(removed.indices)
        after = before - removed.data
        words_with = np.bincount(bag)
        occurs = words_with > 0
        occurs[after] = occurs[0] = True
        r, changed = np.flatnonzero(occurs).astype(np.float64), _row_of_each_entry(removed)
        moved = _histograms(changed, after, occurs, len(y)) - _histograms(changed, before, occurs, len(y))
        spectrum = (words_with[occurs] + moved) * (r > 0).astype(np.float64)
        own_words = _histograms(authors, bag.take(x.indices) - _at_entries_of(x, removed), occurs, len(y), scored)
        for index, candidate in enumerate(candidates):
            numerators, denominators = candidate._estimate(r, spectrum, vocabulary)
            scores[index, :, target, label] += np.vecdot(own_words, np.log(numerators)) - lengths * np.log(denominators)
    return scores


def _row_of_each_entry(matrix: sparse.csr_matrix) -> np.ndarray:
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def _at_entries_of(x: sparse.csr_matrix, values: sparse.csr_matrix) -> np.ndarray:
    """What `values` holds in each cell that x stores. Its rows are spread out a few at a time, to stay in cache."""
    step = max(1, CELLS_AT_ONCE // x.shape[1])
    row_starts = np.arange(x.shape[0]) % step * x.shape[1]
    wanted, filled = (np.repeat(row_starts, np.diff(matrix.indptr)) + matrix.indices for matrix in (x, values))
    spread, found = np.zeros(step * x.shape[1], values.dtype), np.empty(x.nnz, values.dtype)
    for first, end in pairwise([*range(0, x.shape[0], step), x.shape[0]]):
        given, asked = slice(values.indptr[first], values.indptr[end]), slice(x.indptr[first], x.indptr[end])
        spread[filled[given]] = values.data[given]
        found[asked] = spread.take(wanted[asked])
        spread[filled[given]] = 0
    return found


def _histograms(
    rows: np.ndarray, counts: np.ndarray, occurs: np.ndarray, authors: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """(authors, counts that occur): how many of a row's entries have each count."""
    position, width = np.cumsum(occurs) - 1, np.count_nonzero(occurs)
    return np.bincount(rows * width + position.take(counts), weights, authors * width).reshape(authors, width)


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
