"""`task=axes`: a binary problem for each trait."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np

from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import UserError
from mbtibench.core.traits import Trait
from mbtibench.data.trait_names import has_namesake
from mbtibench.tasks.base import Predictions, Targets, Traits, cut_scores
from mbtibench.tasks.classification import Classification


@dataclass(frozen=True)
class Axes(Classification):
    """Each trait is a target with two classes."""

    cut: Literal["median"] | float = "median"

    description: ClassVar[str] = "a model per axis"

    def view(self, corpus: Corpus) -> Corpus:
        """Scores are cut into low and high, unless the corpus has types, or has labels for the same trait."""
        labelled = [trait.name for trait in corpus.traits]
        unlabelled = [i for i, trait in enumerate(corpus.score_traits) if not has_namesake(trait.name, labelled)]
        if corpus.scores is not None and unlabelled and not corpus.has_types:
            corpus = self._with_cut_scores(
                corpus, corpus.scores[:, unlabelled], [corpus.score_traits[i] for i in unlabelled]
            )
        elif self.cut != "median":
            raise UserError(f"task.cut has no effect on {corpus.name}, whose traits have labels; leave it out")
        return corpus.only_with_labels(np.any)

    def _with_cut_scores(self, corpus: Corpus, scores: np.ndarray, traits: list[Trait]) -> Corpus:
        labels = cut_scores(scores, self.cut)
        where = "the corpus's median" if self.cut == "median" else f"{self.cut:g}"
        for trait, own in zip(traits, labels.T, strict=True):
            if not {0, 1} <= set(own.tolist()):
                raise UserError(f"all of {trait.name} lies on one side of {where}; set task.cut, or use task=scores")
        note = f"{', '.join(trait.name for trait in traits)}: scores above {where} count as high, and the rest as low"
        both = np.hstack([corpus.labels, labels])
        return replace(corpus, traits=(*corpus.traits, *traits), labels=both, scores=None, score_traits=()).noting(note)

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
