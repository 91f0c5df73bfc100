"""Counts of terms per author, for a whole corpus. They involve no labels and no other author, so folds share them."""

import zlib
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from mbtibench.backend.meters import require_memory
from mbtibench.core.arrays import as_arrow, as_numpy, offsets_of, string_array, string_bytes
from mbtibench.core.rows import counted, for_each_run
from mbtibench.core.tokens import Tokens

BIGRAM_BITS = 22
CHARACTER_SIZES = (2, 3, 4)


@dataclass(frozen=True)
class TermCounts:
    """How often each author uses each term."""

    terms: pa.Array  # sorted words, or sorted numbers that stand for the same term in any corpus
    counts: sparse.csr_matrix  # (authors, terms); they may be small integers, so convert them before arithmetic


def words(tokens: Tokens) -> TermCounts:
    """Counts of the words themselves."""
    return tokens.cache.in_memory("words", tokens.key, lambda: TermCounts(tokens.words, tokens.word_counts), keep=2)


def bigrams(tokens: Tokens) -> TermCounts:
    """Pairs of neighbouring words in a post, hashed, so that a saved model holds no phrase."""

    def count() -> TermCounts:
        require_memory(8 * len(tokens.chunk_ids), "counting word pairs", "set features.bigrams=0")
        hashes = np.array([zlib.crc32(word.encode()) for word in tokens.words.to_pylist()], dtype=np.uint32)
        counts = tokens.in_blocks(partial(_hashed_pairs, hashes), compact=True)
        is_used = np.zeros(2**BIGRAM_BITS, bool)
        for_each_run(lambda run: is_used.put(run.indices, True), counts)
        column_of_hash = np.cumsum(is_used, dtype=np.int32) - 1
        for_each_run(lambda run: column_of_hash.take(run.indices, out=run.indices), counts)
        used = np.flatnonzero(is_used).astype(np.uint32)
        arrays = counts.data, counts.indices, counts.indptr
        return TermCounts(as_arrow(used), sparse.csr_matrix(arrays, (len(tokens), len(used))))

    return tokens.cache.in_memory("bigrams", tokens.key, count, keep=1)


def _hashed_pairs(word_hashes: np.ndarray, tokens: Tokens) -> sparse.csr_matrix:
    ids, offsets = tokens.word_sequence()
    sequence = word_hashes.take(ids)
    is_first = np.ones(len(sequence) + 1, dtype=bool)
    is_first[offsets - 1] = False  # a post's last word starts no pair
    mixed = (sequence[:-1] * np.uint32(0x9E3779B1) + sequence[1:]) * np.uint32(0x85EBCA6B)
    columns = (mixed[is_first[: len(mixed)]] >> np.uint32(32 - BIGRAM_BITS)).view(np.int32)
    pairs_per_post = np.maximum(np.diff(offsets) - 1, 0)
    return counted(columns, offsets_of(pairs_per_post)[tokens.post_offsets], 2**BIGRAM_BITS)


def characters(tokens: Tokens) -> TermCounts:
    """Runs of 2 to 4 bytes inside each chunk, padded with a space: punctuation, emoticons and spelling."""

    def count() -> TermCounts:
        require_memory(40 * len(tokens.chunk_ids), "counting character runs", "set features.characters=0")
        space, nothing = string_array([" ", ""])
        padded = pc.binary_join_element_wise(space, pc.utf8_lower(tokens.chunks), space, nothing)
        data, offsets = string_bytes(pc.if_else(pc.equal(tokens.chunks, nothing), nothing, padded))
        remaining = np.repeat(offsets[1:], np.diff(offsets)) - np.arange(len(data))
        windows = np.ndarray(len(data), ">u4", data.tobytes() + bytes(3), strides=(1,)).astype(np.uint32)
        runs = np.stack([windows >> np.uint32(32 - 8 * size) for size in CHARACTER_SIZES], axis=1)
        fits = remaining[:, None] >= np.array(CHARACTER_SIZES)
        per_chunk = _numbered(runs[fits], offsets_of(fits.sum(axis=1))[offsets])
        return TermCounts(per_chunk.terms, tokens.per_author(per_chunk.counts, compact=True))

    return tokens.cache.in_memory("characters", tokens.masked_key, count, keep=1)


def _numbered(keys: np.ndarray, offsets: np.ndarray) -> TermCounts:
    encoded = as_arrow(keys).dictionary_encode()
    distinct, ranks = np.unique(as_numpy(encoded.dictionary), return_inverse=True)
    counts = counted(ranks.astype(np.int32).take(as_numpy(encoded.indices)), offsets, len(distinct))
    return TermCounts(as_arrow(distinct), counts)
