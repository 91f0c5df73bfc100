"""Helpers for models with classes: from labels to indicators and weights, and from scores to probabilities."""

import numpy as np


def softmax(scores: np.ndarray) -> np.ndarray:
    """Probabilities from scores, along the last axis."""
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def one_hot(y: np.ndarray, classes: int) -> np.ndarray:
    """With a last axis that is 1 at each label and 0 elsewhere."""
    return (y[..., None] == np.arange(classes)).astype(np.float32)


def balanced_weights(y: np.ndarray, classes: int) -> np.ndarray:
    """(authors, targets): weights under which every class that is present counts the same."""
    counts = one_hot(y, classes).sum(axis=0, dtype=np.float64)  # (targets, classes)
    return len(y) / (np.take_along_axis(counts.T, y, axis=0) * (counts > 0).sum(axis=1))


def fit_temperature(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Per target, the positive factor with which softmax(factor * scores) fits the labels best."""
    classes = scores.shape[2]
    # As in Platt's method, the wanted values stop short of 0 and 1, so that separable scores give a finite factor.
    wanted = (one_hot(y, classes) * len(y) + 1) / (len(y) + classes)
    scale = 1 / np.maximum(scores.std(axis=(0, 2), dtype=np.float64), 1e-9)
    low, high = 1e-3 * scale, 50 * scale
    for _ in range(14):  # the loss is convex in the factor: bisect on its slope
        middle = np.sqrt(low * high)
        too_sharp = ((softmax(middle[:, None] * scores) - wanted) * scores).sum(axis=(0, 2)) > 0
        low, high = np.where(too_sharp, low, middle), np.where(too_sharp, middle, high)
    return np.sqrt(low * high)
