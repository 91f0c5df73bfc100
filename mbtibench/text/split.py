"""Splits posts at spaces and numbers the distinct chunks: the only text step that differs by device."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mbtibench.backend.meters import require_memory
from mbtibench.core.arrays import as_arrow, as_numpy, offsets_of, string_array, string_bytes
from mbtibench.core.parallel import in_threads

SHARD_BYTES = 4_000_000  # small shards reuse their working memory
GPU_SHARD_BYTES = 256_000_000
STRINGS_PER_GROUP, MOST_GROUPS = 60_000, 8


@dataclass(frozen=True)
class Chunked:
    """Texts as positions among their distinct pieces."""

    chunks: pa.LargeStringArray  # distinct
    ids: np.ndarray
    offsets: np.ndarray  # (posts + 1,) into ids


def split_with_arrow(posts: pa.LargeStringArray) -> Chunked:
    """Split on the CPU, in shards that share the cores."""

    def split(shard: pa.LargeStringArray) -> Chunked:
        # New offsets over the same bytes copy nothing. Each piece keeps its space until it has been numbered.
        data, post_starts = string_bytes(shard)
        is_start = np.zeros(len(data) + 1, dtype=bool)
        np.equal(data, ord(" "), out=is_start[1:])
        is_start[post_starts] = True
        starts = np.flatnonzero(is_start)
        pieces = pa.LargeStringArray.from_buffers(len(starts) - 1, pa.py_buffer(starts), pa.py_buffer(data))
        encoded = pieces.dictionary_encode()
        chunks = pc.ascii_rtrim_whitespace(encoded.dictionary)
        return Chunked(chunks, as_numpy(encoded.indices), np.searchsorted(starts, post_starts))

    return _merge(in_threads(split, _shards(posts, SHARD_BYTES)))


def split_with_frames(posts: pa.LargeStringArray, frames: Any) -> Chunked:
    """`frames` is cuDF. Only calls that it shares with pandas are used, so that tests can run this on pandas."""

    def split(shard: pa.LargeStringArray) -> Chunked:
        # The extra chunk keeps an empty post's list from being empty, which the libraries explode differently.
        pieces = (frames.Series(shard.to_pandas()) + " .").str.split(" ")
        codes, distinct = pieces.explode().factorize()
        offsets = offsets_of(pieces.list.len().to_numpy() if hasattr(pieces, "list") else pieces.str.len().to_numpy())
        ids = np.delete(frames.Series(codes).to_numpy().astype(np.int32), offsets[1:] - 1)
        chunks = pc.ascii_rtrim_whitespace(string_array(frames.Series(distinct).to_numpy()))
        return Chunked(chunks, ids, offsets - np.arange(len(offsets)))

    return _merge([split(shard) for shard in _shards(posts, GPU_SHARD_BYTES)])


def numbered(strings: pa.LargeStringArray) -> tuple[pa.LargeStringArray, np.ndarray]:
    """The distinct strings, and each one's position among them. Those of unlike lengths can go to different threads."""
    groups = min(MOST_GROUPS, 1 + len(strings) // STRINGS_PER_GROUP)
    group_of = as_numpy(pc.binary_length(strings)).astype(np.uint8) % np.uint8(groups)

    def encode(group: int) -> tuple[np.ndarray, pa.DictionaryArray]:
        members = np.flatnonzero(group_of == group)
        return members, strings.take(as_arrow(members)).dictionary_encode()

    parts, numbers, first = in_threads(encode, range(groups)), np.empty(len(strings), np.int32), 0
    for members, encoded in parts:
        numbers[members] = as_numpy(encoded.indices) + first
        first += len(encoded.dictionary)
    return pa.concat_arrays([encoded.dictionary for _, encoded in parts]), numbers


def _shards(posts: pa.LargeStringArray, most_bytes: int) -> list[pa.LargeStringArray]:
    require_memory(4 * posts.nbytes, "splitting the text", "use fewer authors")
    _, offsets = string_bytes(posts)
    count = 1 + int(offsets[-1]) // most_bytes
    cuts = np.unique([0, *np.searchsorted(offsets, np.linspace(0, offsets[-1], count + 1)[1:-1]), len(posts)])
    return [posts[start:end] for start, end in pairwise(cuts)] or [posts]


def _merge(shards: list[Chunked]) -> Chunked:
    distinct, numbers = numbered(pa.concat_arrays([shard.chunks for shard in shards]))
    renumbered = np.split(numbers, np.cumsum([len(shard.chunks) for shard in shards])[:-1])
    starts = offsets_of(np.array([len(shard.ids) for shard in shards]))
    ids = np.empty(starts[-1], np.int32)
    in_threads(lambda i: renumbered[i].take(shards[i].ids, out=ids[starts[i] : starts[i + 1]]), range(len(shards)))
    return Chunked(distinct, ids, offsets_of(np.concatenate([np.diff(shard.offsets) for shard in shards])))
