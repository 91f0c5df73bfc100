"""What the tasks with classes share: models return probabilities, and every trait is scored on its two poles."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np

from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import UserError
from mbtibench.core.traits import MISSING, TYPES, type_indices
from mbtibench.evaluation import calibration, metrics, regression, statistics
from mbtibench.evaluation.calibration import HeldOut
from mbtibench.evaluation.splits import Split
from mbtibench.evaluation.thresholds import one_hot
from mbtibench.tasks import baselines
from mbtibench.tasks.base import Predictions, Scores, Task, Totals, Traits, people_of
from mbtibench.tasks.rule import Rule

SUM_TOLERANCE = 1e-2  # half precision is that coarse
HIGHEST_FLOOR = 0.005  # for a model, such as a tree, that has no small probabilities but 0


@dataclass(frozen=True)
class Classification(Task):
    """Subclasses say what the targets are, and how their classes map to the traits' poles."""

    decision: Literal["tuned", "likeliest", "plain"] = "tuned"

    model_method: ClassVar[str] = "predict_proba"
    model_form: ClassVar[str] = "form for classes"
    headline: ClassVar[str] = metrics.HEADLINE
    correlation: ClassVar[str] = "mcc"
    worst_score: ClassVar[float] = 0.0
    shown: ClassVar[dict[str, str]] = {
        "macro-F1": headline,
        "accuracy": "mean/accuracy",
        "likeliest acc.": "likeliest/mean/accuracy",
        "whole type": "type/accuracy",
    }
    baselines: ClassVar[dict[str, str]] = {"baseline": "majority baseline", "chance": "chance"}
    legend: ClassVar[str] = (
        "Percent, as means over the traits. Macro-F1, accuracy and whole type score the same answers, which are tuned "
        "for macro-F1 unless task.decision says otherwise. Likeliest acc. is the accuracy of the likelier pole."
    )
    by_trait: ClassVar[tuple[str, ...]] = ("macro_f1", "accuracy", "auc")
    charted: ClassVar[tuple[str, ...]] = ("macro_f1",)
    second_opinion: ClassVar[str] = "accuracy"
    guessing: ClassVar[float | None] = 0.5
    decisions: ClassVar[dict[str, str]] = {
        "tuned": "decision thresholds were set for macro-F1 on held-out parts of the training data",
        "likeliest": "the answer was the likeliest class, after calibration on held-out parts of the training data",
        "plain": "the model's own answers were scored, with no tuned threshold",
    }

    @abstractmethod
    def by_pole(self, by_class: np.ndarray) -> np.ndarray:
        """From (authors, targets, classes) probabilities to (authors, traits, 2)."""

    @abstractmethod
    def by_class(self, by_pole: np.ndarray) -> np.ndarray:
        """The reverse of `by_pole`, for traits that are independent."""

    def describe(self, corpus: Corpus) -> dict[str, Any]:
        by_trait = zip(corpus.traits, corpus.labels.T, strict=True)
        counts = {
            trait.name: np.bincount(labels[labels != MISSING], minlength=2).tolist() for trait, labels in by_trait
        }
        if not corpus.has_types:
            return {"pole_counts": counts}
        types = type_indices(corpus.labels[corpus.has_every_label])
        return {"pole_counts": counts, "type_counts": np.bincount(types, minlength=len(TYPES)).tolist()}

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

    @property
    def needs_held_out(self) -> bool:
        return self.decision != "plain"

    def aligned(self, output: np.ndarray, its_mean: np.ndarray, wanted_mean: np.ndarray) -> np.ndarray:
        moved = output * (wanted_mean + 1e-9) / (its_mean + 1e-9)
        return moved / moved.sum(axis=2, keepdims=True)

    def fit_rule(self, held_out: HeldOut, training: np.ndarray) -> Rule:
        poles = self.by_pole(held_out.output.astype(np.float64))
        labels, training_labels = (self._labels(y, held_out.output.shape[2]) for y in (held_out.truth, training))
        smallest = poles.min(axis=(0, 2), where=poles > 0, initial=1)
        rule = Rule(floors=np.clip(smallest / 2, 1e-300, HIGHEST_FLOOR))
        scores = rule.log_odds(poles)
        slopes, intercepts = calibration.fit_sigmoid(scores, labels)
        rule = replace(rule, slopes=slopes, intercepts=intercepts)
        if self.decision == "likeliest":
            return rule
        if len(labels) < calibration.ENOUGH_ROWS:
            cuts = calibration.cut_at_share(scores, training_labels.mean(axis=0))
        else:
            cuts = calibration.cut_for_macro_f1(scores, rule.chances(scores))
        # Each pole is weighted by the other's probability at the cut, so that the two are level there.
        return replace(rule, weights=self.by_class(_both_poles(1 - rule.chances(cuts[None])))[0])

    def calibrated(self, output: np.ndarray, rule: Rule) -> np.ndarray:
        if not rule.calibrates:
            return output
        return self.by_class(_both_poles(rule.chances(rule.log_odds(self.by_pole(output.astype(np.float64))))))

    def decide(self, output: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return (output * weights).argmax(axis=2)

    def search_merit(self, truth: np.ndarray, answers: np.ndarray, classes: int) -> float:
        return float(metrics.macro_f1(metrics.confusion(truth, answers, classes)))

    def baseline(self, corpus: Corpus, split: Split) -> Predictions:
        return baselines.majority(corpus, split, self.kept_authors(corpus))

    def score(self, predictions: Predictions, corpus: Corpus, split: Split) -> Scores:
        outcomes = metrics.outcomes(corpus.traits, corpus.labels, predictions.decisions)
        if any(not len(outcome.authors) for outcome in outcomes.values()):
            raise UserError("a trait has nobody to test on; raise task.clearest, or use protocol=kfold")
        scores = Scores(_point_estimates(predictions, corpus))
        scores.add_intervals(self.resample([[predictions]], corpus.traits)[0])
        by_prefix = self._baselines(corpus, split, with_types="type" in outcomes)
        if ((predictions.likeliest >= 0) == (predictions.decisions >= 0)).all():
            likeliest = replace(predictions, decisions=predictions.likeliest)
            by_prefix["likeliest"] = self.score_totals(self.totals(likeliest, corpus.traits))
        for prefix, own in by_prefix.items():
            scores.add(prefix, own)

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
        return statistics.bootstrap(outcomes, people=people_of(models))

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
        predictions = self.no_predictions(authors, traits)
        for index, trait in enumerate(traits):
            label_of = {trait.poles[0]: 0, trait.poles[1]: 1, "": -1}
            chances = columns[f"{trait.name}/p_{trait.poles[1]}"]
            predictions.labels[ids, index] = [label_of[cell] for cell in columns[f"{trait.name}/true"]]
            predictions.decisions[ids, index] = [label_of[cell] for cell in columns[f"{trait.name}/predicted"]]
            predictions.probabilities[ids, index] = [float(cell or "nan") for cell in chances]
        return predictions

    def no_predictions(self, authors: int, traits: Traits) -> Predictions:
        return Predictions.empty(np.zeros((authors, len(traits)), np.int8))

    def answer(self, predictions: Predictions, author: int, traits: Traits) -> list[dict[str, Any]]:
        answers = zip(traits, predictions.decisions[author], predictions.probabilities[author].tolist(), strict=True)
        return [
            {"pole": trait.poles[label], "probabilities": {trait.poles[0]: 1 - chance, trait.poles[1]: chance}}
            for trait, label, chance in answers
        ]

    def _labels(self, y: np.ndarray, classes: int) -> np.ndarray:
        """From (authors, targets) classes to (authors, traits) labels."""
        return self.by_pole(one_hot(y, classes))[:, :, 1].astype(np.float64)

    def _baselines(self, corpus: Corpus, split: Split, with_types: bool) -> dict[str, dict[str, float]]:
        """The scores of the majority, and those to be expected of guesses in proportion to the training shares."""
        kept = self.kept_authors(corpus)
        by_pole = self.baseline(corpus, split)
        majority = _point_estimates(by_pole, corpus)
        guesses = {
            trait.name: baselines.expected_confusion(labels, _both_poles(shares))
            for trait, labels, shares in zip(corpus.traits, corpus.labels.T, by_pole.probabilities.T, strict=True)
        }
        if with_types:
            type_shares = baselines.type_shares(corpus, split, kept)
            by_type = _point_estimates(baselines.commonest_type(corpus, type_shares), corpus)
            majority |= {name: value for name, value in by_type.items() if name.startswith("type/")}
            guesses["type"] = baselines.expected_confusion(type_indices(corpus.labels), type_shares)
        if corpus.soft_labels is not None:
            means = baselines.training_means(corpus.soft_labels, corpus, split, kept)
            majority |= _soft_scores(corpus.traits, corpus.soft_labels, means)
        return {
            "baseline": majority,
            "chance": self.score_totals(guesses) | metrics.pole_scores(corpus.traits, guesses),
        }


def _both_poles(second: np.ndarray) -> np.ndarray:
    return np.stack([1 - second, second], axis=-1)


def _point_estimates(predictions: Predictions, corpus: Corpus) -> dict[str, float]:
    traits, chances = corpus.traits, predictions.probabilities
    scores = metrics.decision_scores(traits, metrics.outcomes(traits, corpus.labels, predictions.decisions))
    scores |= metrics.probability_scores(traits, corpus.labels, chances, metrics.PROBABILITY_SCORES)
    if corpus.soft_labels is not None:
        scores |= _soft_scores(traits, corpus.soft_labels, chances)
    return scores


def _soft_scores(traits: Traits, soft_labels: np.ndarray, chances: np.ndarray) -> dict[str, float]:
    scores = metrics.probability_scores(traits, soft_labels, chances, metrics.SOFT_SCORES)
    if np.isnan(chances).all(axis=0).any():
        return scores
    columns = zip(traits, soft_labels.T, chances.T, strict=True)
    totals = {axis.name: regression.terms(soft, own, own, axis).sum(axis=0) for axis, soft, own in columns}
    return scores | {name: float(value) for name, value in regression.summarise(totals).items() if "/s_" in name}
