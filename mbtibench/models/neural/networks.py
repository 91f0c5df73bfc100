"""The networks. Each turns a batch into (authors, outputs) scores."""

from collections.abc import Sequence
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from mbtibench.features.encoder import post_states
from mbtibench.models.neural.batches import Batch


class WordNetwork(nn.Module):
    """Embeds the words, encodes each post, averages over the author's posts, and ends in a dense layer."""

    replayable = True  # no step depends on a tensor's values, so a CUDA graph can record it

    def __init__(self, vectors: Tensor, features: int, outputs: int, dropout: float) -> None:
        super().__init__()
        self.vectors = nn.Parameter(vectors[1:].clone())  # padding, id 0, has no parameters
        self.head = nn.Sequential(nn.Dropout(dropout), nn.Linear(features, outputs))

    def embed(self, blocks: Sequence[Tensor]) -> list[Tensor]:
        """One look-up for all blocks, since each would cost a gradient the size of the whole table."""
        flat = functional.pad(self.vectors, (0, 0, 1, 0)).index_select(0, torch.cat([ids.ravel() for ids in blocks]))
        parts = flat.split([ids.numel() for ids in blocks])
        return [part.view(*ids.shape, -1) for part, ids in zip(parts, blocks, strict=True)]

    def classify(self, batch: Batch, per_block: list[Tensor]) -> Tensor:
        with torch.autocast(batch.owners.device.type, enabled=False):
            return self.head(batch.mean_over_posts(per_block))


def max_over_tokens(states: Tensor, real: Tensor, axis: int = 1) -> Tensor:
    """(posts, width, features) to (posts, features). With `axis=0`, the width comes first."""
    states = states + torch.where(real, 0, -torch.inf).to(states.dtype)[..., None]
    if states.is_cuda:
        return states.max(dim=axis).values
    # On a CPU, pooling a channels-last image is vectorised over the features, and `max` is not.
    image = (states[:, :, None] if axis else states[None]).permute(0, 3, 1, 2)
    return functional.max_pool2d(image, (image.shape[2], 1)).permute(0, 2, 3, 1).reshape(-1, states.shape[2])


class CNN(WordNetwork):
    def __init__(
        self, vectors: Tensor, outputs: int, filters: int, kernel_sizes: Sequence[int], dropout: float
    ) -> None:
        super().__init__(vectors, filters * len(kernel_sizes), outputs, dropout)
        self.convolutions = nn.ModuleList(
            nn.Conv1d(vectors.shape[1], filters, size, padding=size // 2) for size in kernel_sizes
        )

    def forward(self, batch: Batch) -> Tensor:
        posts = []
        for block, words in zip(batch.blocks, self.embed([block.ids for block in batch.blocks]), strict=True):
            pooled = [max_over_tokens(self._convolve(layer, words), block.real) for layer in self.convolutions]
            posts.append(torch.cat(pooled, dim=1).relu())  # the same as ReLU before the maximum, on fewer numbers
        return self.classify(batch, posts)

    @staticmethod
    def _convolve(layer: Any, words: Tensor) -> Tensor:
        # As a channels-last image of one row, (posts, width, features) needs no copy on the way in or out.
        image = words[:, None].permute(0, 3, 1, 2)
        states = functional.conv2d(image, layer.weight[:, :, None], layer.bias, padding=(0, layer.padding[0]))
        return states.squeeze(2).transpose(1, 2)[:, : words.shape[1]]


class BiLSTM(WordNetwork):
    def __init__(self, vectors: Tensor, outputs: int, hidden_size: int, dropout: float) -> None:
        super().__init__(vectors, 2 * hidden_size, outputs, dropout)
        self.directions = nn.ModuleList(nn.LSTM(vectors.shape[1], hidden_size) for _ in range(2))

    def forward(self, batch: Batch) -> Tensor:
        # The second LSTM reads each post reversed, so padding comes last for both. Packed sequences would do the
        # same, but they miss the fused kernels. Those want (width, posts, features), which then needs no copy.
        words = self.embed([ids.T for block in batch.blocks for ids in (block.ids, _reversed(*block))])
        posts = []
        for number, block in enumerate(batch.blocks):
            states = [self._read(lstm, words[2 * number + side]) for side, lstm in enumerate(self.directions)]
            posts.append(torch.cat([max_over_tokens(side, block.real.T, axis=0) for side in states], dim=1))
        return self.classify(batch, posts)

    @staticmethod
    def _read(lstm: nn.Module, words: Tensor) -> Tensor:
        with torch.autocast("cuda", enabled=False):  # it would give cuDNN fp16, in which small gradients vanish
            return lstm(words)[0]


def _reversed(ids: Tensor, real: Tensor) -> Tensor:
    from_end = real.sum(dim=1, keepdim=True) - 1 - torch.arange(ids.shape[1], device=ids.device)
    return ids.gather(1, from_end.clamp(min=0))


class FrozenHead(nn.Module):
    """A dense layer on standardised embeddings."""

    replayable = True
    centre: Tensor
    scale: Tensor

    def __init__(self, features: int, outputs: int, dropout: float) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("scale", torch.ones(features))
        self.dropout, self.dense = nn.Dropout(dropout), nn.Linear(features, outputs)
        nn.init.zeros_(self.dense.weight)  # the loss is convex, and random weights would only linger as noise
        nn.init.zeros_(self.dense.bias)

    def standardise(self, vectors: Tensor) -> None:
        self.centre, self.scale = vectors.mean(dim=0), vectors.std(dim=0, correction=0) + 1e-3

    def forward(self, vectors: Tensor) -> Tensor:
        with torch.autocast(vectors.device.type, enabled=False):
            return self.dense(self.dropout((vectors - self.centre) / self.scale))


class FineTuned(nn.Module):
    """A transformer on each post, the mean over its tokens and over the posts, and a head."""

    def __init__(self, encoder: Any, head: nn.Module) -> None:
        super().__init__()
        self.encoder, self.head = encoder, head

    def train(self, mode: bool = True) -> Self:
        """The encoder's own dropout stays off: it would move the embeddings further than authors lie apart."""
        super().train(mode)
        self.encoder.eval()
        return self

    def forward(self, batch: Batch) -> Tensor:
        posts = []
        for ids, real in batch.blocks:
            states = post_states(self.encoder, ids, real)
            means = ((states * real[..., None]).sum(dim=1) / real.sum(dim=1, keepdim=True)).float()
            posts.append(functional.normalize(means) if isinstance(self.head, FrozenHead) else means)
        with torch.autocast(batch.owners.device.type, enabled=False):
            return self.head(batch.mean_over_posts(posts))
