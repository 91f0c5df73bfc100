"""A job's folds, from its protocol, a split file or a test file."""

import re

import numpy as np

from mbtibench.core.cache import Cache
from mbtibench.core.corpus import Corpus
from mbtibench.core.display import some_ids
from mbtibench.core.errors import UserError
from mbtibench.data.duplicates import duplicate_groups
from mbtibench.data.files import Table, read_table
from mbtibench.evaluation import splits
from mbtibench.evaluation.splits import Fold, Split
from mbtibench.spec.schema import ProtocolSettings

PARTS = ("train", "test", "validation")


def make_split(corpus: Corpus, protocol: ProtocolSettings, cache: Cache) -> Split:
    """Raises a UserError if the corpus is too small for the protocol, or a split file does not fit it."""
    corpus.require_labels()
    people = duplicate_groups(corpus, cache)
    groups = people if protocol.group_duplicates else np.arange(len(corpus))
    return Split(_folds(corpus, protocol, groups), groups, people, protocol.seed)


def with_shuffled_labels(corpus: Corpus, seed: int, cache: Cache) -> Corpus:
    """Each person gets the labels of another. Duplicates still share theirs, so a leak between them would show."""
    people, person_of = np.unique(duplicate_groups(corpus, cache), return_inverse=True)
    return corpus.with_labels_of(np.random.default_rng([seed, 2]).permutation(people)[person_of])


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
