"""`task=types`: one 16-way problem. A letter's probability is the sum over the types that have it."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import ClassVar

import numpy as np

from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import UserError
from mbtibench.core.traits import AXES, TYPE_LETTERS, TYPES, type_indices, type_probabilities
from mbtibench.tasks.base import Predictions, Targets, Traits
from mbtibench.tasks.classification import Classification


@dataclass(frozen=True)
class Types(Classification):
    """The type is the one target."""

    description: ClassVar[str] = "one 16-way model"
    suffix: ClassVar[str] = " (16-way)"

    def __post_init__(self) -> None:
        if self.clearest < 1:
            raise UserError("task.clearest keeps different authors on each axis, so it needs task=axes")

    def view(self, corpus: Corpus) -> Corpus:
        if not self.suits(corpus.traits):
            raise UserError(f"task=types needs the four MBTI axes, and {corpus.name} has other traits; use task=axes")
        return corpus.only_with_labels(np.all)

    def suits(self, traits: Traits) -> bool:
        return traits == AXES

    def target_classes(self, traits: Traits) -> dict[str, Sequence[str]]:
        return {"type": TYPES}

    def targets(self, corpus: Corpus) -> Targets:
        return Targets(["type"], type_indices(corpus.labels)[:, None], len(TYPES), np.ones((len(corpus), 1), bool))

    def by_pole(self, by_class: np.ndarray) -> np.ndarray:
        return np.stack([by_class[:, 0] @ (1 - TYPE_LETTERS), by_class[:, 0] @ TYPE_LETTERS], axis=2)

    def by_class(self, by_pole: np.ndarray) -> np.ndarray:
        return type_probabilities(by_pole)[:, None]

    def search_merit(self, truth: np.ndarray, answers: np.ndarray, classes: int) -> float:
        merit = super().search_merit
        if self.decision == "plain":
            return merit(truth, answers, classes)
        return fmean(merit(letters[truth], letters[answers], 2) for letters in TYPE_LETTERS.T)

    def enter(
        self, into: Predictions, rows: np.ndarray, targets: list[int], output: np.ndarray, weights: np.ndarray
    ) -> None:
        into.probabilities[rows] = self.by_pole(output)[:, :, 1].round(14)  # so that ties stay ties
        into.decisions[rows] = TYPE_LETTERS[self.decide(output, weights)[:, 0]]
        into.likeliest[rows] = TYPE_LETTERS[output[:, 0].argmax(axis=1)]

    def weights_by_trait(self, word_weights: np.ndarray, targets: list[int]) -> dict[int, np.ndarray]:
        signs = 2 * TYPE_LETTERS - 1
        return dict(enumerate((word_weights[:, 0] @ signs).T))


TASK = Types
