"""A tree's accuracy at every depth, from growing it once and cutting it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mbtibench.backend.devices import HOST
from mbtibench.core.cache import Cache
from mbtibench.core.corpus import Corpus
from mbtibench.core.parallel import in_threads
from mbtibench.evaluation.splits import Fold
from mbtibench.models.trees import Tree
from mbtibench.pipeline.candidates import Candidate, candidates
from mbtibench.pipeline.search import Search
from mbtibench.pipeline.training import Trainer
from mbtibench.report.tree_view import tree_facts, view_tree
from mbtibench.runner.inputs import prepare
from mbtibench.spec.schema import Spec
from mbtibench.studies.published import TREE_OF_TYPES


@dataclass
class Growth:
    """One task's deepest tree on one fold."""

    trainer: Trainer
    candidate: Candidate
    fold: Fold

    def __post_init__(self) -> None:
        self.features, self.x = self.trainer.features(self.candidate, self.fold)

    def grow(self) -> None:
        tree = self.candidate.new_model()
        assert isinstance(tree, Tree)
        tree.fit(self.x, self.trainer.targets.values[self.fold.fitted], self.trainer.context)
        self.tree = tree

    def accuracy(self, rows: np.ndarray, depths: list[int]) -> np.ndarray:
        """(depths, targets)"""
        probabilities = self.tree.predict_at_depths(self.features.transform(self.trainer.tokens, rows, HOST), depths)
        return (probabilities.argmax(axis=3) == self.trainer.targets.values[rows]).mean(axis=1)


def depth_curves(specs: list[Spec], corpus: Corpus, cache: Cache) -> list[dict[str, Any]]:
    """For each target of tree specs whose `max_depth` lists 1 to n: the curves, and the depth that validation picks.

    The validation curve comes from a second tree, grown without one inner fold of the training rows.
    """
    pairs = []
    for spec in specs:
        inputs = prepare(spec, cache, corpus)
        trainer = inputs.trainer()
        fold = inputs.split.folds[0].within(np.min(trainer.targets.kept, axis=1))  # all its trees grow on the same rows
        deepest = candidates(spec.features, spec.model)[-1]
        search = Search(trainer, [deepest], spec.protocol.inner_folds)
        inner = next(search.inner_folds(list(range(len(trainer.targets.names))), fold).by_author())
        pairs.append((Growth(trainer, deepest, fold), Growth(trainer, deepest, Fold(inner.train, inner.test))))
    in_threads(Growth.grow, [growth for pair in reversed(pairs) for growth in pair])  # a lone 16-way tree goes first
    depths = specs[0].model.settings["max_depth"]
    return [curve for whole, partial in pairs for curve in _curves(depths, whole, partial)]


def _curves(depths: list[int], whole: Growth, partial: Growth) -> list[dict[str, Any]]:
    fold, targets = whole.fold, whole.trainer.targets
    accuracy = {
        "train": whole.accuracy(fold.train, depths),
        "validation": partial.accuracy(partial.fold.test, depths),
        "test": whole.accuracy(fold.test, depths),
    }
    curves = []
    for column, target in enumerate(targets.names):
        labels = targets.values[:, column]
        curve = {name: values[:, column].tolist() for name, values in accuracy.items()} | {
            "target": target,
            "depth": depths[accuracy["validation"][:, column].argmax()],  # the shallowest wins a tie
            "majority": float(np.mean(labels[fold.test] == np.bincount(labels[fold.train]).argmax())),
        }
        if target == TREE_OF_TYPES.target and TREE_OF_TYPES.depth in depths:
            nodes = view_tree(whole.tree, column, whole.features.names() or [], TREE_OF_TYPES.depth)
            curve["at_published_depth"] = tree_facts(nodes)
        curves.append(curve)
    return curves
