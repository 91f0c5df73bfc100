"""Calibration and cuts, from scores of rows that the model was not fitted to.

Scores and labels are shaped (rows, traits). A higher score speaks for label 1.
"""

from typing import NamedTuple

import numpy as np

ENOUGH_ROWS = 300  # held out. With fewer, a cut that is searched for mostly fits their noise
LEAST_SHRINKING_SLOPE = 0.01  # above 0, so that the predictions keep their order
CLEAR_ERRORS = 3  # standard errors of a slope
NEWTON_STEPS, BISECTION_STEPS, CUTS_TRIED = 12, 24, 41
# A cut is judged as if each score were blurred by this share of their spread. That keeps it clear of a heap of tied
# scores, such as a tree's large leaf, which the model fitted on all rows will have at a slightly different place.
BLUR = 0.15


class HeldOut(NamedTuple):
    """A model's output for rows that it was not fitted to, with their true values."""

    output: np.ndarray  # (rows, targets, classes)
    truth: np.ndarray  # (rows, targets)


def sigmoid(scores: np.ndarray) -> np.ndarray:
    """The probability that has these log odds."""
    return np.exp(-np.logaddexp(0, -scores))


def fit_sigmoid(scores: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Platt's slope and intercept for each trait. The slope is positive, so the order of the scores stays."""
    centre, spread = scores.mean(axis=0), _spread(scores)
    design = np.stack([(scores - centre) / spread, np.ones(scores.shape)], axis=2)  # (rows, traits, 2)
    # The wanted values stop short of 0 and 1, and the slope is penalised, so that few rows give modest probabilities.
    positives, negatives = labels.sum(axis=0), (1 - labels).sum(axis=0)
    wanted = np.where(labels == 1, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    penalty = np.diag([1.0, 0.0])
    prior_odds = np.log(wanted.mean(axis=0) / (1 - wanted.mean(axis=0)))

    fitted = np.stack([np.zeros(len(centre)), prior_odds], axis=1)
    for step in range(NEWTON_STEPS):
        chances = sigmoid((design * fitted).sum(axis=2))
        gradient = np.einsum("rtp,rt->tp", design, chances - wanted) + fitted @ penalty
        # The first steps use the most curvature that there can be, and so cannot overshoot.
        weights = chances * (1 - chances) + 1e-9 if step > 2 else np.full(chances.shape, 0.25)
        curvature = np.einsum("rtp,rtq->tpq", design * weights[..., None], design) + penalty
        fitted -= np.linalg.solve(curvature, gradient[..., None])[..., 0]

    least_slope = 1e-3 / np.maximum(spread, 1)
    has_signal = fitted[:, 0] / spread > least_slope
    slope = np.where(has_signal, fitted[:, 0] / spread, least_slope)
    return slope, np.where(has_signal, fitted[:, 1], prior_odds) - slope * centre


def cut_at_share(scores: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """For each trait, the score above which this share of the rows lies."""
    blur = BLUR * _spread(scores)
    low, high = scores.min(axis=0) - 10 * blur, scores.max(axis=0) + 10 * blur
    for _ in range(BISECTION_STEPS):
        middle = (low + high) / 2
        too_many = sigmoid((scores - middle) / blur).mean(axis=0) > shares
        low, high = np.where(too_many, middle, low), np.where(too_many, high, middle)
    # Where scores are tied in heaps, the nearest share may be that of one answer for everyone, which never wins.
    inside = np.clip(middle, scores.min(axis=0) + blur / 2, scores.max(axis=0) - blur / 2)
    return np.where((np.ptp(scores, axis=0) > blur) & (shares > 0) & (shares < 1), inside, middle)


def cut_for_macro_f1(scores: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """For each trait, the cut with the best macro-F1 to be expected from these calibrated probabilities of label 1.

    They stand in for the labels themselves, whose macro-F1 jumps from cut to cut.
    """
    spread, share = _spread(scores), chances.mean(axis=0)
    cuts = cut_at_share(scores, share) + np.linspace(-1, 1, CUTS_TRIED)[:, None] * spread
    expected = []
    for cut in cuts:
        chosen = sigmoid((scores - cut) / (BLUR * spread))
        chosen_share, both = chosen.mean(axis=0), (chosen * chances).mean(axis=0)
        neither = 1 - chosen_share - share + both
        expected.append(both / (chosen_share + share) + neither / (2 - chosen_share - share))
    return cuts[np.argmax(expected, axis=0), np.arange(len(share))]


def shrinking_slope(predicted: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """For each continuous trait, the slope of the truth on the predictions, under a standard normal prior."""
    predicted, truth = predicted - predicted.mean(axis=0), truth - truth.mean(axis=0)
    products, squares = (predicted * truth).sum(axis=0), (predicted**2).sum(axis=0)
    shrunk = products / (squares + truth.var(axis=0) + 1e-300)
    # Predictions may rank well on far too small a scale. What the rows clearly show then overrules the prior.
    clearly_shown = (products - CLEAR_ERRORS * truth.std(axis=0) * np.sqrt(squares)) / (squares + 1e-300)
    return np.maximum(np.maximum(shrunk, clearly_shown), LEAST_SHRINKING_SLOPE)


def _spread(scores: np.ndarray) -> np.ndarray:
    return scores.std(axis=0) + 1e-6
