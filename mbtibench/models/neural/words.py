"""Networks that read words: the CNN, the BiLSTM, and a user's own."""

import importlib.util
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from mbtibench.core.errors import UserError
from mbtibench.core.files import path_digest
from mbtibench.core.settings import Count, Several, locate
from mbtibench.features.hub import encoder_revision
from mbtibench.features.sequences import RESERVED, Sequences
from mbtibench.models.base import Context
from mbtibench.models.neural.base import Dropout, Neural

if TYPE_CHECKING:
    from torch import Tensor, nn

    from mbtibench.models.neural.batches import Source


@dataclass
class WordModel(Neural):
    embedding_size: Count
    embeddings: str

    reads: ClassVar[str] = "sequences"
    block_cost: ClassVar[dict[str, int]] = {"cpu": 400, "cuda": 100_000}  # see `PostBlocks`

    def build(self, vectors: "Tensor", outputs: int) -> "nn.Module":
        raise NotImplementedError

    def create(self, x: Sequences, outputs: int, context: Context) -> "nn.Module":
        from mbtibench.models.neural.word_vectors import starting_vectors

        assert x.words is not None
        self.words_ = np.array(len(x.words) + RESERVED)
        return self.build(starting_vectors(x, int(self.words_), self.embedding_size, self.embeddings), outputs)

    def recreate(self, outputs: int, folder: Path) -> "nn.Module":
        import torch

        return self.build(torch.zeros(int(self.words_), self.embedding_size), outputs)

    def source(self, x: Sequences) -> "Source":
        from mbtibench.models.neural.batches import PostBlocks

        return PostBlocks(x, self.device, self.batch_size, self.block_cost[self.device], self.posts_per_step)

    def sources(self) -> dict[str, str]:
        pretrained = self.embeddings not in ("random", "cooccurrence")
        return {self.embeddings: encoder_revision(self.embeddings)} if pretrained else {}


@dataclass
class CNN(WordModel):
    """Convolutions over each post's words."""

    filters: Count
    kernel_sizes: Several[Count]
    dropout: Dropout

    def build(self, vectors: "Tensor", outputs: int) -> "nn.Module":
        from mbtibench.models.neural import networks

        return networks.CNN(vectors, outputs, self.filters, self.kernel_sizes, self.dropout)


@dataclass
class BiLSTM(WordModel):
    """An LSTM over each post's words, in both directions."""

    hidden_size: Count
    dropout: Dropout

    def build(self, vectors: "Tensor", outputs: int) -> "nn.Module":
        from mbtibench.models.neural import networks

        return networks.BiLSTM(vectors, outputs, self.hidden_size, self.dropout)


@dataclass
class Custom(WordModel):
    """Any torch or Lightning module that takes `vectors`, `outputs` and the other settings under `network`."""

    network: dict[str, Any]

    def build(self, vectors: "Tensor", outputs: int) -> "nn.Module":
        from torch import nn

        target = self.network.get("_target_")
        settings = {name: value for name, value in self.network.items() if name != "_target_"}
        try:
            return locate(target, "model.network", nn.Module)(vectors=vectors, outputs=outputs, **settings)
        except TypeError as error:
            raise UserError(f"{target} must take vectors, outputs and the settings in model.network: {error}") from None

    def sources(self) -> dict[str, str]:
        target = str(self.network.get("_target_"))
        try:
            spec = importlib.util.find_spec(target.rpartition(".")[0])
        except (ImportError, ValueError):
            spec = None
        if spec is None or not spec.has_location or spec.origin is None:
            raise UserError(f"model.network._target_={target} cannot be found; is it on PYTHONPATH?")
        return super().sources() | {target: path_digest(Path(spec.origin))}
