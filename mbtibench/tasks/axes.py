"""`task=axes`: a binary problem for each trait."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mbtibench.core.corpus import Corpus
from mbtibench.tasks.base import Predictions, Targets, Traits
from mbtibench.tasks.classification import Classification


@dataclass(frozen=True)
class Axes(Classification):
    """Each trait is a target with two classes."""

    description: ClassVar[str] = "a model per axis"

    def target_classes(self, traits: Traits) -> dict[str, Sequence[str]]:
        return {trait.name: trait.poles for trait in traits}

    def targets(self, corpus: Corpus) -> Targets:
        names = [trait.name for trait in corpus.traits]
        return Targets(names, corpus.labels.astype(np.int64), 2, self.kept_authors(corpus))

    def by_pole(self, by_class: np.ndarray) -> np.ndarray:
        return by_class

    def by_class(self, by_pole: np.ndarray) -> np.ndarray:
        return by_pole

    def enter(
        self, into: Predictions, rows: np.ndarray, targets: list[int], output: np.ndarray, weights: np.ndarray
    ) -> None:
        cells = rows[:, None], targets
        into.probabilities[cells] = output[:, :, 1]
        into.decisions[cells] = self.decide(output, weights)
        into.likeliest[cells] = output.argmax(axis=2)

    def weights_by_trait(self, word_weights: np.ndarray, targets: list[int]) -> dict[int, np.ndarray]:
        odds = word_weights[:, :, 1] - word_weights[:, :, 0]
        return dict(zip(targets, odds.T, strict=True))


TASK = Axes
