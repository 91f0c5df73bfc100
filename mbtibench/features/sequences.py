"""Posts as sequences of numbers, for networks."""

import copy
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa

from mbtibench.backend.devices import Placement
from mbtibench.core.arrays import as_arrow, offsets_of, positions_in, select_ranges
from mbtibench.core.errors import UserError
from mbtibench.core.settings import Count
from mbtibench.core.tokens import Tokens
from mbtibench.features.base import Features, Respell

PADDING, UNKNOWN = 0, 1
RESERVED = 2  # the id of the first real word


@dataclass(frozen=True, eq=False)
class Sequences:
    """Authors' posts end to end, without padding."""

    ids: np.ndarray
    offsets: np.ndarray  # (posts + 1,) into ids
    post_offsets: np.ndarray  # (authors + 1,) into the posts
    words: pa.LargeStringArray | None = None  # what the ids from RESERVED on stand for, unless they are subwords

    def __len__(self) -> int:
        return len(self.post_offsets) - 1

    def __getitem__(self, rows: np.ndarray) -> "Sequences":
        posts, post_offsets = select_ranges(self.post_offsets, rows)
        positions, offsets = select_ranges(self.offsets, posts)
        return Sequences(self.ids[positions], offsets, post_offsets, self.words)

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def owners(self) -> np.ndarray:
        """The author of each post."""
        return np.repeat(np.arange(len(self)), np.diff(self.post_offsets))

    def joined(self) -> "Sequences":
        """One post per author."""
        return replace(self, offsets=self.offsets[self.post_offsets], post_offsets=np.arange(len(self) + 1))

    def windows(self, longest: int) -> "Sequences":
        """Cut each longer post into equal parts, which then count as posts. Empty posts go."""
        lengths = self.lengths
        parts = -(-lengths // longest)
        firsts = offsets_of(parts)
        post = np.repeat(np.arange(len(parts)), parts)
        starts = self.offsets[post] + (np.arange(len(post)) - firsts[post]) * lengths[post] // parts[post]
        return replace(self, offsets=np.append(starts, self.offsets[-1]), post_offsets=firsts[self.post_offsets])

    def framed(self, before: list[int], after: list[int]) -> "Sequences":
        """Put the same ids around each post."""
        offsets = offsets_of(self.lengths + len(before) + len(after))
        frame = np.hstack([offsets[:-1, None] + np.arange(len(before)), offsets[1:, None] + np.arange(-len(after), 0)])
        ids, inside = np.empty(offsets[-1], dtype=self.ids.dtype), np.ones(offsets[-1], dtype=bool)
        inside[frame] = False
        ids[frame], ids[inside] = before + after, self.ids
        return replace(self, ids=ids, offsets=offsets)


@dataclass
class WordSequences(Features):
    max_features: Count | None
    min_authors: Count
    window: Count
    join_posts: bool

    gives: ClassVar[str] = "sequences"

    def fit(self, tokens: Tokens, rows: np.ndarray) -> None:
        authors_using = np.bincount(tokens.word_counts[rows].indices, minlength=len(tokens.words))
        commonest = np.argsort(-authors_using, kind="stable")[: self.max_features]
        kept = commonest[authors_using[commonest] >= self.min_authors]
        if not len(kept):
            raise UserError(
                f"the vocabulary is empty: no word is used by {self.min_authors} or more training authors after "
                "masking; check the text column and features.min_authors"
            )
        self.words_ = tokens.words.take(as_arrow(kept))

    def transform(self, tokens: Tokens, rows: np.ndarray, placement: Placement) -> Sequences:
        id_of_word = positions_in(tokens.words, self.words_, missing=UNKNOWN - RESERVED) + RESERVED
        chunks = Sequences(tokens.chunk_ids, tokens.chunk_offsets, tokens.post_offsets, self.words_)[rows]
        posts = spell_out(chunks, id_of_word[tokens.word_ids], tokens.word_offsets)
        return posts.joined().windows(len(posts.ids) + 1) if self.join_posts else posts.windows(self.window)

    def respelled(self, respell: Respell) -> Self:
        changed = copy.copy(self)
        changed.words_ = respell(self.words_)
        return changed

    def unused_settings(self) -> dict[str, str]:
        return {"window": "with features.join_posts=true"} if self.join_posts else {}


def spell_out(chunks: Sequences, parts: np.ndarray, part_offsets: np.ndarray) -> Sequences:
    """Replace each chunk by its words or subwords, which are `parts[part_offsets[chunk]:part_offsets[chunk + 1]]`."""
    positions, offsets = select_ranges(part_offsets, chunks.ids)
    return replace(chunks, ids=parts[positions], offsets=offsets[chunks.offsets])
