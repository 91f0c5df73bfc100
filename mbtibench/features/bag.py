"""Word counts and TF-IDF."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal, Self

import numpy as np
from scipy import sparse

from mbtibench.backend.arrays import Array, array_module, to_device
from mbtibench.backend.devices import Placement, Stage
from mbtibench.core.arrays import as_arrow, positions_in
from mbtibench.core.errors import UserError
from mbtibench.core.rows import ENTRIES_AT_ONCE, run_count, stacked, summed, with_values
from mbtibench.core.settings import Count
from mbtibench.core.tokens import Tokens
from mbtibench.features import terms
from mbtibench.features.base import Features, Respell

RowsOf = Callable[[np.ndarray], sparse.csr_matrix]  # from authors to their rows


@dataclass
class Bag(Features):
    """A column for each term that the training authors use most."""

    weighting: Literal["counts", "tfidf", "sublinear_tfidf"]
    max_features: Count | None
    min_authors: Count

    stage: ClassVar[Stage] = Stage(cpu="scipy", gpu="cupy", gpu_from_authors=None, check="tfidf")

    def count(self, tokens: Tokens) -> terms.TermCounts:
        return terms.words(tokens)

    def idf(self, authors_using: np.ndarray, authors: int) -> np.ndarray:
        return np.log((1 + authors) / (1 + authors_using)) + 1

    def fit_transform(self, tokens: Tokens, rows: np.ndarray, placement: Placement) -> Array:
        self.choose_terms(tokens, rows)
        return self._matrix(tokens, rows, placement)

    def transform(self, tokens: Tokens, rows: np.ndarray, placement: Placement) -> Array:
        return self._matrix(tokens, rows, placement)

    def choose_terms(self, tokens: Tokens, rows: np.ndarray) -> None:
        """Learn the vocabulary and its weights from these authors."""
        table = self.count(tokens)
        # Each run's sums are as long as the vocabulary, so a large vocabulary needs large runs.
        runs = runs_of(rows, [table], most_entries=max(ENTRIES_AT_ONCE, 2 * len(table.terms)))
        authors_using, totals = summed(lambda run: _column_sums(table.counts[run]), runs)
        columns = np.flatnonzero(authors_using >= self.min_authors)
        if not len(columns):
            raise UserError(
                f"the vocabulary is empty: no term is used by {self.min_authors} or more training authors after "
                "masking; check the text column, text.remove_stop_words and features.min_authors"
            )
        if self.max_features is not None and len(columns) > self.max_features:
            # Terms are sorted, so a stable sort breaks ties alphabetically.
            columns = np.sort(columns[np.argsort(-totals[columns], kind="stable")[: self.max_features]])
        self.terms_ = table.terms.take(as_arrow(columns))
        self.idf_ = self.idf(authors_using[columns], len(rows)).astype(np.float32)
        self._columns = (tokens.key, columns)

    def weighted_rows(self, tokens: Tokens) -> RowsOf:
        """A function that gives any authors' rows, on the CPU."""
        counts_of = self._chosen_counts(tokens)
        return lambda rows: self._scale(counts_of(rows))

    def names(self) -> list[str] | None:
        return self.terms_.to_pylist()

    def respelled(self, respell: Respell) -> Self:
        changed = copy.copy(self)
        changed.terms_ = respell(self.terms_)
        return changed

    def _matrix(self, tokens: Tokens, rows: np.ndarray, placement: Placement) -> Array:
        runs = runs_of(rows, [self.count(tokens)])
        if placement.on_gpu:
            return self._scale(to_device(stacked(self._chosen_counts(tokens), runs), placement))
        return stacked(self.weighted_rows(tokens), runs)

    def _chosen_counts(self, tokens: Tokens) -> RowsOf:
        table = self.count(tokens)
        key, columns = getattr(self, "_columns", (None, np.zeros(0, int)))
        if key != tokens.key:  # another corpus: terms that it lacks go to a spare place at the end
            columns = positions_in(self.terms_, table.terms, missing=len(table.terms))
        column_of_term = np.full(len(table.terms) + 1, -1, np.int32)
        column_of_term[columns] = np.arange(len(columns))

        def counts_of(rows: np.ndarray) -> sparse.csr_matrix:
            every_term = table.counts[rows]
            own_columns = column_of_term.take(every_term.indices)
            kept = np.flatnonzero(own_columns >= 0)
            counts, offsets = every_term.data.take(kept).astype(np.float32), np.searchsorted(kept, every_term.indptr)
            chosen = sparse.csr_matrix((counts, own_columns.take(kept), offsets), (len(rows), len(columns)))
            chosen.sort_indices()
            return chosen

        return counts_of

    def _scale(self, matrix: Array) -> Array:
        if self.weighting == "counts" or not matrix.nnz:
            return matrix
        xp = array_module(matrix)
        if self.weighting == "sublinear_tfidf":
            matrix.data = xp.log(matrix.data) + 1
        matrix.data *= xp.asarray(self.idf_).take(matrix.indices)
        return unit_rows(matrix)


def runs_of(rows: np.ndarray, tables: list[terms.TermCounts], most_entries: int = ENTRIES_AT_ONCE) -> list[np.ndarray]:
    """These authors, in runs of a size that suits the counts to be read."""
    return np.array_split(rows, min(run_count(entries_of(rows, tables), most_entries), max(len(rows), 1)))


def entries_of(rows: np.ndarray, tables: list[terms.TermCounts]) -> int:
    """How many counts these authors have."""
    return sum(int(np.diff(table.counts.indptr)[rows].sum()) for table in tables)


def _column_sums(counts: sparse.csr_matrix) -> np.ndarray:
    """(2, terms): the authors who use each term, and its uses."""
    uses = counts.data.astype(np.float32, copy=False)
    every_row = np.ones(counts.shape[0], np.float32)
    return np.stack([with_values(counts, values).T @ every_row for values in (np.ones_like(uses), uses)])


def unit_rows(matrix: Array) -> Array:
    """Scale each row of a CSR matrix to length one, in place."""
    xp = array_module(matrix)
    squares = with_values(matrix, matrix.data**2)
    lengths = xp.sqrt(squares @ xp.ones(matrix.shape[1], dtype=matrix.dtype))
    matrix.data /= xp.repeat(lengths, xp.diff(matrix.indptr))
    return matrix
