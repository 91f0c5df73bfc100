"""Authors, their posts and their traits."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pyarrow as pa

from mbtibench.core.arrays import as_arrow, select_ranges, string_bytes
from mbtibench.core.errors import UserError
from mbtibench.core.traits import AXES, MISSING, TYPES, Trait, type_indices

if TYPE_CHECKING:
    import pandas

LABELS = ("labels", "scores", "clarity", "soft_labels")  # arrays with a row for each author


@dataclass(frozen=True, eq=False)
class Corpus:
    """An author's id is their position in it."""

    posts: pa.LargeStringArray  # every post, author by author
    post_offsets: np.ndarray  # (authors + 1,): author i wrote posts[post_offsets[i]:post_offsets[i + 1]]
    labels: np.ndarray  # (authors, traits) of 0, 1 and MISSING
    traits: tuple[Trait, ...] = AXES
    clarity: np.ndarray | None = None  # (authors, traits), 0 to 30
    soft_labels: np.ndarray | None = None  # (authors, traits): the probability of label 1; NaN only beside MISSING
    name: str = "corpus"
    file_sha256: str | None = None
    synthetic: bool = False
    unit: Literal["authors", "posts"] = "authors"  # posts: a row is one post, and nobody knows whose
    notes: tuple[str, ...] = ()  # caveats that every result on this corpus repeats
    author_names: list[str] | None = None  # for `predict` to show; never stored
    first_test_author: int | None = None  # set when the authors from here on came from a separate test file
    left_out: tuple[int, ...] = ()  # the test file's authors who are in the training file too
    scores: np.ndarray | None = None  # (authors, score traits), NaN where an author lacks one
    score_traits: tuple[Trait, ...] = ()
    user_ids: list[str] | None = None  # what the user calls each author; never stored
    id_column: str = "id"  # and what the user calls those
    given_split: np.ndarray | None = None  # (authors,) of "train", "validation" and "test", if it came with the corpus
    id_title: str = "id"  # the header of the user's ids or authors, as they spelled it
    given_ids: Mapping[str, Any] = field(default_factory=dict)  # by their text: as a table in memory held them
    read_with: Mapping[str, Any] = field(default_factory=dict)  # the `data` settings

    def __repr__(self) -> str:
        traits = ", ".join(trait.name for trait in (*self.traits, *self.score_traits)) or "no labels"
        return f"<Corpus {self.name}: {len(self):,} {self.unit}, {len(self.posts):,} posts; {traits}>"

    def __len__(self) -> int:
        return len(self.post_offsets) - 1

    @property
    def has_types(self) -> bool:
        return self.traits == AXES

    @property
    def has_every_label(self) -> np.ndarray:
        """(authors,): who lacks none of the binary traits."""
        return (self.labels != MISSING).all(axis=1)

    @property
    def is_fully_labelled(self) -> bool:
        """Whether there are binary traits, and nobody lacks one."""
        return bool(self.traits) and bool(self.has_every_label.all())

    @property
    def telling_scores(self) -> np.ndarray:
        """(authors, any): the scores, where the labels alone do not tell authors apart. Those of a full set do."""
        are_beside_labels = self.is_fully_labelled and self.traits != self.score_traits
        return np.zeros((len(self), 0)) if self.scores is None or are_beside_labels else self.scores

    def own_ids(self) -> list[Any]:
        """The user's ids, or else their authors' names, or else positions."""
        named = self.user_ids or self.author_names
        if named is None:
            return list(range(len(self)))
        return [self.given_ids.get(name, name) for name in named]

    def to_frame(self) -> "pandas.DataFrame":
        """A row per author: their id if they have one, their labels, and their posts as a list, unmasked."""
        import pandas

        columns: dict[str, Any] = {self.id_title: self.own_ids()} if self.user_ids or self.author_names else {}
        poles = {t.name: np.array([*t.poles, None])[own] for t, own in zip(self.traits, self.labels.T, strict=True)}
        if self.has_types and self.is_fully_labelled:
            poles = {"type": np.array(TYPES)[type_indices(self.labels)]}
        columns |= poles | {trait.name: np.asarray(self.scores)[:, i] for i, trait in enumerate(self.score_traits)}
        posts = pa.LargeListArray.from_arrays(as_arrow(self.post_offsets.astype(np.int64)), self.posts)
        return pandas.DataFrame(columns | {"posts": posts.to_pylist()})

    def require_labels(self) -> None:
        """Raise a UserError if there is nothing to score against."""
        if not self.traits and not self.score_traits:
            raise UserError(
                "this corpus has no labels to score against; give each author's type or scores: "
                "from_texts(texts, types), or from_texts(texts, scores={...})"
            )

    def subset(self, authors: np.ndarray) -> "Corpus":
        """These authors, in this order, numbered anew."""
        posts, offsets = select_ranges(self.post_offsets, authors)
        positions = np.arange(len(self))[authors].tolist()

        def chosen(names: list[str] | None) -> list[str] | None:
            return None if names is None else [names[position] for position in positions]

        return replace(
            self.with_labels_of(authors),
            posts=self.posts.take(as_arrow(posts)),
            post_offsets=offsets,
            author_names=chosen(self.author_names),
            user_ids=chosen(self.user_ids),
            given_split=None if self.given_split is None else self.given_split[authors],
        )

    def with_labels_of(self, authors: np.ndarray) -> "Corpus":
        """The same posts, with the labels of these authors."""
        return replace(
            self, **{name: getattr(self, name)[authors] for name in LABELS if getattr(self, name) is not None}
        )

    def only_with_labels(self, on: Callable[..., np.ndarray]) -> "Corpus":
        """Without the authors who are not labelled on `np.any` or `np.all` of the traits, and with a note of them."""
        is_kept = on(self.labels != MISSING, axis=1)
        for trait in np.flatnonzero((self.labels[is_kept] == MISSING).all(axis=0)).tolist():
            raise UserError(f"{self.name}: nobody has a label for {self.traits[trait].name}")
        if is_kept.all():
            return self
        kept = self.subset(np.flatnonzero(is_kept))
        if self.first_test_author is not None:
            new_ids = np.cumsum(is_kept) - 1
            left_out = tuple(int(new_ids[author]) for author in self.left_out if is_kept[author])
            kept = replace(kept, first_test_author=int(is_kept[: self.first_test_author].sum()), left_out=left_out)
        return kept.noting(f"{self.unit} who lack this task's labels, left out: {np.count_nonzero(~is_kept):,}")

    def noting(self, *notes: str) -> "Corpus":
        """With further notes."""
        return replace(self, notes=(*self.notes, *notes))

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
        """The same for every file that holds these authors in this order, however it was saved.

        Scores beside a full set of labels do not count, so that results on those labels stay comparable when a file
        gains them. `scores_sha256` tells such corpora apart.
        """
        digest = hashlib.sha256(f"{self.text_sha256}{self.traits}".encode())
        for table in (self.labels, self.clarity, self.soft_labels):
            digest.update(b"-" if table is None else table.astype("<f8").round(9).tobytes())
        if self.first_test_author is not None:
            digest.update(f"{self.first_test_author}{self.left_out}".encode())
        if self.telling_scores.size:
            digest.update(self.scores_sha256.encode())
        if self.given_split is not None:
            digest.update(" ".join(self.given_split).encode())
        return digest.hexdigest()

    @cached_property
    def scores_sha256(self) -> str:
        digest = hashlib.sha256(str(self.score_traits).encode())
        if self.scores is not None:  # NaN and zero each have several patterns of bits
            digest.update((np.nan_to_num(self.scores, nan=np.inf).round(9) + 0.0).astype("<f8").tobytes())
        return digest.hexdigest()

    @cached_property
    def author_digests(self) -> np.ndarray:
        """A 64-bit hash of each author's text, by which a run recognises its authors without storing them."""
        data, starts = self.author_bytes
        digests = (hashlib.sha256(data[starts[i] : starts[i + 1]].data).digest()[:8] for i in range(len(self)))
        return np.frombuffer(b"".join(digests), dtype="<u8")
