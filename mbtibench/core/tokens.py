"""A corpus after masking. A chunk is what stands between two spaces."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from mbtibench.core.arrays import as_arrow, as_numpy, offsets_of, select_ranges, string_array
from mbtibench.core.cache import Cache
from mbtibench.core.parallel import threads
from mbtibench.core.rows import counted, row_views, run_count, stacked, summed, with_values

CHUNKS_AT_ONCE = (50_000, 250_000)  # the least that is worth a thread, and the most


class Roster(NamedTuple):
    """Who the authors are, for features that are joined from a user's table. It is never stored."""

    ids: list[str]  # the user's own, or else positions
    has_ids: bool
    id_column: str
    label_names: list[str]


@dataclass(frozen=True, eq=False)
class Tokens:
    """The masked text of every author, as numbered chunks and words."""

    key: str  # identifies the text and every step applied to it
    masked_key: str  # identifies the text and its masking alone
    chunks: pa.LargeStringArray  # each distinct chunk, masked, with its case and punctuation
    chunk_ids: np.ndarray  # the whole text as positions in `chunks`
    chunk_offsets: np.ndarray  # (posts + 1,) into chunk_ids
    post_offsets: np.ndarray  # (authors + 1,) into the posts
    words: pa.LargeStringArray  # each distinct word, sorted
    word_ids: np.ndarray  # the words of each distinct chunk, end to end
    word_offsets: np.ndarray  # (distinct chunks + 1,) into word_ids
    cache: Cache  # for whatever is derived from them
    roster: Roster
    words_version: int  # of the rules by which chunks became words

    def __len__(self) -> int:
        return len(self.post_offsets) - 1

    def __getitem__(self, authors: slice) -> "Tokens":
        """A run of authors, as views. It has no keys, since nothing about it should be cached."""
        posts = self.post_offsets[authors.start : authors.stop + 1]
        chunks = self.chunk_offsets[posts[0] : posts[-1] + 1]
        offsets = {"chunk_offsets": chunks - chunks[0], "post_offsets": posts - posts[0]}
        return replace(self, key="", masked_key="", chunk_ids=self.chunk_ids[chunks[0] : chunks[-1]], **offsets)

    def in_blocks(self, count: Callable[["Tokens"], sparse.csr_matrix], compact: bool = False) -> sparse.csr_matrix:
        """Stack the rows that `count` gives for runs of authors. `compact` counts are the smallest integers that do."""

        def rows_of(cut: tuple[int, int]) -> sparse.csr_matrix:
            counts = count(self[slice(*cut)])
            if not compact:
                return counts
            return with_values(counts, counts.data.astype(np.min_scalar_type(int(counts.data.max(initial=0)))))

        size = np.clip(len(self.chunk_ids) // threads(), *CHUNKS_AT_ONCE)
        blocks = np.clip(len(self.chunk_ids) // size, 1, len(self))
        return stacked(rows_of, list(pairwise(np.linspace(0, len(self), blocks + 1).astype(int))))

    def per_author(self, per_chunk: sparse.csr_matrix, compact: bool = False) -> sparse.csr_matrix:
        """Sum a (distinct chunks, terms) matrix over each author's text. Each row's columns come sorted."""

        # With many terms per chunk, it pays to merge an author's repeats first.
        chunk_matrix = counted if per_chunk.nnz > 4 * len(self.chunks) else occurrences

        def product(block: Tokens) -> sparse.csr_matrix:
            used = chunk_matrix(block.chunk_ids, block.chunk_offsets[block.post_offsets], len(self.chunks))
            return (used @ per_chunk).tocsc().tocsr()  # two counting passes sort faster than comparisons do

        return self.in_blocks(product, compact)

    @cached_property
    def word_counts(self) -> sparse.csr_matrix:
        """(authors, words)"""
        return self.per_author(occurrences(self.word_ids, self.word_offsets, len(self.words)))

    def users(self, people: np.ndarray) -> np.ndarray:
        """How many people use each word. `people` numbers each author's group of duplicates."""

        def rows_using(counts: sparse.csr_matrix) -> np.ndarray:
            return np.bincount(counts.indices, minlength=len(self.words))

        authors_using = summed(rows_using, row_views(self.word_counts, run_count(self.word_counts.nnz)))
        duplicates = np.flatnonzero(np.bincount(people)[people] > 1)
        by_author = self.word_counts[duplicates]
        by_person = occurrences(people[duplicates], np.arange(len(duplicates) + 1), len(people)).T.tocsr() @ by_author
        return authors_using - rows_using(by_author) + rows_using(by_person)

    def word_sequence(self) -> tuple[np.ndarray, np.ndarray]:
        """The whole text as positions in `words`, and the (posts + 1,) offsets into it."""
        positions, offsets = select_ranges(self.word_offsets, self.chunk_ids)
        return self.word_ids[positions], offsets[self.chunk_offsets]

    def masked_posts(self) -> pa.LargeStringArray:
        """Every post as text, with single spaces, so that a gap shows nothing of what was removed."""
        kept = (as_numpy(pc.binary_length(self.chunks)) > 0)[self.chunk_ids]
        offsets = offsets_of(kept)[self.chunk_offsets]
        posts = pa.LargeListArray.from_arrays(as_arrow(offsets), self.chunks.take(as_arrow(self.chunk_ids[kept])))
        return pc.binary_join(posts, string_array([" "])[0])


def occurrences(ids: np.ndarray, offsets: np.ndarray, columns: int) -> sparse.csr_matrix:
    """A one per id, a row per range. Repeats stay separate entries, which a sparse product adds up."""
    return sparse.csr_matrix((np.ones(len(ids), dtype=np.float32), ids, offsets), shape=(len(offsets) - 1, columns))
