"""Finds authors who share their text, within a corpus or across two."""

from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
from scipy import sparse

from mbtibench.core.arrays import select_ranges
from mbtibench.core.cache import Cache
from mbtibench.core.corpus import Corpus
from mbtibench.core.parallel import in_threads
from mbtibench.core.tokens import occurrences

PASSAGE = 24  # letters
DUPLICATE_SHARE = 0.5  # of the shorter author's passages
OVERLAP_SHARE = 0.2  # lower, since two corpora hold different posts of an author, cleaned in different ways
MIN_SHARED = 3
MANY_HOLDERS = 50  # a passage that more authors have may be a quotation, a prompt or a signature
PAIRS_AT_ONCE = 10_000
AUTHORS_AT_ONCE = 100
_LOWER_CASE_BIT = np.uint8(32)


@dataclass(frozen=True)
class Matches:
    exact: np.ndarray  # (pairs, 2): the same letters and digits
    near: np.ndarray  # (pairs, 2): enough passages in common

    @property
    def pairs(self) -> np.ndarray:
        return np.concatenate([self.exact, self.near])


def find_matches(corpus: Corpus, share: float = DUPLICATE_SHARE) -> Matches:
    """The pairs of authors whose text is the same, or who share this much of the shorter one's."""
    data, starts = corpus.author_bytes
    author_bits = np.uint64(len(corpus).bit_length())

    def read(first: int) -> tuple[list[int], np.ndarray, np.ndarray]:
        bounds = starts[first : first + AUTHORS_AT_ONCE + 1]
        letters, offsets = _letters_and_digits(data[bounds[0] : bounds[-1]], bounds - bounds[0])
        texts = [letters[start:end].tobytes() for start, end in pairwise(offsets.tolist())]
        hashes, owners = _passages(letters, offsets)
        # One number holds a passage and its author, so that a plain sort brings a passage's holders together.
        keys = np.sort(hashes >> author_bits << author_bits | (first + owners).astype(np.uint64))
        keys = keys[_starts_of_runs(keys)]
        sizes = np.bincount(_low_bits(keys, author_bits) - first, minlength=len(texts))
        # hashlib would hand over the interpreter's lock for every author, and many threads then queue for it.
        return [hash(text) if text else 0 for text in texts], keys, sizes

    digests, batches, counts = zip(*in_threads(read, range(0, len(corpus), AUTHORS_AT_ONCE)), strict=True)
    first_with: dict[int, int] = {}
    original = np.array([first_with.setdefault(text, i) if text else i for i, text in enumerate(chain(*digests))])
    copies = np.flatnonzero(original != np.arange(len(corpus)))

    keys, sizes = np.concatenate(batches), np.concatenate(counts)
    keys.sort()
    firsts = np.append(np.flatnonzero(_starts_of_runs(keys >> author_bits)), len(keys))
    holders = np.diff(firsts)

    def held(passages: np.ndarray) -> sparse.csr_matrix:
        """(passages, authors)"""
        positions, offsets = select_ranges(firsts, np.flatnonzero(passages))
        return occurrences(_low_bits(keys[positions], author_bits), offsets, len(corpus))

    rare, common = held((holders > 1) & (holders <= MANY_HOLDERS)), held(holders > MANY_HOLDERS)
    shared = _with_common_passages(sparse.triu(rare.T @ rare, 1), common[_follow_labels(common, _halves(corpus))])
    close = shared.data >= np.maximum(MIN_SHARED, share * np.minimum(sizes[shared.row], sizes[shared.col]))
    close &= original[shared.row] != original[shared.col]
    return Matches(np.stack([original[copies], copies], axis=1), np.stack([shared.row, shared.col], axis=1)[close])


def duplicate_pairs(corpus: Corpus, cache: Cache) -> Matches:
    """`find_matches`, once for each corpus."""
    return cache.in_memory("duplicate pairs", corpus.content_sha256, lambda: find_matches(corpus), keep=1)


def duplicate_groups(corpus: Corpus, cache: Cache) -> np.ndarray:
    """For each author, the first author of their group of duplicates."""

    def find() -> np.ndarray:
        groups, pairs = np.arange(len(corpus)), duplicate_pairs(corpus, cache).pairs
        while (groups[pairs[:, 0]] != groups[pairs[:, 1]]).any():
            np.minimum.at(groups, pairs, groups[pairs[:, ::-1]])
            groups = groups[groups]
        return groups

    return cache.in_memory("duplicates", corpus.content_sha256, find)


