"""Gives small folds the same class counts to train on.

A fold trains on fewer people of exactly the classes that it tests. Priors, class weights, thresholds and an SVM's bias
all follow those counts, so pooled over the folds, noise would score far from chance. To even them out, a fold leaves
out some randomly drawn training people as well: they *rest*.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

SMALL_FOLD = 25  # people tested. In larger folds, the counts differ too little to move a score


@dataclass(frozen=True, eq=False)
class Folds(Sequence[tuple[np.ndarray, np.ndarray]]):
    """Each item is a fold's fitting rows and its held-out rows."""

    held_out_by: np.ndarray  # (rows,): a fold's number, or -1
    resting: sparse.csr_matrix  # (folds, rows)

    @classmethod
    def plain(cls, held_out_by: np.ndarray, count: int) -> "Folds":
        return cls(held_out_by, sparse.csr_matrix((count, len(held_out_by)), dtype=np.float32))

    def __len__(self) -> int:
        return self.resting.shape[0]

    def __getitem__(self, fold: int) -> tuple[np.ndarray, np.ndarray]:  # type: ignore[override]
        is_held_out = self.held_out_by == fold
        is_fitted = ~is_held_out
        is_fitted[self.resting_in(fold)] = False
        return np.flatnonzero(is_fitted), np.flatnonzero(is_held_out)

    def resting_in(self, fold: int) -> np.ndarray:
        return self.resting.indices[self.resting.indptr[fold] : self.resting.indptr[fold + 1]]

    def unfitted(self) -> sparse.csr_matrix:
        """(folds, rows): who is held out or rests."""
        rows = np.flatnonzero(self.held_out_by >= 0)
        return self.resting + _ones_at(self.held_out_by[rows], rows, self.resting.shape)


def are_small(groups: np.ndarray, folds: int) -> bool:
    """Whether so many folds would test too few of these people each."""
    return folds > 1 and len(np.unique(groups)) < SMALL_FOLD * folds


def with_equal_counts(folds: Folds, labels: np.ndarray, groups: np.ndarray, seed: int) -> Folds:
    """Every fold goes without as many people of each class as the fold that tests the most of them."""
    _, first_rows, person_of_row = np.unique(groups, return_index=True, return_inverse=True)
    classes, tested_by = labels[first_rows], folds.held_out_by[first_rows]
    random, numbers = np.random.default_rng(seed), np.arange(len(folds))[:, None]
    resting_folds, resting_people = [], []
    for label in np.unique(classes):
        members = random.permutation(np.flatnonzero(classes == label))
        tested = np.bincount(tested_by[members], minlength=len(folds))[:, None]
        # Of this many neighbours in the shuffled class, enough are always outside the fold.
        places = random.integers(len(members), size=tested.shape) + np.arange(tested.max())
        drawn = members[places % len(members)]  # (folds, the most tested)
        is_training = tested_by[drawn] != numbers
        rests = is_training & (is_training.cumsum(axis=1) <= tested.max() - tested)
        resting_folds.append(np.nonzero(rests)[0])
        resting_people.append(drawn[rests])
    by_person = _ones_at(np.concatenate(resting_folds), np.concatenate(resting_people), (len(folds), len(first_rows)))
    return Folds(folds.held_out_by, by_person[:, person_of_row])


def _ones_at(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_matrix:
    return sparse.csr_matrix((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)
