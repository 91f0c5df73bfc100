"""Scores of predicted numbers. Each follows from sums over the authors, so folds add up and resamples are cheap."""

import numpy as np

from mbtibench.core.traits import Trait
from mbtibench.evaluation.metrics import ratio

BINS = 9  # of S-RMSE and S-MAE
SECOND_LETTERS = "INFP"  # the poles that MbtiBench's soft labels give the probability of
_CORRELATION_TERMS = 5
_PLAIN_TERMS = 3 + 2 * _CORRELATION_TERMS


def bin_errors(soft: np.ndarray, predicted: np.ndarray, axis: Trait) -> np.ndarray:
    """How many of MbtiBench's bins lie between probabilities of an axis's second pole.

    A probability of exactly 1 has a bin of its own there, so the axis must first face as it does in that corpus.
    """
    both = np.stack([soft, predicted]).clip(0, 1)
    facing = both if axis.poles[1] in SECOND_LETTERS else 1 - both
    true_bins, predicted_bins = np.floor((BINS * facing).round(9))
    return np.abs(predicted_bins - true_bins)


def terms(truth: np.ndarray, predicted: np.ndarray, correlated: np.ndarray, axis: Trait | None) -> np.ndarray:
    """(authors, terms) of one trait, zero where `predicted` is NaN.

    `correlated` stands for the predictions in the correlations. With an `axis`, the truth is its soft labels.
    """
    is_scored = ~np.isnan(predicted)
    found = np.zeros((len(truth), _PLAIN_TERMS + (2 if axis else 0)))
    if not is_scored.any():
        return found
    centre = np.nanmean(truth)  # any number would do; this one keeps the sums of squares exact
    truth, predicted, correlated = truth[is_scored], predicted[is_scored], correlated[is_scored]
    correlated = correlated - correlated[0]
    errors = predicted - truth
    columns = [np.ones(len(truth)), errors**2, np.abs(errors)]
    columns += _correlation_terms(truth - centre, correlated) + _correlation_terms(_ranks(truth), _ranks(correlated))
    if axis:
        apart = bin_errors(truth, predicted, axis)
        columns += [apart**2, apart]
    found[is_scored] = np.stack(columns, axis=1)
    return found


def summarise(totals: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """From each trait's summed terms, shaped (..., terms): its scores, and their means over the traits."""
    by_trait = {trait: _scores(np.moveaxis(sums, -1, 0)) for trait, sums in totals.items()}
    first = next(iter(by_trait.values()))
    by_trait["mean"] = {name: np.mean([scores[name] for scores in by_trait.values()], axis=0) for name in first}
    return {f"{trait}/{name}": value for trait, scores in by_trait.items() for name, value in scores.items()}


def _scores(sums: np.ndarray) -> dict[str, np.ndarray]:
    means = sums / np.maximum(sums[0], 1)
    _, squared_error, absolute_error = means[:3]
    of_values, of_ranks = np.split(means[3:_PLAIN_TERMS], 2)
    true_variance = _variance(*of_values[:2])
    scores = {
        "rmse": np.sqrt(squared_error),
        "mae": absolute_error,
        "pearson": _correlation(*of_values),
        "spearman": _correlation(*of_ranks),
        "r2": ratio(true_variance - squared_error, true_variance),
    }
    if len(means) > _PLAIN_TERMS:
        scores |= {"s_rmse": np.sqrt(means[-2]), "s_mae": means[-1]}
    return scores


def _correlation_terms(a: np.ndarray, b: np.ndarray) -> list[np.ndarray]:
    return [a, a**2, b, b**2, a * b]


def _correlation(a: np.ndarray, aa: np.ndarray, b: np.ndarray, bb: np.ndarray, ab: np.ndarray) -> np.ndarray:
    """From the means of `_correlation_terms`; 0 if either side is constant."""
    return ratio(ab - a * b, np.sqrt(_variance(a, aa) * _variance(b, bb)))


def _variance(mean: np.ndarray, mean_square: np.ndarray) -> np.ndarray:
    variance = mean_square - mean**2
    return np.where(variance > 1e-12 * mean_square, variance, 0)


def _ranks(values: np.ndarray) -> np.ndarray:
    """From 0 to 1. Equal values share the mean of their ranks."""
    _, members, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return ((np.cumsum(sizes) - sizes / 2) / len(values))[members]
