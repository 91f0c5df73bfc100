"""Who trains and who is tested. Splits depend on the labels, the duplicate groups and the protocol alone."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from mbtibench.core.errors import UserError
from mbtibench.evaluation.balance import Folds, are_small, with_equal_counts

NOBODY = np.zeros(0, dtype=np.int64)
MAX_LEAVE_ONE_OUT = 10_000


@dataclass(frozen=True, eq=False)
class Fold:
    """Authors' ids, each array sorted."""

    train: np.ndarray
    test: np.ndarray
    validation: np.ndarray = field(default_factory=lambda: NOBODY)
    resting: np.ndarray = field(default_factory=lambda: NOBODY)  # training rows that only the features see

    @cached_property
    def fitted(self) -> np.ndarray:
        """The rows that the model learns from."""
        return np.setdiff1d(self.train, self.resting, assume_unique=True) if len(self.resting) else self.train

    def within(self, kept: np.ndarray) -> "Fold":
        """The same fold, for the authors that a mask keeps."""
        return Fold(*(rows[kept[rows]] for rows in (self.train, self.test, self.validation, self.resting)))


@dataclass(frozen=True, eq=False)
class Split:
    """A job's folds."""

    folds: list[Fold]
    groups: np.ndarray  # (authors,): who stays together
    people: np.ndarray  # (authors,): the first author of each one's duplicates, whether or not they stay together
    seed: int
    train_share: float = 1.0  # of the groups: those that may train

    @property
    def is_leave_one_out(self) -> bool:
        return len(self.folds) > 1 and len(self.folds) >= len(np.unique(self.groups))

    @cached_property
    def held_out_by(self) -> np.ndarray:
        """(authors,): the fold that tests each, or -1."""
        numbers = np.full(len(self.groups), -1)
        for number, fold in enumerate(self.folds):
            numbers[fold.test] = number
        return numbers

    @cached_property
    def may_train(self) -> np.ndarray:
        """(authors,): a mask of `train_share` of the groups, which holds those of every smaller share."""
        distinct, member_of = np.unique(self.groups, return_inverse=True)
        places = np.random.default_rng([self.seed, 1]).permutation(len(distinct))  # apart from the folds' own draw
        return (places < self.train_share * len(distinct))[member_of]

    def has_small_folds(self, kept: np.ndarray) -> bool:
        """Whether the folds test so few of these authors that their class counts must be evened out."""
        return are_small(self.groups[kept], len(self.folds))

    def folds_for(self, labels: np.ndarray | None, kept: np.ndarray) -> Iterator[Fold]:
        """One target's folds: of its kept authors, and with equal counts of its labels, if any, if they are small."""
        rows = np.flatnonzero(kept)
        evened = Folds.plain(self.held_out_by[rows], len(self.folds))
        if labels is not None and self.has_small_folds(kept):
            evened = with_equal_counts(evened, labels[rows], self.groups[rows], self.seed)
        for number, fold in enumerate(self.folds):
            own, resting = fold.within(kept), rows[evened.resting_in(number)]
            yield replace(own, train=own.train[self.may_train[own.train]], resting=resting[self.may_train[resting]])


def deal(labels: np.ndarray, groups: np.ndarray | None, shares: Sequence[float], seed: int) -> np.ndarray:
    """Give each author a part, keeping groups whole and each combination of labels as even as its size allows."""
    _, first, member_of, sizes = np.unique(
        np.arange(len(labels)) if groups is None else groups, return_index=True, return_inverse=True, return_counts=True
    )
    order = np.lexsort((np.random.default_rng(seed).random(len(first)), *labels[first].T[::-1], sizes == 1))
    parts, filled, dealt = np.empty(len(first), dtype=np.int64), [0] * len(shares), 0
    # Each group goes to the part that is furthest behind its share, so every stretch of the order is split evenly.
    for group, size in zip(order.tolist(), sizes[order].tolist(), strict=True):
        dealt += size
        behind = [share * dealt - count for share, count in zip(shares, filled, strict=True)]
        part = parts[group] = behind.index(max(behind))
        filled[part] += size
    return parts[member_of]


def cross_validation(
    labels: np.ndarray, groups: np.ndarray | None, folds: int | Literal["loo"], seed: int
) -> list[Fold]:
    """Folds that test every row once."""
    return from_parts(fold_numbers(labels, groups, folds, seed))


def fold_numbers(labels: np.ndarray, groups: np.ndarray | None, folds: int | Literal["loo"], seed: int) -> np.ndarray:
    """The fold that holds out each row."""
    groups = np.arange(len(labels)) if groups is None else groups
    distinct, member_of = np.unique(groups, return_inverse=True)
    count = len(distinct) if folds == "loo" else folds
    if max(count, 2) > len(distinct):
        raise UserError(f"{max(count, 2)} folds need as many authors, not counting duplicates; found {len(distinct)}")
    if folds == "loo" and count > MAX_LEAVE_ONE_OUT:
        raise UserError(f"leave-one-out takes at most {MAX_LEAVE_ONE_OUT:,} authors; use protocol=kfold")
    if folds == "loo":
        return member_of
    return np.unique(deal(labels, groups, [1 / count] * count, seed), return_inverse=True)[1]


def from_parts(parts: np.ndarray) -> list[Fold]:
    """A fold for each distinct value, which tests the rows that have it."""
    return [Fold(np.flatnonzero(parts != part), np.flatnonzero(parts == part)) for part in np.unique(parts)]


def single_split(labels: np.ndarray, groups: np.ndarray | None, test: float, validation: float, seed: int) -> Fold:
    """One fold with these shares of test and validation rows."""
    shares = [1 - test - validation, test, validation] if validation else [1 - test, test]
    parts = deal(labels, groups, shares, seed)
    if len(np.unique(parts)) < len(shares):
        raise UserError(f"{len(labels)} authors, duplicates kept together, are too few to split {len(shares)} ways")
    return Fold(*(np.flatnonzero(parts == part) for part in range(3)))


def split_digest(folds: Sequence[Fold]) -> str:
    """Equal for folds with the same rows."""
    digest = hashlib.sha256()
    for fold in folds:
        for rows in (fold.train, fold.test, fold.validation):
            digest.update(np.append(rows, -1).astype("<i8").tobytes())
    return digest.hexdigest()
