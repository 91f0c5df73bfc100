"""`task=scores`: a regression for each continuous trait. Soft labels count as scores."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np

from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import UserError
from mbtibench.core.traits import AXES
from mbtibench.evaluation import regression, statistics
from mbtibench.evaluation.calibration import HeldOut, shrinking_slope
from mbtibench.evaluation.splits import Split
from mbtibench.tasks.base import Predictions, Scores, Targets, Task, Totals, Traits, cut_scores, people_of
from mbtibench.tasks.rule import Rule

CONSTANT = 1e-12  # a spread this much smaller than the values is rounding
FEWEST_TESTED = 10


@dataclass(frozen=True)
class Regression(Task):
    """Each trait is a target, and a model's output has one value for it."""

    decision: Literal["tuned", "plain"] = "tuned"

    model_method: ClassVar[str] = "predict_scores"
    model_form: ClassVar[str] = "regression form"
    description: ClassVar[str] = "a regression per trait"
    headline: ClassVar[str] = "mean/rmse"
    correlation: ClassVar[str] = "pearson"
    higher_is_better: ClassVar[bool] = False
    worst_score: ClassVar[float] = 1e30
    shown: ClassVar[dict[str, str]] = {
        "RMSE": headline,
        "MAE": "mean/mae",
        "Pearson": "mean/pearson",
        "R²": "mean/r2",
        "S-RMSE": "mean/s_rmse",
    }
    baselines: ClassVar[dict[str, str]] = {"baseline": "training mean"}
    legend: ClassVar[str] = (
        "Means over the traits. Errors are on the traits' own scale, and lower is better. "
        "Guessing has a correlation of 0."
    )
    by_trait: ClassVar[tuple[str, ...]] = ("rmse", "mae", "pearson", "spearman", "r2")
    charted: ClassVar[tuple[str, ...]] = ("rmse", "pearson")
    second_opinion: ClassVar[str] = "pearson"
    decisions: ClassVar[dict[str, str]] = {
        "tuned": "predictions were shrunk towards the training mean, by a slope fitted on held-out training data",
        "plain": "the model's own predictions were scored, with no shrinking",
    }
    scale: ClassVar[int] = 1
    decimals: ClassVar[int] = 3
    unit: ClassVar[str] = ""
    unused_settings: ClassVar[tuple[str, ...]] = ("model.balanced", "model.class_weights")

    def view(self, corpus: Corpus) -> Corpus:
        """The scores' halves take the place of the labels, to stratify the folds."""
        if corpus.scores is not None:
            labels = cut_scores(corpus.scores, "median")
            scored = replace(corpus, traits=corpus.score_traits, labels=labels, soft_labels=None, clarity=None)
        elif corpus.soft_labels is not None:
            scored = replace(corpus, scores=corpus.soft_labels, score_traits=corpus.traits)
        else:
            raise UserError(
                f"task=scores needs scores or soft labels, and {corpus.name} has neither; name columns of numbers in "
                "data.trait_columns, or use task=axes" + "".join(f". Note: {note}" for note in corpus.notes)
            )
        return scored.only_with_labels(np.any)

    def describe(self, corpus: Corpus) -> dict[str, Any]:
        scales = {}
        for trait, scores in zip(corpus.traits, self.truth(corpus).T, strict=True):
            known = scores[~np.isnan(scores)]
            figures = len(known), known.mean(), known.std(), known.min(), known.max()
            scales[trait.name] = dict(zip(("count", "mean", "sd", "min", "max"), map(float, figures), strict=True))
        return {"scales": scales}

    def truth(self, corpus: Corpus) -> np.ndarray:
        assert corpus.scores is not None
        return corpus.scores

    def target_classes(self, traits: Traits) -> dict[str, Sequence[str]]:
        return {trait.name: ("score",) for trait in traits}

    def targets(self, corpus: Corpus) -> Targets:
        return Targets([trait.name for trait in corpus.traits], self.truth(corpus), 1, self.kept_authors(corpus))

    def check(self, output: Any, shape: tuple[int, int, int]) -> np.ndarray:
        scores = np.asarray(output)
        if scores.shape != shape[:2] or scores.dtype.kind not in "fiu":
            found = f"{scores.dtype} shaped {scores.shape}"
            raise UserError(f"predict_scores must return (authors, targets) = {shape[:2]} numbers, not {found}")
        if not np.isfinite(scores).all():
            raise UserError("the model returned NaN or infinity in place of a score")
        return scores[:, :, None].astype(np.float64)

    @property
    def needs_held_out(self) -> bool:
        return self.decision == "tuned"

    def aligned(self, output: np.ndarray, its_mean: np.ndarray, wanted_mean: np.ndarray) -> np.ndarray:
        return output - its_mean + wanted_mean

    def fit_rule(self, held_out: HeldOut, training: np.ndarray) -> Rule:
        """Predictions are drawn towards the training mean, as far as the held-out rows fail to bear them out."""
        predicted = held_out.output[:, :, 0].astype(np.float64)
        slopes = shrinking_slope(predicted, held_out.truth)
        return Rule(slopes=slopes, intercepts=training.mean(axis=0) - slopes * predicted.mean(axis=0))

    def calibrated(self, output: np.ndarray, rule: Rule) -> np.ndarray:
        return rule.slopes[:, None] * output + rule.intercepts[:, None] if rule.calibrates else output

    def decide(self, output: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return output[:, :, 0]

    def enter(
        self, into: Predictions, rows: np.ndarray, targets: list[int], output: np.ndarray, weights: np.ndarray
    ) -> None:
        into.decisions[rows[:, None], targets] = self.decide(output, weights)

    def enter_training(
        self, into: Predictions, rows: np.ndarray, targets: list[int], output: Callable[[], Any]
    ) -> None:
        answers, cells = output()[:, :, 0], (rows[:, None], targets)
        into.training_means[cells], into.training_spreads[cells] = answers.mean(axis=0), answers.std(axis=0)

    def weights_by_trait(self, word_weights: np.ndarray, targets: list[int]) -> dict[int, np.ndarray]:
        return dict(zip(targets, word_weights[:, :, 0].T, strict=True))

    def search_merit(self, truth: np.ndarray, answers: np.ndarray, classes: int) -> float:
        return -float(np.mean((answers - truth) ** 2))

    def baseline(self, corpus: Corpus, split: Split) -> Predictions:
        means = np.full(self.truth(corpus).shape, np.nan)
        for trait, (values, kept) in enumerate(zip(self.truth(corpus).T, self.kept_authors(corpus).T, strict=True)):
            for fold in split.folds_for(None, kept):
                means[fold.test, trait] = values[fold.fitted].mean() if len(fold.fitted) else np.nan
        return replace(Predictions.empty(self.truth(corpus)), decisions=means, training_means=means)

    def score(self, predictions: Predictions, corpus: Corpus, split: Split) -> Scores:
        traits = corpus.traits
        if not predictions.is_scored.any(axis=0).all():
            raise UserError("a trait has nobody to test on; leave it out of data.trait_columns, or use protocol=kfold")
        scores = Scores(self.score_totals(self.totals(predictions, traits)))
        scores.add_intervals(self.resample([[predictions]], traits)[0])
        scores.add("baseline", self.score_totals(self.totals(self.baseline(corpus, split), traits)))
        for trait, tested in zip(traits, predictions.is_scored.sum(axis=0).tolist(), strict=True):
            if tested < FEWEST_TESTED:
                scores.notes.append(
                    f"only {tested} test {corpus.unit} have {trait.name}, which counts fully in the means"
                )
        if traits == AXES:
            scores.notes.append("the scores are the soft labels: the probabilities of E, S, F and P")
        return scores

    def totals(self, predictions: Predictions, traits: Traits) -> Totals:
        if not predictions.is_scored.any():
            return {}
        return dict(zip((trait.name for trait in traits), _terms(predictions, traits).sum(axis=0), strict=True))

    def score_totals(self, totals: Totals) -> dict[str, float]:
        return {name: float(value) for name, value in regression.summarise(totals).items()}

    def resample(self, models: Sequence[Sequence[Predictions]], traits: Traits) -> list[dict[str, np.ndarray]]:
        is_tested = np.any([each.is_scored for seeds in models for each in seeds], axis=(0, 2))
        _, person_of_row = np.unique(people_of(models)[is_tested], return_inverse=True)
        terms = np.stack([_terms(each, traits)[is_tested] for seeds in models for each in seeds], axis=1)
        by_person = np.zeros((person_of_row.max() + 1, *terms.shape[1:]))
        np.add.at(by_person, person_of_row, terms)
        blocks = [np.tensordot(weights, by_person, 1) for weights in statistics.resampling_weights(len(by_person))]
        by_run = iter(np.concatenate(blocks).transpose(1, 2, 0, 3))  # (runs, traits, resamples, terms)
        names = [trait.name for trait in traits]
        return [
            statistics.over_seeds([regression.summarise(dict(zip(names, next(by_run), strict=True))) for _ in seeds])
            for seeds in models
        ]

    def columns(self, predictions: Predictions, ids: np.ndarray, traits: Traits) -> dict[str, list[Any]]:
        return {
            f"{trait.name}/{name}": _cells(values[ids, index], predictions.is_scored[ids, index] | (name == "true"))
            for index, trait in enumerate(traits)
            for name, values in _by_column(predictions).items()
        }

    def from_columns(
        self, columns: Mapping[str, list[str]], ids: np.ndarray, traits: Traits, authors: int
    ) -> Predictions:
        predictions = self.no_predictions(authors, traits)
        for index, trait in enumerate(traits):
            for name, values in _by_column(predictions).items():
                values[ids, index] = [float(cell or "nan") for cell in columns[f"{trait.name}/{name}"]]
        return predictions

    def no_predictions(self, authors: int, traits: Traits) -> Predictions:
        return Predictions.empty(np.full((authors, len(traits)), np.nan))

    def answer(self, predictions: Predictions, author: int, traits: Traits) -> list[dict[str, Any]]:
        return [{"score": score} for score in predictions.decisions[author].tolist()]


def _cells(values: np.ndarray, is_shown: np.ndarray) -> list[Any]:
    return ["" if math.isnan(value) else value for value in np.where(is_shown, values, np.nan).tolist()]


def _by_column(predictions: Predictions) -> dict[str, np.ndarray]:
    training = {"training_mean": predictions.training_means, "training_spread": predictions.training_spreads}
    return {"true": predictions.labels, "predicted": predictions.decisions, **training}


def _terms(predictions: Predictions, traits: Traits) -> np.ndarray:
    """(authors, traits, terms)"""
    axes = traits if traits == AXES else [None] * len(traits)
    columns = zip(predictions.labels.T, predictions.decisions.T, _own_parts(predictions).T, axes, strict=True)
    return np.stack([regression.terms(*column) for column in columns], axis=1)


def _own_parts(predictions: Predictions) -> np.ndarray:
    """What is correlated with the truth: each prediction, standardised as its model's training answers are.

    Both move against a fold's test rows. Left in, the mean would make noise correlate at -1 under leave-one-out, and
    the spread at about -0.2, since a model is boldest when the rows that contradict it are the ones held out.
    """
    spreads = predictions.training_spreads
    is_constant = spreads <= CONSTANT * np.abs(predictions.decisions)
    return np.where(is_constant, 0, (predictions.decisions - predictions.training_means) / np.maximum(spreads, 1e-300))


TASK = Regression