def overlapping(joined: Corpus, first_authors: int) -> np.ndarray:
    """Of two corpora joined, the authors of the second who also appear in the first."""
    pairs = find_matches(joined, OVERLAP_SHARE).pairs
    return np.unique(pairs[(pairs[:, 0] < first_authors) & (pairs[:, 1] >= first_authors), 1])


def _halves(corpus: Corpus) -> np.ndarray:
    """(authors, traits) of true and false: who has label 1, or a score above the median."""
    scores = np.ma.masked_invalid(corpus.telling_scores)
    is_high = [(trait > np.ma.median(trait)).filled(False) for trait in scores.T]
    return np.column_stack([corpus.labels == 1, *is_high])


def _follow_labels(held: sparse.csr_matrix, labels: np.ndarray) -> np.ndarray:
    """Which passages go with their holders' labels, as one person's text does. All sorts of people use a quotation."""
    holders, ones = np.diff(held.indptr)[:, None], held @ labels.astype(np.float64)
    is_unanimous = ((ones == 0) | (ones == holders)).all(axis=1)
    shares = labels.mean(axis=0)
    variance = holders * shares * (1 - shares) * (1 - holders / len(labels))
    is_beyond_chance = np.abs(ones - holders * shares) > 1 + 4 * np.sqrt(variance)
    return is_unanimous | is_beyond_chance.any(axis=1)


def _with_common_passages(shared: sparse.coo_matrix, held: sparse.csr_matrix) -> sparse.coo_matrix:
    """Add passages that many hold to the (authors, authors) counts.

    All pairs of holders would be too many. Each is compared with the first and with the one before, which links copies.
    """
    if not held.nnz:
        return shared
    by_author, first_holders = held.T.tocsr(), np.repeat(held.indices[held.indptr[:-1]], np.diff(held.indptr))
    is_later = held.indices != first_holders
    holds_any = np.diff(by_author.indptr) > 0
    both_hold = holds_any[shared.row] & holds_any[shared.col]
    earlier = np.concatenate([first_holders[is_later], np.roll(held.indices, 1)[is_later], shared.row[both_hold]])
    later = np.concatenate([held.indices[is_later], held.indices[is_later], shared.col[both_hold]])
    earlier, later = np.divmod(np.unique(earlier.astype(np.int64) * held.shape[1] + later), held.shape[1])
    blocks = [slice(start, start + PAIRS_AT_ONCE) for start in range(0, len(later), PAIRS_AT_ONCE)]
    counts = [by_author[earlier[block]].multiply(by_author[later[block]]).getnnz(axis=1) for block in blocks]
    return (shared + sparse.coo_matrix((np.concatenate(counts), (earlier, later)), shared.shape)).tocoo()


def _letters_and_digits(utf8: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Texts in lower case, without ASCII's other characters. `bytes.translate` would keep other threads waiting."""
    is_letter = (utf8 | _LOWER_CASE_BIT) - np.uint8(ord("a")) < 26  # lower bytes wrap round to high ones
    is_digit = utf8 - np.uint8(ord("0")) < 10
    kept = np.flatnonzero(is_letter | is_digit | (utf8 > 127))
    lowered = utf8 | is_letter.view(np.uint8) * _LOWER_CASE_BIT
    return lowered.take(kept), np.searchsorted(kept, offsets)


def _passages(texts: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Hashes of about one passage in 32, and the text that each is from.

    A passage is picked by its own first letters, so two texts pick the same ones wherever they stand.
    """
    letters, ends = np.append(texts, np.zeros(PASSAGE, np.uint8)), offsets[1:]
    mixed = letters[:-3] * np.uint8(37) + letters[1:-2] * np.uint8(101) + letters[2:-1] * np.uint8(171) + letters[3:]
    starts = np.flatnonzero(mixed[: ends[-1]] * np.uint8(157) < 8)
    owners = np.searchsorted(ends, starts, "right")
    whole = starts + PASSAGE <= ends[owners]
    windows = np.ndarray(len(letters) - 7, "<u8", letters, strides=(1,))
    hashes = np.zeros(whole.sum(), np.uint64)
    for step in range(0, PASSAGE, 8):
        hashes = ((hashes >> np.uint64(29)) ^ hashes ^ windows[starts[whole] + step]) * np.uint64(0x9E3779B97F4A7C15)
    return hashes, owners[whole]


def _starts_of_runs(ordered: np.ndarray) -> np.ndarray:
    return np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)]


def _low_bits(keys: np.ndarray, bits: np.uint64) -> np.ndarray:
    return (keys ^ (keys >> bits << bits)).astype(np.int64)
