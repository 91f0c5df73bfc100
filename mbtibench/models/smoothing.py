"""Estimates a word's probability from its count, for many bags of words at once.

Each method takes the distinct counts `r` (ascending, from 0), a (bags, r) `spectrum` that says how many words have
each positive count, and each bag's vocabulary size. It returns numerators by count and a denominator per bag.
"""

import numpy as np

Fraction = tuple[np.ndarray, np.ndarray]
TINY = 1e-12


def lidstone(r: np.ndarray, spectrum: np.ndarray, vocabulary: np.ndarray, alpha: float) -> Fraction:
    return (r + alpha)[None, :], np.maximum(spectrum @ r + alpha * vocabulary, TINY)


def witten_bell(r: np.ndarray, spectrum: np.ndarray, vocabulary: np.ndarray) -> Fraction:
    """Unseen words share the chance of meeting a new word: distinct words over tokens plus distinct words."""
    seen = np.maximum(spectrum.sum(axis=1), TINY)
    return np.where(r > 0, r, (seen / np.maximum(vocabulary - seen, 1))[:, None]), spectrum @ r + seen


def good_turing(r: np.ndarray, spectrum: np.ndarray, vocabulary: np.ndarray) -> Fraction:
    """Gale and Sampson's Simple Good-Turing. One extra word stands for all that the vocabulary lacks."""
    occurs, tokens = spectrum > 0, np.maximum(spectrum @ r, TINY)
    below = np.maximum.accumulate(np.where(occurs, r, 0), axis=1)
    below = np.pad(below[:, :-1], ((0, 0), (1, 0)))
    above = np.minimum.accumulate(np.where(occurs, r, np.inf)[:, ::-1], axis=1)[:, ::-1]
    above = np.pad(above[:, 1:], ((0, 0), (0, 1)), constant_values=np.inf)
    gap = np.where(np.isinf(above), 2 * r - below, above) - below

    # A line through the log-log spectrum, each point spread over the gap around it.
    positive = np.maximum(r, TINY)
    log_density = np.log(np.where(occurs, 2 * spectrum / np.maximum(gap, TINY), 1))
    log_r = np.log(positive)
    offsets = occurs * (log_r - (occurs @ log_r / np.maximum(occurs.sum(axis=1), 1))[:, None])
    slope = (offsets * log_density).sum(axis=1) / np.maximum((offsets**2).sum(axis=1), TINY)
    smoothed = (r + 1) * np.exp(np.where(r > 0, np.log1p(1 / positive), 0) * slope[:, None])

    # Turing's own estimates hold until they stop differing significantly from the line's.
    has_next = above == r + 1
    ratio = np.where(has_next, np.roll(spectrum, -1, axis=1), 0) / np.maximum(spectrum, 1)
    turing = (r + 1) * ratio
    deviation = (r + 1) * np.sqrt(ratio * (1 + ratio) / np.maximum(spectrum, 1))
    switched = np.logical_or.accumulate(occurs & (~has_next | (np.abs(turing - smoothed) <= 1.96 * deviation)), axis=1)
    adjusted = np.where(switched, smoothed, turing)

    unseen = spectrum[:, r == 1].sum(axis=1) / tokens
    seen = adjusted * ((1 - unseen) / np.maximum((adjusted * spectrum).sum(axis=1), TINY))[:, None]
    each_unseen = unseen / (vocabulary + 1 - spectrum.sum(axis=1))
    return np.maximum(np.where(r > 0, seen, each_unseen[:, None]), TINY), np.ones(len(spectrum))
