"""What every task provides.

A *trait* is what a corpus labels, and a *target* is what a model is fitted to: the four axes are four targets under
`task=axes`, and one under `task=types`. A model's *output* for some authors is shaped (authors, targets, classes).
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import UserError
from mbtibench.core.settings import Share
from mbtibench.core.traits import MISSING, Trait
from mbtibench.evaluation import statistics
from mbtibench.evaluation.calibration import HeldOut
from mbtibench.evaluation.splits import Split
from mbtibench.tasks.rule import Rule

Traits = tuple[Trait, ...]
Totals = dict[str, np.ndarray]  # sums over authors, from which scores follow; those of several folds add up


@dataclass(frozen=True, eq=False)
class Targets:
    """What a job's models are fitted to."""

    names: list[str]
    values: np.ndarray  # (authors, targets)
    classes: int  # of each target; 1 for a score
    kept: np.ndarray  # (authors, targets): who counts on each

    @property
    def has_classes(self) -> bool:
        return self.classes > 1


@dataclass(frozen=True, eq=False)
class Predictions:
    """A row for each author of the corpus. An author's id is their position in it."""

    labels: np.ndarray  # (authors, traits): poles as integers, or scores as floats
    decisions: np.ndarray  # like the labels; -1 or NaN where the author was not scored
    probabilities: np.ndarray  # (authors, traits), of label 1; NaN where there is none
    folds: np.ndarray  # (authors,): the fold that held the author out, or -1
    people: np.ndarray  # (authors,): the id of the first of each one's duplicates
    likeliest: np.ndarray  # like `decisions`, by the probabilities alone. Scored, and not stored
    training_means: np.ndarray  # (authors, traits): of the answers of each one's model for its training rows, or 0
    training_spreads: np.ndarray  # (authors, traits): of the same, or 1

    @classmethod
    def empty(cls, labels: np.ndarray) -> "Predictions":
        """With nobody scored yet."""
        unknown = np.full(labels.shape, np.nan)
        decisions = unknown.copy() if labels.dtype.kind == "f" else np.full(labels.shape, -1, np.int8)
        folds, people = np.full(len(labels), -1), np.arange(len(labels))
        return cls(
            labels, decisions, unknown, folds, people, decisions.copy(), np.zeros(labels.shape), np.ones(labels.shape)
        )

    @property
    def is_scored(self) -> np.ndarray:
        """(authors, traits)"""
        return ~np.isnan(self.decisions) if self.decisions.dtype.kind == "f" else self.decisions >= 0


@dataclass
class Scores:
    """What a task makes of a run's predictions. docs/runs.md describes each field."""

    metrics: dict[str, float]
    confusion: dict[str, list[list[int]]] = field(default_factory=dict)
    one_class: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, prefix: str, metrics: Mapping[str, float]) -> None:
        """Further metrics, such as a baseline's."""
        self.metrics |= {f"{prefix}/{name}": value for name, value in metrics.items()}

    def add_intervals(self, resampled: Mapping[str, np.ndarray]) -> None:
        """The ends of each metric's interval."""
        for name, samples in resampled.items():
            self.metrics[f"{name}_low"], self.metrics[f"{name}_high"] = statistics.interval(samples)


