"""Scores from predictions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mbtibench.core.traits import AXES, TYPES, Trait, type_indices

CALIBRATION_BINS = 10


def confusion(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Counts, with true classes down the rows."""
    cells = truth.astype(np.int64) * classes + predicted
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """0 where there is nothing to divide by."""
    return np.divide(top, bottom, out=np.zeros(np.shape(top)), where=bottom > 0)


def _hits(matrix: np.ndarray) -> np.ndarray:
    return np.diagonal(matrix, axis1=-2, axis2=-1)


def recall(matrix: np.ndarray) -> np.ndarray:
    """Per class, from confusion matrices."""
    return ratio(_hits(matrix), matrix.sum(-1))


def precision(matrix: np.ndarray) -> np.ndarray:
    """Per class, from confusion matrices."""
    return ratio(_hits(matrix), matrix.sum(-2))


def accuracy(matrix: np.ndarray) -> np.ndarray:
    """The share of right answers in confusion matrices."""
    return ratio(_hits(matrix).sum(-1), matrix.sum((-2, -1)))


def balanced_accuracy(matrix: np.ndarray) -> np.ndarray:
    """The mean recall of the true classes. With one pole alone it is one half: a constant guess would be perfect."""
    true_classes = (matrix.sum(-1) > 0).sum(-1)
    lacks_a_pole = (true_classes < 2) & (matrix.shape[-1] == 2)
    return np.where(lacks_a_pole, 0.5, ratio(recall(matrix).sum(-1), true_classes))


def macro_f1(matrix: np.ndarray) -> np.ndarray:
    """Both poles always count, so a constant guess cannot pass one half. A type counts if it is true or predicted."""
    appearances = matrix.sum(-1) + matrix.sum(-2)
    counted = (appearances > 0) | (matrix.shape[-1] == 2)
    return ratio(ratio(2 * _hits(matrix), appearances).sum(-1), counted.sum(-1))


def matthews(matrix: np.ndarray) -> np.ndarray:
    """The correlation of true and predicted classes: 0 for any guess that ignores the text."""
    true, predicted, total = matrix.sum(-1), matrix.sum(-2), matrix.sum((-2, -1))
    spreads = [(counts * (total[..., None] - counts)).sum(-1).clip(0) for counts in (true, predicted)]
    return ratio(_hits(matrix).sum(-1) * total - (true * predicted).sum(-1), np.sqrt(spreads[0] * spreads[1]))


def auc(truth: np.ndarray, chances: np.ndarray) -> float | None:
    """The chance that a positive outranks a negative, ties counting half; None if a class is missing."""
    positives, negatives = chances[truth == 1], np.sort(chances[truth == 0])
    if not len(positives) or not len(negatives):
        return None
    beaten = np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    return float(beaten.mean() / (2 * len(negatives)))


def mean_squared_error(truth: np.ndarray, chances: np.ndarray) -> float:
    return float(np.mean((chances - truth) ** 2))


def calibration_error(truth: np.ndarray, chances: np.ndarray) -> float:
    """The mean gap between probability and outcome, over ten bins with equally many authors."""
    # Authors with equal probabilities share their outcomes, or their order in the file would decide their bins.
    distinct, members, sizes = np.unique(chances, return_inverse=True, return_counts=True)
    gaps = np.repeat(distinct - np.bincount(members, truth) / sizes, sizes)
    return float(sum(abs(gaps_in_bin.sum()) for gaps_in_bin in np.array_split(gaps, CALIBRATION_BINS)) / len(gaps))


# A score added to these tables gets a mean and a baseline, in result.json, MLflow and the report.
# These take float confusion matrices shaped (..., classes, classes), and also get an interval.
SCORES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "accuracy": accuracy,
    "balanced_accuracy": balanced_accuracy,
    "macro_f1": macro_f1,
    "mcc": matthews,
}
# These take one trait's labels, hard or soft, and the probabilities of label 1. None or NaN leaves it out.
ProbabilityScore = Callable[[np.ndarray, np.ndarray], float | None]
PROBABILITY_SCORES: dict[str, ProbabilityScore] = {"auc": auc, "brier": mean_squared_error, "ece": calibration_error}
SOFT_SCORES: dict[str, ProbabilityScore] = {
    "soft_mae": lambda soft, chances: float(np.abs(chances - soft).mean()),
    "soft_rmse": lambda soft, chances: mean_squared_error(soft, chances) ** 0.5,
}
HEADLINE = "mean/macro_f1"


@dataclass(frozen=True, eq=False)
class Outcome:
    """True and predicted classes of the authors who were scored on one trait, or on the whole type."""

    authors: np.ndarray
    truth: np.ndarray
    predicted: np.ndarray
    classes: int

    @property
    def confusion(self) -> np.ndarray:
        return confusion(self.truth, self.predicted, self.classes)


def outcomes(traits: tuple[Trait, ...], labels: np.ndarray, decisions: np.ndarray) -> dict[str, Outcome]:
    """`decisions` is (authors, traits), with -1 where an author was not scored."""
    found = {}
    for column, trait in enumerate(traits):
        scored = np.flatnonzero(decisions[:, column] >= 0)
        found[trait.name] = Outcome(scored, labels[scored, column], decisions[scored, column], 2)
    if traits == AXES and len(scored := np.flatnonzero((decisions >= 0).all(axis=1))):
        found["type"] = Outcome(scored, type_indices(labels[scored]), type_indices(decisions[scored]), len(TYPES))
    return found


def summarise(confusions: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Every score of every confusion matrix, and its mean over the traits."""
    scores: dict[str, np.ndarray] = {}
    for name, score in SCORES.items():
        values = {target: score(matrix.astype(np.float64, copy=False)) for target, matrix in confusions.items()}
        values["mean"] = np.mean([value for target, value in values.items() if target != "type"], axis=0)
        scores |= {f"{target}/{name}": value for target, value in values.items()}
    return scores


def decision_scores(traits: tuple[Trait, ...], found: dict[str, Outcome]) -> dict[str, float]:
    """Every score that needs decisions alone, with precision and recall for each pole."""
    matrices = {target: outcome.confusion for target, outcome in found.items()}
    scores = {name: float(value) for name, value in summarise(matrices).items()}
    return scores | pole_scores(traits, matrices)


def pole_scores(traits: tuple[Trait, ...], matrices: dict[str, np.ndarray]) -> dict[str, float]:
    """Precision and recall for each pole, from each trait's confusion matrix."""
    scores: dict[str, float] = {}
    for trait in traits:
        for name, score in (("precision", precision), ("recall", recall)):
            values = zip(trait.poles, score(matrices[trait.name]).tolist(), strict=True)
            scores |= {f"{trait.name}/{name}_{pole}": value for pole, value in values}
    return scores


def probability_scores(
    traits: tuple[Trait, ...], truth: np.ndarray, probabilities: np.ndarray, table: dict[str, ProbabilityScore]
) -> dict[str, float]:
    """`probabilities` is (authors, traits): that of label 1, or NaN where an author was not scored."""
    scores: dict[str, float] = {}
    for name, score in table.items():
        values = {}
        for trait, labels, chances in zip(traits, truth.T, probabilities.T, strict=True):
            scored = ~np.isnan(chances)
            if scored.any() and (value := score(labels[scored], chances[scored])) is not None and np.isfinite(value):
                values[trait.name] = float(value)
        if len(values) == len(traits):
            values["mean"] = float(np.mean(list(values.values())))
        scores |= {f"{target}/{name}": value for target, value in values.items()}
    return scores
