"""A tree's accuracy at every depth, from growing it once and cutting it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mbtibench.backend.devices import HOST
from mbtibench.backend.meters import Stopwatch
from mbtibench.core.corpus import Corpus
from mbtibench.core.parallel import in_threads
from mbtibench.evaluation.splits import Fold
from mbtibench.experiment.config import Job
from mbtibench.experiment.job import make_trainer, prepare
from mbtibench.models.trees import Tree
from mbtibench.pipeline.recipe import Recipe, candidates
from mbtibench.pipeline.training import Trainer
from mbtibench.report.published import TREE_OF_TYPES
from mbtibench.report.tree_view import tree_facts, view_tree


@dataclass
class Growth:
    """One task's deepest tree on one fold."""

    trainer: Trainer
    recipe: Recipe
    fold: Fold

    def __post_init__(self) -> None:
        self.features, self.x = self.trainer.features(self.recipe, self.fold.train)

    def grow(self) -> None:
        tree = self.recipe.new_model()
        assert isinstance(tree, Tree)
        tree.fit(self.x, self.trainer.y[self.fold.train], self.trainer.context)
        self.tree = tree

    def accuracy(self, rows: np.ndarray, depths: list[int]) -> np.ndarray:
        """(depths, heads)"""
        probabilities = self.tree.predict_at_depths(self.features.transform(self.trainer.tokens, rows, HOST), depths)
        return (probabilities.argmax(axis=3) == self.trainer.y[rows]).mean(axis=1)


def depth_curves(jobs: list[Job], corpus: Corpus) -> list[dict[str, Any]]:
    """For each head of tree jobs whose `max_depth` lists 1 to n: the curves, and the depth that validation picks.

    The validation curve comes from a second tree, grown without one inner fold of the training rows.
    """
    pairs = []
    for job in jobs:
        inputs = prepare(job, corpus)
        trainer, fold = make_trainer(job, inputs, Stopwatch()), inputs.split.folds[0]
        deepest = candidates(job.features, job.model)[-1]
        inner = next(trainer.inner([deepest], list(range(trainer.y.shape[1])), fold))
        pairs.append((Growth(trainer, deepest, fold), Growth(trainer, deepest, inner)))
    in_threads(Growth.grow, [growth for pair in reversed(pairs) for growth in pair])  # a lone 16-way tree goes first
    return [curve for job, pair in zip(jobs, pairs, strict=True) for curve in _curves(job, corpus, *pair)]


def _curves(job: Job, corpus: Corpus, whole: Growth, partial: Growth) -> list[dict[str, Any]]:
    depths, fold = job.model["max_depth"], whole.fold
    accuracy = {
        "train": whole.accuracy(fold.train, depths),
        "validation": partial.accuracy(partial.fold.test, depths),
        "test": whole.accuracy(fold.test, depths),
    }
    curves = []
    for head, target in enumerate(["type"] if job.task.name == "types" else [trait.name for trait in corpus.traits]):
        labels = whole.trainer.y[:, head]
        curve = {name: values[:, head].tolist() for name, values in accuracy.items()} | {
            "target": target,
            "depth": depths[accuracy["validation"][:, head].argmax()],  # the shallowest wins a tie
            "majority": float(np.mean(labels[fold.test] == np.bincount(labels[fold.train]).argmax())),
        }
        if job.task.name == "types" and TREE_OF_TYPES.depth in depths:
            nodes = view_tree(whole.tree, head, whole.features.names() or [], TREE_OF_TYPES.depth)
            curve["at_published_depth"] = tree_facts(nodes)
        curves.append(curve)
    return curves
