"""Masked posts, for models that bring their own tokenizer."""

from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

import numpy as np

from mbtibench.backend.devices import Placement
from mbtibench.core.tokens import Tokens
from mbtibench.features.base import Features


@dataclass(frozen=True, eq=False)
class Authors:
    """Some rows of a corpus. It stays whole, so that work on its text is done once for all folds."""

    tokens: Tokens
    rows: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: np.ndarray) -> "Authors":
        return Authors(self.tokens, self.rows[rows])

    def texts(self) -> list[str]:
        """Each author's masked posts, a line each."""
        everyone = self.tokens.cache.in_memory("texts", self.tokens.masked_key, lambda: _texts(self.tokens), keep=1)
        return [everyone[row] for row in self.rows]


@dataclass
class Posts(Features):
    """Hands the tokens on as they are."""

    gives: ClassVar[str] = "posts"
    reads_words: ClassVar[bool] = False

    def transform(self, tokens: Tokens, rows: np.ndarray, placement: Placement) -> Authors:
        return Authors(tokens, rows)


def _texts(tokens: Tokens) -> list[str]:
    posts = tokens.masked_posts().to_pylist()
    return ["\n".join(filter(None, posts[start:end])) for start, end in pairwise(tokens.post_offsets)]
