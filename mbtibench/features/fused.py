"""Words, word pairs, character runs and post embeddings side by side: a linear model on them sums their kernels."""

import copy
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from scipy import sparse

from mbtibench.backend.arrays import Array, sparse_module, to_device
from mbtibench.backend.devices import Placement, Request, Stage
from mbtibench.backend.meters import require_memory
from mbtibench.backend.products import column_moments
from mbtibench.core.errors import UserError
from mbtibench.core.settings import Probability
from mbtibench.core.tokens import Tokens
from mbtibench.features import terms
from mbtibench.features.bag import Bag
from mbtibench.features.base import Respell
from mbtibench.features.embeddings import Embeddings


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

    stage: ClassVar[Stage] = Stage(cpu="scipy", gpu="cupy", gpu_from_authors=20_000, check="fused")
    folds_kept: ClassVar[int] = 1
    reads_words: ClassVar[bool] = True

    def place(self, request: Request, authors: int) -> Placement:
        return (Embeddings.stage if self.embeddings else self.stage).place(request, authors)

    def fit_transform(self, tokens: Tokens, rows: np.ndarray, placement: Placement) -> Array:
        blocks = {name: block for name, block in _new_blocks().items() if getattr(self, name)}
        entries = sum(block.count(tokens).counts.nnz for block in blocks.values()) * len(rows) / len(tokens)
        require_memory(28 * entries, "the fused features", "set features.characters=0")
        self._blocks: dict[str, Block] = {}
        matrices, weights = [], []
        for name, block in blocks.items():
            with suppress(UserError):  # in a tiny corpus, no word pair may be common enough
                matrices.append(block.fit_transform(tokens, rows, placement))
                weights.append(getattr(self, name))
                self._blocks[name] = block
        if self.embeddings:
            self.standardise(tokens, rows, placement)
            matrices.append(self._embedded(tokens, rows, placement))
            weights.append(self.embedding_weight)
        if not matrices:
            raise UserError("the vocabulary is empty: no two training authors share a term of a block with any weight")
        self.scales_ = np.sqrt([weight / _variance(matrix) for weight, matrix in zip(weights, matrices, strict=True)])
        return self._join(matrices)

    def transform(self, tokens: Tokens, rows: np.ndarray, placement: Placement) -> Array:
        matrices = [block.transform(tokens, rows, placement) for block in self._blocks.values()]
        if self.embeddings:
            matrices.append(self._embedded(tokens, rows, placement))
        return self._join(matrices)

    def names(self) -> list[str] | None:
        return self._blocks["words"].names() if "words" in self._blocks else None

    def respelled(self, respell: Respell) -> Self:
        changed = copy.copy(self)
        if "words" in self._blocks:  # the other blocks' terms are numbers
            changed._blocks = self._blocks | {"words": self._blocks["words"].respelled(respell)}
        return changed

    def unused_settings(self) -> dict[str, str]:
        why = "without features.embeddings=true"
        return {} if self.embeddings else dict.fromkeys(("encoder", "embedding_weight"), why)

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

    def _embedded(self, tokens: Tokens, rows: np.ndarray, placement: Placement) -> Array:
        return to_device(sparse.csr_matrix(self.deviations(tokens, rows, placement), dtype=np.float32), placement)

    def _join(self, matrices: list[Array]) -> Array:
        for matrix, scale in zip(matrices, self.scales_.tolist(), strict=True):
            matrix.data *= scale
        return sparse_module(matrices[0]).hstack(matrices, format="csr")


def _new_blocks() -> dict[str, Block]:
    """Raising the IDF to a power favours the rarer words, among which most of the signal lies."""
    return {
        "words": Block("sublinear_tfidf", 100_000, 2, terms.words, 1.5),
        "bigrams": Block("sublinear_tfidf", 300_000, 3, terms.bigrams, 1.0),
        "characters": Block("sublinear_tfidf", 60_000, 10, terms.characters, 2.0),
    }


def _variance(matrix: Array) -> float:
    """The rows' mean squared distance from their centre."""
    return max(float(column_moments(matrix)[1].sum()), 1e-3)
