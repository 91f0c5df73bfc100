"""A job's folds, from its protocol, a split file or a test file."""

import re
from collections.abc import Collection

import numpy as np

from mbtibench.core.cache import Cache
from mbtibench.core.corpus import Corpus
from mbtibench.core.display import some_ids
from mbtibench.core.errors import UserError
from mbtibench.data.duplicates import duplicate_groups
from mbtibench.data.files import Table, read_table
from mbtibench.data.ids import finder
from mbtibench.evaluation import splits
from mbtibench.evaluation.splits import Fold, Split
from mbtibench.spec.schema import ProtocolSettings

PARTS = ("train", "test", "validation")
UNKNOWN = -1  # in place of the author of an id that nobody has


def make_split(corpus: Corpus, protocol: ProtocolSettings, cache: Cache) -> Split:
    """Raises a UserError if the corpus is too small for the protocol, or a split file does not fit it."""
    people = duplicate_groups(corpus, cache)
    groups = people if protocol.group_duplicates else np.arange(len(corpus))
    return Split(_folds(corpus, protocol, groups), groups, people, protocol.seed, protocol.train_share)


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
    if corpus.given_split is not None:
        if protocol.split_file or protocol.name in ("kfold", "loo"):
            raise UserError("data.split is one split; use it with protocol=train_val_test or holdout")
        parts = corpus.given_split
        if not protocol.validation_share:
            parts = np.where(parts == "validation", "train", parts)
        return _without_leaks([_fold_of(parts)], groups, "data.split")
    if protocol.split_file:
        return _without_leaks(_read_split_file(protocol.split_file, corpus), groups, "the split file")
    if protocol.name in ("kfold", "loo"):
        return splits.cross_validation(corpus.labels, groups, protocol.folds or "loo", protocol.seed)
    if protocol.test_share is None:
        raise UserError(f"protocol={protocol.name} needs protocol.test_share")
    shares = protocol.test_share, protocol.validation_share or 0
    return [splits.single_split(corpus.labels, groups, *shares, protocol.seed)]


def _without_leaks(folds: list[Fold], groups: np.ndarray, source: str) -> list[Fold]:
    leaked = sum(np.isin(groups[fold.test], groups[fold.train]).sum() for fold in folds)
    if leaked:
        raise UserError(
            f"{source} puts a duplicate of {leaked} test authors in their training rows; "
            "set protocol.group_duplicates=false to use it all the same"
        )
    return folds


def id_column(columns: Collection[str], corpus: Corpus) -> str | None:
    """The column of a table that says whom each row is about."""
    return next((name for name in (corpus.id_column, "id") if name in columns), None)


def read_ids(
    table: Table,
    expected: np.ndarray,
    corpus: Corpus,
    *,
    may_have_others: bool = False,
    optional: np.ndarray = splits.NOBODY,
) -> np.ndarray:
    """The author of each row. Each expected one must have one row, under the user's id if the corpus has those.

    With `may_have_others`, an id of the user's that is nobody's gives UNKNOWN: its author may have been left out.
    The `optional` authors may have a row too.
    """
    column = id_column(table.columns, corpus) or "id"
    cells = table.texts(column)
    ids = _positions(table, column) if corpus.user_ids is None else _by_user_id(cells, corpus.user_ids)
    distinct, counts = np.unique(ids[ids != UNKNOWN], return_counts=True)

    def shown(authors: np.ndarray) -> list[object]:
        """In quotation marks, a user's id is kept out of a stored error."""
        return [repr(corpus.user_ids[author]) if corpus.user_ids else author for author in authors.tolist()]

    strangers = [] if may_have_others else [repr(cells[row][:40]) for row in np.flatnonzero(ids == UNKNOWN)]
    problems = {
        "missing": shown(np.setdiff1d(expected, ids)),
        "extra": [*shown(np.setdiff1d(distinct, np.union1d(expected, optional))), *strangers],
        "repeated": shown(distinct[counts > 1]),
    }
    named = [f"{len(found)} {kind} (id {some_ids(found)})" for kind, found in problems.items() if found]
    if named:
        raise UserError(f"{table.file_name} does not list the expected authors: {'; '.join(named)}")
    return ids


def _positions(table: Table, column: str) -> np.ndarray:
    cells = _whole_numbers(table, column)
    for row, cell in enumerate(cells):
        if not (cell.isdecimal() and len(cell) < 18):
            raise table.error(
                row, f"{cell[:40]!r} is not an id; ids count the authors from 0, unless data.id_column names your own"
            )
    return np.array([int(cell) for cell in cells])


def _by_user_id(cells: list[str], user_ids: list[str]) -> np.ndarray:
    return np.array([UNKNOWN if author is None else author for author in map(finder(user_ids), cells)])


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


def _fold_of(parts: np.ndarray) -> Fold:
    return Fold(*(np.flatnonzero(parts == part) for part in PARTS))


def _read_split_file(path: str, corpus: Corpus) -> list[Fold]:
    table = read_table(
        path, lambda cells: "fold" in cells and bool(id_column(cells, corpus)), "the columns id and fold"
    )
    ids = read_ids(table, np.arange(len(corpus)), corpus, may_have_others=True)
    names = np.char.lower(_whole_numbers(table, "fold"))[ids != UNKNOWN][np.argsort(ids[ids != UNKNOWN])]
    if np.char.isdecimal(names).all() and len(set(names)) > 1:
        return splits.from_parts(names.astype(np.int64))
    if {"train", "test"} <= set(names) <= set(PARTS):
        return [_fold_of(names)]
    raise UserError(f"{table.file_name}: column fold must hold fold numbers, or else train, test and maybe validation")
