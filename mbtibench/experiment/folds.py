"""A job's folds and authors, from its protocol, a split file or a test file."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mbtibench.core.corpus import Corpus
from mbtibench.core.display import some_ids
from mbtibench.core.errors import UserError
from mbtibench.data.duplicates import duplicate_groups
from mbtibench.data.files import Table, read_table
from mbtibench.evaluation import splits
from mbtibench.evaluation.balance import Folds, are_small, with_equal_counts
from mbtibench.evaluation.splits import Fold
from mbtibench.experiment.config import ProtocolSettings

PARTS = ("train", "test", "validation")


@dataclass(frozen=True, eq=False)
class Split:
    folds: list[Fold]
    groups: np.ndarray  # (authors,): who stays together
    people: np.ndarray  # (authors,): the first author of each one's duplicates, whether or not they stay together
    seed: int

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

    def has_small_folds(self, kept: np.ndarray) -> bool:
        return are_small(self.groups[kept], len(self.folds))

    def folds_for(self, labels: np.ndarray, kept: np.ndarray) -> Iterator[Fold]:
        """One target's folds: of its kept authors, and with equal class counts if they are small."""
        rows = np.flatnonzero(kept)
        evened = Folds.plain(self.held_out_by[rows], len(self.folds))
        if self.has_small_folds(kept):
            evened = with_equal_counts(evened, labels[rows], self.groups[rows], self.seed)
        for number, fold in enumerate(self.folds):
            yield replace(fold.within(kept), resting=rows[evened.resting_in(number)])


def make_split(corpus: Corpus, protocol: ProtocolSettings) -> Split:
    corpus.require_labels()
    people = duplicate_groups(corpus)
    groups = people if protocol.group_duplicates else np.arange(len(corpus))
    return Split(_folds(corpus, protocol, groups), groups, people, protocol.seed)


def _folds(corpus: Corpus, protocol: ProtocolSettings, groups: np.ndarray) -> list[Fold]:
    if corpus.first_test_author is not None:
        if protocol.split_file or protocol.name in ("kfold", "loo"):
            raise UserError("data.test_path is the test set; use it with protocol=holdout or train_val_test")
        train, test = np.split(np.arange(len(corpus)), [corpus.first_test_author])
        test = test[~np.isin(test, corpus.left_out)]
        if not protocol.validation_share:
            return [Fold(train, test)]
        inner = splits.single_split(corpus.labels[train], groups[train], protocol.validation_share, 0, protocol.seed)
        return [Fold(inner.train, test, inner.test)]
    if protocol.split_file:
        folds = _read_split_file(protocol.split_file, len(corpus))
        leaked = sum(np.isin(groups[fold.test], groups[fold.train]).sum() for fold in folds)
        if leaked:
            raise UserError(
                f"the split file puts a duplicate of {leaked} test authors in their training rows; "
                "set protocol.group_duplicates=false to use it all the same"
            )
        return folds
    if protocol.name in ("kfold", "loo"):
        return splits.cross_validation(corpus.labels, groups, protocol.folds or "loo", protocol.seed)
    if protocol.test_share is None:
        raise UserError(f"protocol={protocol.name} needs protocol.test_share")
    shares = protocol.test_share, protocol.validation_share or 0
    return [splits.single_split(corpus.labels, groups, *shares, protocol.seed)]


def kept_authors(corpus: Corpus, share: float) -> np.ndarray:
    """(authors, traits): the top share by clarity, rounded up. All who tie at the cut stay, so order plays no part."""
    if share == 1:
        return np.ones(corpus.labels.shape, bool)
    if corpus.clarity is None:
        raise UserError(f"task.clearest needs clarity scores or soft labels, and {corpus.name} has neither")
    kept = math.ceil(round(share * len(corpus), 9))
    return corpus.clarity >= np.sort(corpus.clarity, axis=0)[-max(kept, 1)]


def read_ids(table: Table, expected: np.ndarray) -> np.ndarray:
    """The table's `id` column, which must hold each expected author once."""
    cells = _whole_numbers(table, "id")
    for row, cell in enumerate(cells):
        if not (cell.isdecimal() and len(cell) < 18):
            raise table.error(row, f"{cell[:40]!r} is not an id; ids count the authors from 0")
    ids = np.array([int(cell) for cell in cells])
    distinct, counts = np.unique(ids, return_counts=True)
    problems = {
        "missing": np.setdiff1d(expected, ids),
        "extra": np.setdiff1d(ids, expected),
        "repeated": distinct[counts > 1],
    }
    named = [f"{len(found)} {kind} (id {some_ids(found.tolist())})" for kind, found in problems.items() if len(found)]
    if named:
        raise UserError(f"{table.file_name} does not list the expected authors: {'; '.join(named)}")
    return ids


def fold_names(split: Split, authors: int) -> np.ndarray:
    """Each author's entry in a split file; None for one who is left out."""
    names = np.empty(authors, dtype=object)
    if len(split.folds) == 1:
        for part in PARTS:
            names[getattr(split.folds[0], part)] = part
    else:
        for number, fold in enumerate(split.folds):
            names[fold.test] = str(number)
    return names


def _whole_numbers(table: Table, column: str) -> list[str]:
    """pandas writes 3 as 3.0 in a column that has ever had a gap."""
    return [re.sub(r"(?<=\d)[.,]0+$", "", cell) for cell in table.texts(column)]


def _read_split_file(path: str, authors: int) -> list[Fold]:
    table = read_table(path, lambda cells: {"id", "fold"} <= set(cells), "the columns id and fold")
    names = np.char.lower(_whole_numbers(table, "fold"))[np.argsort(read_ids(table, np.arange(authors)))]
    if np.char.isdecimal(names).all() and len(set(names)) > 1:
        return splits.from_parts(names.astype(np.int64))
    if {"train", "test"} <= set(names) <= set(PARTS):
        return [Fold(*(np.flatnonzero(names == part) for part in PARTS))]
    raise UserError(f"{table.file_name}: column fold must hold fold numbers, or else train, test and maybe validation")
