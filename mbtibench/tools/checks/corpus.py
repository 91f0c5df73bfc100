"""A tiny corpus with awkward text, rare types, and a signal that any working learner finds."""

from dataclasses import replace
from functools import cache
from itertools import chain

import numpy as np

from mbtibench.core.arrays import offsets_of, string_array
from mbtibench.core.corpus import Corpus
from mbtibench.data.layout import from_texts
from mbtibench.data.synthetic import made_up_words

AUTHORS = 200
COMMON_TYPES = ("ESTJ", "INFP", "ENTP", "ISFJ", "ESFP", "INTJ")  # three of each pole
RARE_TYPES = ("ISTP", "ENFJ", "ESTP")  # an author each, so that training has a class of one, and lacks another
MARKERS = dict(zip("EISNTFJP", ("ember", "igloo", "sable", "nickel", "tulip", "fjord", "jasper", "plum"), strict=True))
FILLERS = made_up_words(300)
AWKWARD_POSTS = (
    "",
    "   ",
    "a",
    ".",
    "Café naïve STRASSE straße İstanbul e\u0301",
    "😀 👩‍👩‍👧 ok😀ok",
    "日本語のテキスト 한국어 中文",
    "no\u00a0break wide\u3000space zero\u200bwidth tab\there line\nbreak unit\x1cseparator",
    "  two  spaces   and a last one ",
    "INFP intjs http://example.org/a?b=c don't",
    "null NaN None <NA>",
    "x" * 300,
)


@cache
def awkward_corpus() -> Corpus:
    """Each author uses the marker words of their own poles. The one score is near 1 for F, and near 0 for T."""
    random = np.random.default_rng(0)
    types = [COMMON_TYPES[author % len(COMMON_TYPES)] for author in range(AUTHORS)]
    types[-len(RARE_TYPES) :] = RARE_TYPES
    texts = [[_post(code, random) for _ in range(random.integers(2, 5))] for code in types]
    for author, posts in enumerate(texts):
        posts.insert(author % 3, AWKWARD_POSTS[random.integers(len(AWKWARD_POSTS))])
    texts[0], texts[1], texts[2] = [], [""], ["😀"]  # authors without a post, a character or a word
    texts[4] = texts[4 + len(COMMON_TYPES)]  # duplicates, which the ridge solver leaves out together
    scores = np.array(["F" in code for code in types]) + random.normal(0, 0.05, AUTHORS)
    corpus = from_texts(texts, types, scores={"feeling": scores.tolist()})
    # Reading drops empty posts and trims the others, so they are put back as they were.
    post_counts = np.array([len(posts) for posts in texts])
    return replace(corpus, posts=string_array(chain(*texts)), post_offsets=offsets_of(post_counts))


def _post(code: str, random: np.random.Generator) -> str:
    words = [MARKERS[letter] for letter in code] + random.choice(FILLERS, random.integers(1, 6)).tolist()
    return " ".join(random.permutation(words))
