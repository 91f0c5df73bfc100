"""How an author writes, whatever about: lengths, capitals, punctuation and emoticons."""

import numpy as np
import pyarrow.compute as pc
from scipy import sparse

from mbtibench import cache
from mbtibench.backend.arrays import in_threads
from mbtibench.core.arrays import as_numpy
from mbtibench.core.tokens import Tokens

MARKS = (
    "!", "!!", r"\?", r"\.\.", r"\.$", ",", ";", ":$", r"\(", "'", '"', "-", r"\*", r"\d", "^[A-Z][a-z]", "^[A-Z]{2,}",
    "^i$", "^I$", "^[a-z]+$", r"^[:;=xX]-?[)(DPp]", "^:[a-z]+:", r"[^\x00-\x7f]", r"\pL{7}", r"\pL{10}",
)  # fmt: skip


def style(tokens: Tokens) -> np.ndarray:
    """(authors, measures). The roots and logarithms tame the long tails."""

    def measure() -> np.ndarray:
        marked = in_threads(lambda mark: as_numpy(pc.match_substring_regex(tokens.chunks, mark)), MARKS)
        lengths = as_numpy(pc.utf8_length(tokens.chunks))
        # Masked-out chunks are not counted: their number would tell how often the author names types.
        per_chunk = sparse.csr_matrix(np.stack([lengths > 0, *marked], axis=1), dtype=np.float32)
        counts = tokens.per_author(per_chunk).toarray()
        size, posts = counts[:, 0] + 1, np.diff(tokens.post_offsets) + 1
        variety = np.diff(tokens.word_counts.indptr) / size**0.75
        sizes = np.stack([np.log(size), np.log(posts), np.log(size / posts), variety], axis=1)
        return np.hstack([np.sqrt(counts[:, 1:] / size[:, None]), sizes]).astype(np.float32)

    return cache.remembered("style", tokens.key, measure, entries=1)
