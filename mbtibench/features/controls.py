"""Features that leave out what a text is about: its length alone, or its function words alone."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from mbtibench.backend.arrays import Array
from mbtibench.backend.devices import Placement
from mbtibench.core.arrays import as_numpy, string_array
from mbtibench.core.errors import UserError
from mbtibench.core.tokens import Tokens
from mbtibench.features.bag import Bag
from mbtibench.features.standardised import Standardised
from mbtibench.features.terms import TermCounts


@dataclass
class Length(Standardised):
    """The logarithms of an author's words, posts, and words per post."""

    def values(self, tokens: Tokens, placement: Placement) -> np.ndarray:
        words, posts = np.ravel(tokens.word_counts.sum(axis=1)), np.diff(tokens.post_offsets)
        return np.log1p(np.stack([words, posts, words / np.maximum(posts, 1)], axis=1))


@dataclass
class FunctionWords(Bag):
    """English articles, pronouns, prepositions, conjunctions and auxiliaries."""

    def count(self, tokens: Tokens) -> TermCounts:
        return function_words(tokens)

    def fit_transform(self, tokens: Tokens, rows: np.ndarray, placement: Placement) -> Array:
        if not len(function_words(tokens).terms):
            raise UserError("the text has no English function words; is text.remove_stop_words on?")
        return super().fit_transform(tokens, rows, placement)


def function_words(tokens: Tokens) -> TermCounts:
    """The counts of the words that are on NLTK's list of English stop words."""
    from bm25s.stopwords import STOPWORDS_EN_PLUS

    is_listed = pc.is_in(pc.utf8_lower(tokens.words), string_array(STOPWORDS_EN_PLUS))
    return TermCounts(tokens.words.filter(is_listed), tokens.word_counts[:, np.flatnonzero(as_numpy(is_listed))])
