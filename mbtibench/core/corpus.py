"""Authors, their posts and their traits."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa

from mbtibench.core.arrays import as_arrow, select_ranges, string_bytes
from mbtibench.core.errors import UserError
from mbtibench.core.traits import AXES, Trait


@dataclass(frozen=True, eq=False)
class Corpus:
    """An author's id is their position in it."""

    posts: pa.LargeStringArray  # every post, author by author
    post_offsets: np.ndarray  # (authors + 1,): author i wrote posts[post_offsets[i]:post_offsets[i + 1]]
    labels: np.ndarray  # (authors, traits) of 0 and 1
    traits: tuple[Trait, ...] = AXES
    clarity: np.ndarray | None = None  # (authors, traits), 0 to 30
    soft_labels: np.ndarray | None = None  # (authors, traits): the probability of label 1
    name: str = "corpus"
    file_sha256: str | None = None
    synthetic: bool = False
    unit: Literal["authors", "posts"] = "authors"  # posts: a row is one post, and nobody knows whose
    notes: tuple[str, ...] = ()  # caveats that every result on this corpus repeats
    author_names: list[str] | None = None  # for `predict` to show; never stored
    first_test_author: int | None = None  # set when the authors from here on came from a separate test file
    left_out: tuple[int, ...] = ()  # the test file's authors who are in the training file too

    def __len__(self) -> int:
        return len(self.post_offsets) - 1

    @property
    def has_types(self) -> bool:
        return self.traits == AXES

    def require_labels(self) -> None:
        """Raise a UserError if there is nothing to score against."""
        if not self.traits:
            raise UserError(
                "this corpus has no labels to score against; give each author's type: from_texts(texts, types)"
            )

    def subset(self, authors: np.ndarray) -> "Corpus":
        """These authors, in this order, numbered anew."""
        posts, offsets = select_ranges(self.post_offsets, authors)
        relabelled = self.with_labels_of(authors)
        return replace(relabelled, posts=self.posts.take(as_arrow(posts)), post_offsets=offsets, author_names=None)

    def with_labels_of(self, authors: np.ndarray) -> "Corpus":
        """The same posts, with the labels of these authors."""
        return replace(
            self,
            labels=self.labels[authors],
            clarity=None if self.clarity is None else self.clarity[authors],
            soft_labels=None if self.soft_labels is None else self.soft_labels[authors],
        )

    @cached_property
    def author_bytes(self) -> tuple[np.ndarray, np.ndarray]:
        """All posts as UTF-8, and where each author's start."""
        data, offsets = string_bytes(self.posts)
        return data, offsets[self.post_offsets]

    @cached_property
    def text_sha256(self) -> str:
        digest = hashlib.sha256(self.post_offsets.astype("<i8").tobytes())
        for array in string_bytes(self.posts):
            digest.update(array.data)
        return digest.hexdigest()

    @cached_property
    def content_sha256(self) -> str:
        """The same for every file that holds these authors in this order, however it was saved."""
        digest = hashlib.sha256(f"{self.text_sha256}{self.traits}".encode())
        for table in (self.labels, self.clarity, self.soft_labels):
            digest.update(b"-" if table is None else table.astype("<f8").round(9).tobytes())
        if self.first_test_author is not None:
            digest.update(f"{self.first_test_author}{self.left_out}".encode())
        return digest.hexdigest()

    @cached_property
    def author_digests(self) -> np.ndarray:
        """A 64-bit hash of each author's text, by which a run recognises its authors without storing them."""
        data, starts = self.author_bytes
        digests = (hashlib.sha256(data[starts[i] : starts[i + 1]].data).digest()[:8] for i in range(len(self)))
        return np.frombuffer(b"".join(digests), dtype="<u8")