@dataclass(frozen=True)
class Task(ABC):
    """Fields are the settings of its file in conf/task."""

    clearest: Share

    model_method: ClassVar[str]  # the method of a model that gives its output
    model_form: ClassVar[str]  # what a model without that method is said to lack
    unused_settings: ClassVar[tuple[str, ...]] = ()  # of models
    description: ClassVar[str]  # of how its models work, for legends
    suffix: ClassVar[str] = ""  # after a model's name, where tasks share a table
    headline: ClassVar[str]  # the metric that ranks, and that searches and sweepers optimise
    correlation: ClassVar[str]  # the metric that is 0 for any guess
    higher_is_better: ClassVar[bool] = True
    worst_score: ClassVar[float]  # what a sweeper is told of a failed job
    shown: ClassVar[dict[str, str]]  # the metrics of a ranked table, by their titles; the headline first
    baselines: ClassVar[dict[str, str]]  # the prefix of each one's metrics, and the name of its row
    legend: ClassVar[str]  # explains the shown metrics
    by_trait: ClassVar[tuple[str, ...]]  # the measures in the report's table of the traits, such as "rmse"
    charted: ClassVar[tuple[str, ...]]  # those that it also draws
    second_opinion: ClassVar[str]  # the measure that it quotes beside the headline
    guessing: ClassVar[float | None] = None  # the headline of chance, for stored runs that lack that baseline
    decisions: ClassVar[dict[str, str]] = {}  # for a paper: what each value of `task.decision` does
    scale: ClassVar[int] = 100  # of scores, as they are shown
    decimals: ClassVar[int] = 1
    unit: ClassVar[str] = " %"

    @property
    def headline_title(self) -> str:
        return next(iter(self.shown))

    def text(self, value: float | None) -> str:
        """A score as a table's cell."""
        return "" if value is None else f"{self.scale * value:.{self.decimals}f}"

    def beats_guessing(self, metrics: Mapping[str, float], trait: str) -> bool:
        """Whether a run's answers on a trait clearly go with the truth."""
        return metrics.get(f"{trait}/{self.correlation}_low", 1) > 0

    def merit(self, headline: float) -> float:
        """The headline score, turned so that more is better."""
        return headline if self.higher_is_better else -headline

    def kept_authors(self, corpus: Corpus) -> np.ndarray:
        """(authors, traits): those with a label; of them, the top share by clarity, and all who tie at the cut."""
        is_labelled = corpus.labels != MISSING
        if self.clearest == 1:
            return is_labelled
        if corpus.clarity is None:
            raise UserError(f"task.clearest needs clarity scores or soft labels, and {corpus.name} has neither")
        counts = np.ceil((self.clearest * is_labelled.sum(axis=0)).round(9)).clip(1).astype(int)
        clarity = np.where(is_labelled, corpus.clarity, -1)
        return clarity >= np.sort(clarity, axis=0)[-counts, np.arange(len(counts))]

    # From a corpus to what models learn.

    @abstractmethod
    def view(self, corpus: Corpus) -> Corpus:
        """The corpus with this task's traits, and only the authors who have them. Other methods take this view."""

    @abstractmethod
    def describe(self, corpus: Corpus) -> dict[str, Any]:
        """The fields of a record's `data` that sum up the labels."""

    def truth(self, corpus: Corpus) -> np.ndarray:
        """(authors, traits): what the answers are compared with."""
        return corpus.labels

    def suits(self, traits: Traits) -> bool:
        """Whether a corpus with these traits can have this task."""
        return True

    @abstractmethod
    def target_classes(self, traits: Traits) -> dict[str, Sequence[str]]:
        """Each target's name, with the names of its classes."""

    @abstractmethod
    def targets(self, corpus: Corpus) -> Targets:
        """What models are fitted to. Raises a UserError if the corpus does not suit the task."""

    # From a model's output to answers.

    @abstractmethod
    def check(self, output: Any, shape: tuple[int, int, int]) -> np.ndarray:
        """A model's output as an array, or a UserError if it is no answer to this task."""

    @property
    def needs_held_out(self) -> bool:
        """Whether `fit_rule` should be called for each fitted model."""
        return False

    @abstractmethod
    def aligned(self, output: np.ndarray, its_mean: np.ndarray, wanted_mean: np.ndarray) -> np.ndarray:
        """One model's output, moved as if that model had the mean output of another."""

    def fit_rule(self, held_out: HeldOut, training: np.ndarray) -> Rule:
        """Learn to calibrate a model's output and to decide on it. `training` has the values that it was fitted to."""
        return Rule()

    def calibrated(self, output: np.ndarray, rule: Rule) -> np.ndarray:
        """A model's output after its rule, in the same shape."""
        return output

    @abstractmethod
    def decide(self, output: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(authors, targets): the answers, from calibrated output and the rule's weights."""

    @abstractmethod
    def enter(
        self, into: Predictions, rows: np.ndarray, targets: list[int], output: np.ndarray, weights: np.ndarray
    ) -> None:
        """Write the calibrated output for some authors and targets into the predictions of their traits."""

    def enter_training(  # noqa: B027
        self, into: Predictions, rows: np.ndarray, targets: list[int], output: Callable[[], Any]
    ) -> None:
        """Note what scoring needs of the output that these authors' model gives for its training rows."""

    @abstractmethod
    def weights_by_trait(self, word_weights: np.ndarray, targets: list[int]) -> dict[int, np.ndarray]:
        """From a linear model's `word_weights`: by trait, how much each feature speaks for its second pole."""

    # From answers to scores.

    @abstractmethod
    def search_merit(self, truth: np.ndarray, answers: np.ndarray, classes: int) -> float:
        """How good one target's held-out answers are; more is better."""

    @abstractmethod
    def baseline(self, corpus: Corpus, split: Split) -> Predictions:
        """What each fold's training labels alone predict for its test authors."""

    @abstractmethod
    def score(self, predictions: Predictions, corpus: Corpus, split: Split) -> Scores:
        """Every metric, with its interval and its baseline."""

    @abstractmethod
    def totals(self, predictions: Predictions, traits: Traits) -> Totals:
        """For training and validation rows, where an author counts once in each fold."""

    @abstractmethod
    def score_totals(self, totals: Totals) -> dict[str, float]:
        """The metrics that follow from totals."""

    @abstractmethod
    def resample(self, models: Sequence[Sequence[Predictions]], traits: Traits) -> list[dict[str, np.ndarray]]:
        """From each model's predictions under each seed: its metrics on shared resamples of the people."""

    # predictions.csv

    @abstractmethod
    def columns(self, predictions: Predictions, ids: np.ndarray, traits: Traits) -> dict[str, list[Any]]:
        """These authors' cells."""

    @abstractmethod
    def from_columns(
        self, columns: Mapping[str, list[str]], ids: np.ndarray, traits: Traits, authors: int
    ) -> Predictions:
        """The reverse of `columns`."""

    @abstractmethod
    def no_predictions(self, authors: int, traits: Traits) -> Predictions:
        """For authors whose labels are not known."""

    @abstractmethod
    def answer(self, predictions: Predictions, author: int, traits: Traits) -> list[dict[str, Any]]:
        """What `predict` says about one author, for each trait."""


def cut_scores(scores: np.ndarray, cut: float | str) -> np.ndarray:
    """Labels: 1 above the cut, which is a number or each trait's "median", and MISSING for NaN."""
    known = np.ma.masked_invalid(scores)
    is_high = known > (np.ma.median(known, axis=0) if cut == "median" else cut)
    return np.ma.filled(is_high.astype(np.int8), MISSING)


def people_of(models: Sequence[Sequence[Predictions]]) -> np.ndarray:
    """A stored run knows the duplicates among its own test authors, and takes the others for themselves."""
    return np.min([each.people for seeds in models for each in seeds], axis=0)
