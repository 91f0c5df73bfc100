"""Keeps a corpus on the device, and cuts it into batches with next to no padding."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from mbtibench.core.arrays import select_ranges
from mbtibench.features.sequences import PADDING, Sequences


class Block(NamedTuple):
    """Posts of about one length."""

    ids: Tensor  # (posts, width), padded on the right
    real: Tensor  # (posts, width): false on padding


@dataclass(frozen=True)
class Batch:
    """Some authors' posts, in blocks by length. Every post has at least one token."""

    blocks: list[Block]
    owners: Tensor  # (posts,), block after block: each one's author, or `authors` for a filler
    authors: int

    def mean_over_posts(self, per_block: list[Tensor]) -> Tensor:
        """From one (posts, features) tensor per block to (authors, features). An author without posts gets zeros."""
        posts = torch.cat(per_block).float()
        sums = posts.new_zeros(self.authors + 1, posts.shape[1]).index_add(0, self.owners, posts)
        counts = posts.new_zeros(self.authors + 1, 1).index_add(0, self.owners, posts.new_ones(len(posts), 1))
        return (sums / counts.clamp(min=1))[:-1]


class Layout(NamedTuple):
    authors: int
    blocks: tuple[tuple[int, int], ...] = ()  # (posts, width)


class Vectors:
    """One vector per author.

    A batch takes two steps: `plan` chooses on the host, and `batch` gathers on the device. The plan's index starts
    with the authors' rows.
    """

    def __init__(self, vectors: np.ndarray, device: str) -> None:
        self.vectors = torch.tensor(vectors, device=device)

    def __len__(self) -> int:
        return len(self.vectors)

    def plan(self, rows: np.ndarray, random: np.random.Generator | None = None) -> tuple[np.ndarray, Layout]:
        return rows, Layout(len(rows))

    def batch(self, index: Tensor, layout: Layout) -> Any:
        return self.vectors[index]


class PostBlocks:
    """Posts, with the same two steps as `Vectors`. `block_cost` is the number of tokens that take as long as
    starting one more block; `sample` limits an author's posts in a training batch."""

    def __init__(self, posts: Sequences, device: str, batch_size: int, block_cost: int, sample: int | None) -> None:
        self.post_offsets, self.sample = posts.post_offsets, sample
        used = np.minimum(np.diff(posts.post_offsets), sample or len(posts.offsets)).mean() * batch_size
        self.widths = block_widths(posts.lengths, used / max(len(posts.lengths), 1), block_cost)
        self.block_of_post = np.searchsorted(self.widths, posts.lengths).astype(np.int16)
        self.filler = len(posts.lengths)  # one more post, of one padding token
        self.ids, self.starts, self.lengths = (
            torch.from_numpy(np.append(array, array.dtype.type(extra))).to(device)
            for array, extra in ((posts.ids, PADDING), (posts.offsets[:-1], len(posts.ids)), (posts.lengths, 1))
        )
        self.positions = torch.arange(int(self.widths[-1]), device=device)
        self.significant_bits = 4 if device == "cuda" else 5

    def __len__(self) -> int:
        return len(self.post_offsets) - 1

    def plan(self, rows: np.ndarray, random: np.random.Generator | None = None) -> tuple[np.ndarray, Layout]:
        posts, offsets = select_ranges(self.post_offsets, rows)
        owners = np.repeat(np.arange(len(rows)), np.diff(offsets))
        if random is not None and self.sample is not None:
            kept = np.arange(len(posts)) - offsets[owners] < self.sample
            posts, owners = posts[np.argsort(owners + random.random(len(posts)))][kept], owners[kept]
        blocks = self.block_of_post[posts]
        order = np.argsort(blocks, kind="stable")
        counts = np.bincount(blocks, minlength=len(self.widths))
        # Rounded sizes repeat, so the kernels and CUDA graphs that were built for one are used again.
        sizes = np.array([_round_up(count, self.significant_bits) for count in counts.tolist()])
        sizes[0] = max(sizes[0], not len(posts))
        places = np.arange(len(posts)) + np.repeat(np.cumsum(sizes - counts) - (sizes - counts), counts)
        index = np.repeat([[self.filler], [len(rows)]], sizes.sum(), axis=1)
        index[:, places] = posts[order], owners[order]
        shapes = tuple((size, width) for size, width in zip(sizes.tolist(), self.widths.tolist(), strict=True) if size)
        return np.concatenate([rows, index.ravel()]), Layout(len(rows), shapes)

    def batch(self, index: Tensor, layout: Layout) -> Batch:
        posts, owners = index[layout.authors :].view(2, -1)
        blocks = []
        for chosen, (_, width) in zip(posts.split([size for size, _ in layout.blocks]), layout.blocks, strict=True):
            real = self.positions[:width] < self.lengths[chosen, None]
            places = torch.where(real, self.starts[chosen, None] + self.positions[:width], len(self.ids) - 1)
            blocks.append(Block(self.ids[places].long(), real))
        return Batch(blocks, owners, layout.authors)


Source = Vectors | PostBlocks


def block_widths(lengths: np.ndarray, share_in_batch: float, block_cost: int) -> np.ndarray:
    """The widths under which an average batch costs least, counting its padded tokens and its blocks."""
    widths, counts = np.unique(lengths if len(lengths) else [1], return_counts=True)
    shorter = np.append(0, np.cumsum(counts)) * share_in_batch
    cost, previous = np.zeros(len(widths) + 1), np.zeros(len(widths) + 1, dtype=int)
    for end, width in enumerate(widths, 1):
        posts = shorter[end] - shorter[:end]
        options = cost[:end] + posts * width + block_cost * np.minimum(posts, 1)  # a rare block is mostly absent
        cost[end], previous[end] = options.min(), options.argmin()
    ends = [len(widths)]
    while previous[ends[-1]]:
        ends.append(previous[ends[-1]])
    return widths[np.array(ends[::-1]) - 1]


def _round_up(count: int, significant_bits: int) -> int:
    step = 1 << max(count.bit_length() - significant_bits, 0)
    return -(-count // step) * step
