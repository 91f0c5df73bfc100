"""A seeded corpus of made-up words with a planted signal."""

import math
from itertools import islice, product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mbtibench.backend.meters import require_memory
from mbtibench.core.arrays import as_arrow, offsets_of, string_array
from mbtibench.core.corpus import Corpus
from mbtibench.core.traits import AXES, KAGGLE_COUNTS, TYPE_LETTERS, TYPES

COMMON_WORDS = 40_000
MARKERS_PER_POLE = 8  # distinct words
MARKERS_PER_AXIS = 21  # written by each author
WORDS_PER_POST = (12, 41)
URLS = 2_000
BATCH = 2_000


def best_accuracy(signal: float) -> float:
    """The balanced accuracy of the ideal rule on each axis: count the markers, and follow the majority."""
    own, n = (1 + signal) / 2, MARKERS_PER_AXIS
    return sum(math.comb(n, k) * own**k * (1 - own) ** (n - k) for k in range(n // 2 + 1, n + 1))


def marker_words() -> np.ndarray:
    """(axes, poles, markers)"""
    shape = (len(AXES), 2, MARKERS_PER_POLE)
    return np.array([f"zu{word}" for word in made_up_words(math.prod(shape))]).reshape(shape)


def generate(authors: int, posts: int, signal: float, seed: int) -> Corpus:
    """Each marker word is of its author's own pole with probability (1 + signal) / 2."""
    require_memory(authors * posts * 450, f"a corpus of {authors:,} authors", "lower data.authors")
    random = np.random.default_rng(seed)
    shares = np.cumsum([KAGGLE_COUNTS[code] for code in TYPES]) / sum(KAGGLE_COUNTS.values())
    types = random.permutation(np.searchsorted(shares, (np.arange(authors) + 0.5) / authors))

    common = made_up_words(COMMON_WORDS)
    sections = {
        "common": [*common, *(f"{word}," for word in common), *(f"{word.title()}." for word in common)],
        "urls": [f"https://example.com/watch?v={number:x}" for number in range(URLS)],
        "codes": [form for code in TYPES for form in (code, f"{code}s", code.lower())],
        "markers": marker_words().ravel().tolist(),
    }
    starts = dict(zip(sections, np.cumsum([0, *map(len, sections.values())]).tolist(), strict=False))
    vocabulary = string_array(chunk for section in sections.values() for chunk in section)
    zipf = np.cumsum(1 / (np.arange(COMMON_WORDS) + 2.7))
    urn = np.searchsorted(zipf / zipf[-1], (np.arange(2**21) + 0.5) / 2**21).astype(np.int32)

    def write(batch: np.ndarray) -> pa.Array:
        lengths = random.integers(*WORDS_PER_POST, size=(len(batch), posts))
        lengths[:, 0] += np.maximum(2 * len(AXES) * MARKERS_PER_AXIS - lengths.sum(axis=1), 0)  # room for markers
        totals = lengths.sum(axis=1)
        ids = urn[random.integers(len(urn), size=totals.sum())]
        form = random.random(len(ids), dtype=np.float32)
        ids += COMMON_WORDS * ((form > 0.88).astype(np.int32) + (form > 0.94))
        urls, leaks = np.flatnonzero(form < 0.002), np.flatnonzero((form > 0.002) & (form < 0.012))
        ids[urls] = starts["urls"] + random.integers(URLS, size=len(urls))
        own_type = batch[np.searchsorted(totals.cumsum(), leaks, "right")]
        named = np.where(random.random(len(leaks)) < 0.4, own_type, random.integers(len(TYPES), size=len(leaks)))
        ids[leaks] = starts["codes"] + 3 * named + random.integers(3, size=len(leaks))

        axes = np.tile(np.arange(len(AXES)), MARKERS_PER_AXIS)
        shape = (len(batch), len(axes))
        poles = TYPE_LETTERS[batch][:, axes] ^ (random.random(shape) >= (1 + signal) / 2)
        gaps = (totals // len(axes))[:, None]
        places = offsets_of(totals)[:-1, None] + np.arange(len(axes)) * gaps + random.integers(gaps, size=shape)
        ids[places] = (
            starts["markers"] + (2 * axes + poles) * MARKERS_PER_POLE + random.integers(MARKERS_PER_POLE, size=shape)
        )
        chunks = pa.LargeListArray.from_arrays(as_arrow(offsets_of(lengths.ravel())), vocabulary.take(as_arrow(ids)))
        return pc.binary_join(chunks, string_array([" "])[0])

    text = pa.concat_arrays([write(types[start : start + BATCH]) for start in range(0, authors, BATCH)])
    return Corpus(text, np.arange(authors + 1) * posts, TYPE_LETTERS[types], name="synthetic", synthetic=True)


def made_up_words(count: int) -> list[str]:
    # Without n, s, t and f, no word can spell anything that the mask removes.
    syllables = [consonant + vowel for consonant in "bdgklmprv" for vowel in "aeiou"]
    return list(islice(("".join(word) for size in (1, 2, 3) for word in product(syllables, repeat=size)), count))
