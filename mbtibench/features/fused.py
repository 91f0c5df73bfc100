"""Words, word pairs, character runs and post embeddings side by side: a linear model on them sums their kernels."""

import copy
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from scipy import sparse

from mbtibench.backend.devices import Placement, Request, Stage
from mbtibench.backend.meters import require_memory
from mbtibench.backend.products import column_moments
from mbtibench.core.arrays import offsets_of
from mbtibench.core.errors import UserError
from mbtibench.core.rows import for_each_run, stacked
from mbtibench.core.settings import Probability
from mbtibench.core.tokens import Tokens
from mbtibench.features import terms
from mbtibench.features.bag import Bag, entries_of, runs_of
from mbtibench.features.base import Respell
from mbtibench.features.embeddings import Embeddings

LEAST_VARIANCE = 1e-3


@dataclass
class Block(Bag):
    """One kind of term within the fused features."""

    counter: Callable[[Tokens], terms.TermCounts]
    idf_power: float

    def count(self, tokens: Tokens) -> terms.TermCounts:
        return self.counter(tokens)

    def idf(self, authors_using: np.ndarray, authors: int) -> np.ndarray:
        return super().idf(authors_using, authors) ** self.idf_power


@dataclass
class Fused(Embeddings):
    """Each block is scaled so that its variance over the training authors equals its weight."""

    words: Probability
    bigrams: Probability
    characters: Probability
    embeddings: bool
    embedding_weight: Probability

    stage: ClassVar[Stage] = Stage(cpu="scipy")
    folds_kept: ClassVar[int] = 1
    reads_words: ClassVar[bool] = True

    def place(self, request: Request, authors: int) -> Placement:
        return (Embeddings.stage if self.embeddings else self.stage).place(request, authors)

    def fit_transform(self, tokens: Tokens, rows: np.ndarray, placement: Placement) -> sparse.csr_matrix:
        blocks = {name: block for name, block in _new_blocks().items() if getattr(self, name)}
        entries = entries_of(rows, [block.count(tokens) for block in blocks.values()])
        require_memory(10 * entries, "the fused features", "set features.characters=0")
        self._blocks: dict[str, Block] = {}
        for name, block in blocks.items():
            with suppress(UserError):  # in a tiny corpus, no word pair may be common enough
                block.choose_terms(tokens, rows)
                self._blocks[name] = block
        weights = [getattr(self, name) for name in self._blocks]
        if self.embeddings:
            self.standardise(tokens, rows, placement)
            weights.append(self.embedding_weight)
        if not weights:
            raise UserError("the vocabulary is empty: no two training authors share a term of a block with any weight")
        matrix = self._side_by_side(tokens, rows, placement)
        _, column_variances = column_moments(matrix)
        variances = np.add.reduceat(column_variances, offsets_of(self._widths())[:-1])
        self.scales_ = np.sqrt(weights / np.maximum(variances, LEAST_VARIANCE))
        return self._scaled(matrix)

    def transform(self, tokens: Tokens, rows: np.ndarray, placement: Placement) -> sparse.csr_matrix:
        return self._scaled(self._side_by_side(tokens, rows, placement))

    def names(self) -> list[str] | None:
        return self._blocks["words"].names() if "words" in self._blocks else None

    def respelled(self, respell: Respell) -> Self:
        changed = copy.copy(self)
        if "words" in self._blocks:  # the other blocks' terms are numbers
            changed._blocks = self._blocks | {"words": self._blocks["words"].respelled(respell)}
        return changed

    def unused_settings(self) -> dict[str, str]:
        why = "without features.embeddings=true"
        return {} if self.embeddings else dict.fromkeys(("encoder", "embedding_weight", "quantise"), why)

    def further_libraries(self) -> set[str]:
        return super().further_libraries() if self.embeddings else set()

    def label(self) -> str:
        return f"with {super().label()}" if self.embeddings else "no embeddings"

    def sources(self) -> dict[str, str]:
        return super().sources() if self.embeddings else {}

    def save(self, folder: Path) -> None:
        super().save(folder)
        for name, block in self._blocks.items():
            block.save(folder / name)

    def load(self, folder: Path) -> None:
        super().load(folder)
        self._blocks = {name: block for name, block in _new_blocks().items() if (folder / name).is_dir()}
        for name, block in self._blocks.items():
            block.load(folder / name)

    def _widths(self) -> np.ndarray:
        """The columns of each block."""
        widths = [len(block.terms_) for block in self._blocks.values()]
        return np.array([*widths, len(self.centre_)] if self.embeddings else widths)

    def _side_by_side(self, tokens: Tokens, rows: np.ndarray, placement: Placement) -> sparse.csr_matrix:
        """The blocks are joined in runs of authors, so that none is ever held whole beside the result."""
        makers = [block.weighted_rows(tokens) for block in self._blocks.values()]
        if self.embeddings:
            embedded = self.deviations(tokens, np.arange(len(tokens)), placement)
            makers.append(lambda run: sparse.csr_matrix(embedded[run], dtype=np.float32))
        runs = runs_of(rows, [block.count(tokens) for block in self._blocks.values()])
        return stacked(lambda run: sparse.hstack([rows_of(run) for rows_of in makers], format="csr"), runs)

    def _scaled(self, matrix: sparse.csr_matrix) -> sparse.csr_matrix:
        scales = np.repeat(self.scales_, self._widths()).astype(np.float32)
        for_each_run(lambda run: np.multiply(run.data, scales.take(run.indices), out=run.data), matrix)
        return matrix


def _new_blocks() -> dict[str, Block]:
    """Raising the IDF to a power favours the rarer words, among which most of the signal lies."""
    return {
        "words": Block("sublinear_tfidf", 100_000, 2, terms.words, 1.5),
        "bigrams": Block("sublinear_tfidf", 300_000, 3, terms.bigrams, 1.0),
        "characters": Block("sublinear_tfidf", 60_000, 10, terms.characters, 2.0),
    }
