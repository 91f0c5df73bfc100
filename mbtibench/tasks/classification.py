"""What the tasks with classes share: models return probabilities, and every trait is scored on its two poles."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import UserError
from mbtibench.evaluation import metrics, statistics
from mbtibench.evaluation.splits import Split
from mbtibench.tasks import baselines
from mbtibench.tasks.base import Predictions, Scores, Task, Totals, Traits

SUM_TOLERANCE = 1e-2  # half precision is that coarse


@dataclass(frozen=True)
class Classification(Task):
    """Subclasses say what the targets are, and how their classes map to the traits' poles."""

    headline: ClassVar[str] = metrics.HEADLINE
    worst_score: ClassVar[float] = 0.0
    shown: ClassVar[dict[str, str]] = {"macro-F1": headline, "accuracy": "mean/accuracy", "whole type": "type/accuracy"}

    def check(self, output: Any, shape: tuple[int, int, int]) -> np.ndarray:
        probabilities = np.asarray(output)
        if probabilities.shape != shape or probabilities.dtype.kind not in "fiub":
            found = f"{probabilities.dtype} shaped {probabilities.shape}"
            raise UserError(f"predict_proba must return (authors, targets, classes) = {shape} numbers, not {found}")
        if not np.isfinite(probabilities).all():
            raise UserError("the model returned NaN or infinity in place of a probability")
        if (probabilities < 0).any() or (np.abs(probabilities.sum(axis=2) - 1) > SUM_TOLERANCE).any():
            raise UserError("the model returned no probabilities: they must be from 0 to 1, and add up to 1")
        return probabilities

    def decide(self, output: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return (output * weights).argmax(axis=2)

    def search_merit(self, truth: np.ndarray, answers: np.ndarray, classes: int) -> float:
        return float(metrics.macro_f1(metrics.confusion(truth, answers, classes)))

    def score(self, predictions: Predictions, corpus: Corpus, split: Split) -> Scores:
        outcomes = metrics.outcomes(corpus.traits, corpus.labels, predictions.decisions)
        if any(not len(outcome.authors) for outcome in outcomes.values()):
            raise UserError("an axis has nobody to test on; raise task.clearest")
        scores = Scores(_point_estimates(predictions, corpus))
        for name, samples in self.resample([[predictions]], corpus.traits)[0].items():
            scores.metrics[f"{name}_low"], scores.metrics[f"{name}_high"] = statistics.interval(samples)
        baseline = self._baseline(corpus, split, with_types="type" in outcomes)
        scores.metrics |= {f"baseline/{name}": value for name, value in baseline.items()}

        for name, outcome in outcomes.items():
            scores.confusion[name] = outcome.confusion.tolist()
            if len(np.unique(outcome.predicted)) == 1:
                scores.one_class.append(name)
            if outcome.classes == 2 and len(np.unique(outcome.truth)) == 1:
                tested = f"{len(outcome.truth)} test {corpus.unit}"
                scores.notes.append(f"all {tested} have one pole of {name}; its scores say little")
        return scores

    def totals(self, predictions: Predictions, traits: Traits) -> Totals:
        outcomes = metrics.outcomes(traits, predictions.labels, predictions.decisions)
        if not any(len(outcome.authors) for outcome in outcomes.values()):
            return {}
        return {name: outcome.confusion for name, outcome in outcomes.items()}

    def score_totals(self, totals: Totals) -> dict[str, float]:
        return {name: float(value) for name, value in metrics.summarise(totals).items()}

    def resample(self, models: Sequence[Sequence[Predictions]], traits: Traits) -> list[dict[str, np.ndarray]]:
        outcomes = [[metrics.outcomes(traits, each.labels, each.decisions) for each in seeds] for seeds in models]
        # A stored run knows the duplicates among its own test authors, and takes the others for themselves.
        people = np.min([each.people for seeds in models for each in seeds], axis=0)
        return statistics.bootstrap(outcomes, people=people)

    def columns(self, predictions: Predictions, ids: np.ndarray, traits: Traits) -> dict[str, list[Any]]:
        columns = {}
        for index, trait in enumerate(traits):
            poles = np.array([*trait.poles, ""])  # -1, not scored, picks the last
            chances = predictions.probabilities[ids, index].round(8).tolist()
            columns[f"{trait.name}/true"] = poles[predictions.labels[ids, index]].tolist()
            columns[f"{trait.name}/predicted"] = poles[predictions.decisions[ids, index]].tolist()
            columns[f"{trait.name}/p_{trait.poles[1]}"] = ["" if math.isnan(chance) else chance for chance in chances]
        return columns

    def from_columns(
        self, columns: Mapping[str, list[str]], ids: np.ndarray, traits: Traits, authors: int
    ) -> Predictions:
        predictions = Predictions.empty(np.zeros((authors, len(traits)), np.int8))
        for index, trait in enumerate(traits):
            label_of = {trait.poles[0]: 0, trait.poles[1]: 1, "": -1}
            chances = columns[f"{trait.name}/p_{trait.poles[1]}"]
            predictions.labels[ids, index] = [label_of[cell] for cell in columns[f"{trait.name}/true"]]
            predictions.decisions[ids, index] = [label_of[cell] for cell in columns[f"{trait.name}/predicted"]]
            predictions.probabilities[ids, index] = [float(cell or "nan") for cell in chances]
        return predictions

    def _baseline(self, corpus: Corpus, split: Split, with_types: bool) -> dict[str, float]:
        kept = self.kept_authors(corpus)
        scores = _point_estimates(baselines.majority(corpus, split, kept), corpus)
        if with_types:
            by_type = _point_estimates(baselines.commonest_type(corpus, split, kept), corpus)
            scores |= {name: value for name, value in by_type.items() if name.startswith("type/")}
        if corpus.soft_labels is not None:
            means = baselines.training_means(corpus.soft_labels, corpus, split, kept)
            scores |= metrics.probability_scores(corpus.traits, corpus.soft_labels, means, metrics.SOFT_SCORES)
        return scores


def _point_estimates(predictions: Predictions, corpus: Corpus) -> dict[str, float]:
    traits, chances = corpus.traits, predictions.probabilities
    scores = metrics.decision_scores(traits, metrics.outcomes(traits, corpus.labels, predictions.decisions))
    scores |= metrics.probability_scores(traits, corpus.labels, chances, metrics.PROBABILITY_SCORES)
    if corpus.soft_labels is not None:
        scores |= metrics.probability_scores(traits, corpus.soft_labels, chances, metrics.SOFT_SCORES)
    return scores
