"""Word counts and TF-IDF."""

import copy
from dataclasses import dataclass
from typing import ClassVar, Literal, Self

import numpy as np
from scipy import sparse

from mbtibench.backend.arrays import Array, array_module, to_device
from mbtibench.backend.devices import Placement, Stage
from mbtibench.core.arrays import as_arrow, positions_in
from mbtibench.core.errors import UserError
from mbtibench.core.parallel import in_threads, threads
from mbtibench.core.settings import Count
from mbtibench.core.tokens import Tokens
from mbtibench.features import terms
from mbtibench.features.base import Features, Respell

ROWS_PER_THREAD = 500


@dataclass
class Bag(Features):
    """A column for each term that the training authors use most."""

    weighting: Literal["counts", "tfidf", "sublinear_tfidf"]
    max_features: Count | None
    min_authors: Count

    stage: ClassVar[Stage] = Stage(cpu="scipy", gpu="cupy", gpu_from_authors=20_000, check="tfidf")

    def count(self, tokens: Tokens) -> terms.TermCounts:
        return terms.words(tokens)

    def idf(self, authors_using: np.ndarray, authors: int) -> np.ndarray:
        return np.log((1 + authors) / (1 + authors_using)) + 1

    def fit_transform(self, tokens: Tokens, rows: np.ndarray, placement: Placement) -> Array:
        table = self.count(tokens)
        blocks = _row_blocks(table.counts, rows)
        authors_using, totals = np.sum(in_threads(_column_sums, blocks), axis=0)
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
        return self._weigh(blocks, columns, placement)

    def transform(self, tokens: Tokens, rows: np.ndarray, placement: Placement) -> Array:
        table = self.count(tokens)
        key, columns = getattr(self, "_columns", (None, np.zeros(0, int)))
        blocks = _row_blocks(table.counts, rows)
        if key != tokens.key:  # another corpus: terms that it lacks read an added, empty column
            columns = positions_in(self.terms_, table.terms, missing=len(table.terms))
            for block in blocks:
                block.resize(block.shape[0], len(table.terms) + 1)
        return self._weigh(blocks, columns, placement)

    def names(self) -> list[str] | None:
        return self.terms_.to_pylist()

    def respelled(self, respell: Respell) -> Self:
        changed = copy.copy(self)
        changed.terms_ = respell(self.terms_)
        return changed

    def _weigh(self, blocks: list[sparse.csr_matrix], columns: np.ndarray, placement: Placement) -> Array:
        def weighted(block: sparse.csr_matrix) -> sparse.csr_matrix:
            chosen = block[:, columns]
            chosen.sort_indices()
            return chosen if placement.on_gpu else self._scale(chosen)

        matrix = sparse.vstack(in_threads(weighted, blocks), format="csr")
        return self._scale(to_device(matrix, placement)) if placement.on_gpu else matrix

    def _scale(self, matrix: Array) -> Array:
        if self.weighting == "counts" or not matrix.nnz:
            return matrix
        xp = array_module(matrix)
        if self.weighting == "sublinear_tfidf":
            matrix.data = xp.log(matrix.data) + 1
        matrix.data *= xp.asarray(self.idf_)[matrix.indices]
        return unit_rows(matrix)


def _row_blocks(counts: sparse.csr_matrix, rows: np.ndarray) -> list[sparse.csr_matrix]:
    """These rows, in a block for each thread that there is work for."""
    return in_threads(counts.__getitem__, np.array_split(rows, min(threads(), 1 + len(rows) // ROWS_PER_THREAD)))


def _column_sums(counts: sparse.csr_matrix) -> tuple[np.ndarray, np.ndarray]:
    """The authors who use each term, and its uses."""
    return np.bincount(counts.indices, minlength=counts.shape[1]), counts.T @ np.ones(counts.shape[0])


def unit_rows(matrix: Array) -> Array:
    """Scale each row of a CSR matrix to length one, in place."""
    xp = array_module(matrix)
    squares = type(matrix)((matrix.data**2, matrix.indices, matrix.indptr), shape=matrix.shape)
    lengths = xp.sqrt(squares @ xp.ones(matrix.shape[1], dtype=matrix.dtype))
    matrix.data /= xp.repeat(lengths, xp.diff(matrix.indptr))
    return matrix
