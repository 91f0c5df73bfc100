"""Multinomial naive Bayes: one bag of words per class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np

from mbtibench.backend.arrays import Array, array_module, to_device, to_host
from mbtibench.core.errors import UserError
from mbtibench.core.settings import Positive
from mbtibench.evaluation.thresholds import one_hot
from mbtibench.models import smoothing
from mbtibench.models.base import Context, InnerFolds
from mbtibench.models.linear import LinearModel


@dataclass
class NaiveBayes(LinearModel):
    smoothing: Literal["lidstone", "good_turing", "witten_bell"]
    alpha: Positive

    closed_form_leave_one_out: ClassVar[bool] = True

    def fit(self, x: Array, y: np.ndarray, context: Context) -> None:
        targets = one_hot(y, context.classes)
        bags = _bags(to_device(x, context.placement), targets)
        if self.smoothing != "lidstone" and (bags % 1).any():
            raise UserError(f"model.smoothing={self.smoothing} needs whole counts; set features.weighting=counts")
        known = bags[:, 0].any(axis=1)  # words that no training row has say nothing
        self.weights_ = np.zeros(bags.shape)  # in double precision: a long text sums thousands of them
        for head, label in np.ndindex(bags.shape[1:]):
            r, positions, spectrum = _spectrum(bags[known, head, label])
            numerators, denominator = self._estimate(r, spectrum[None, :], known.sum(keepdims=True))
            self.weights_[known, head, label] = np.log(numerators[0] / denominator[0])[positions]
        self.bias_ = _log_prior(targets.sum(axis=0))

    def _estimate(self, r: np.ndarray, spectrum: np.ndarray, vocabulary: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.smoothing == "lidstone":
            return smoothing.lidstone(r, spectrum, vocabulary, self.alpha)
        return getattr(smoothing, self.smoothing)(r, spectrum, vocabulary)

    @classmethod
    def search_shortcut(
        cls, candidates: Sequence[Self], x: Any, y: np.ndarray, folds: InnerFolds, context: Context
    ) -> np.ndarray | None:
        x = to_host(x)
        if len(folds) < len(y) / 2 or (x.data % 1).any():
            return None
        decisions = leave_one_out_scores(candidates, x, y, context.classes).argmax(axis=3)
        for fitting, held_out in folds:
            for index, candidate in enumerate(candidates if len(held_out) > 1 else ()):  # duplicates leave together
                candidate.fit(x[fitting], y[fitting], context)
                decisions[index, held_out] = candidate.decide(candidate.predict_proba(x[held_out]))
        return decisions


def leave_one_out_scores(candidates: Sequence[NaiveBayes], x: Array, y: np.ndarray, classes: int) -> np.ndarray:
    """(candidates, authors, heads, classes): log scores, exactly as if each author had been left out and all refitted.

    Leaving an author out subtracts their counts from one bag, and drops the words that only they use.
    """
    targets = one_hot(y, classes)
    bags = _bags(x, targets).astype(np.int64)
    authors, words, counts = np.repeat(np.arange(len(y)), np.diff(x.indptr)), x.indices, x.data.astype(np.int64)
    totals = bags[:, 0].sum(axis=1)
    shared = totals[words] > counts
    vocabulary = np.count_nonzero(totals) - np.bincount(authors[~shared], minlength=len(y))
    scored = (counts * shared).astype(np.float64)
    lengths = np.bincount(authors, scored, minlength=len(y))

    scores = np.tile(_log_prior(targets.sum(axis=0) - targets), (len(candidates), 1, 1, 1))
    for head, label in np.ndindex(bags.shape[1:]):
        bag = np.ascontiguousarray(bags[:, head, label])
        before = bag.take(words)
        after = before - counts * (y[:, head] == label).take(authors)
        words_with = np.bincount(bag)
        occurs = words_with > 0
        occurs[after] = occurs[0] = True
        r, position = np.flatnonzero(occurs).astype(np.float64), np.cumsum(occurs) - 1
        cells_before, cells_after = (authors * len(r) + position.take(values) for values in (before, after))
        moved_in, moved_out, histogram = (
            np.bincount(cells, weights, minlength=len(y) * len(r)).reshape(len(y), -1)
            for cells, weights in ((cells_after, None), (cells_before, None), (cells_after, scored))
        )
        spectrum = (words_with[occurs] + moved_in - moved_out) * (r > 0).astype(np.float64)
        for index, candidate in enumerate(candidates):
            numerators, denominators = candidate._estimate(r, spectrum, vocabulary)
            evidence = np.vecdot(histogram, np.log(numerators)) - lengths * np.log(denominators)
            scores[index, :, head, label] += evidence
    return scores


def _bags(x: Array, targets: np.ndarray) -> np.ndarray:
    """(words, heads, classes)"""
    flat = array_module(x).asarray(targets.reshape(len(targets), -1), dtype=np.float64)
    return to_host(x.T @ flat).reshape(-1, *targets.shape[1:])


def _spectrum(bag: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct counts from 0, each word's position among them, and how many words have each positive one."""
    r, words_with = np.unique(np.append(bag, 0), return_counts=True)
    return r, np.searchsorted(r, bag), words_with * (r > 0).astype(np.float64)


def _log_prior(class_sizes: np.ndarray) -> np.ndarray:
    return np.where(class_sizes > 0, np.log(np.maximum(class_sizes, 1).astype(np.float64)), -1e30)
