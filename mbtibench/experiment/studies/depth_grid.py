"""A tree's accuracy at every depth, from growing it once and cutting it."""

from typing import Any

import numpy as np

from mbtibench.backend.devices import HOST
from mbtibench.backend.meters import Stopwatch
from mbtibench.core.corpus import Corpus
from mbtibench.evaluation.splits import Fold
from mbtibench.experiment.config import Job
from mbtibench.experiment.folds import make_split
from mbtibench.experiment.job import make_trainer
from mbtibench.experiment.studies.base import silent
from mbtibench.models.trees import Tree
from mbtibench.pipeline.fitted import Part
from mbtibench.pipeline.recipe import candidates
from mbtibench.pipeline.training import Trainer
from mbtibench.report.published import TREE_OF_TYPES
from mbtibench.report.tree_view import tree_facts, view_tree


def depth_curves(job: Job, corpus: Corpus) -> list[dict[str, Any]]:
    """For each head of a tree job whose `max_depth` lists 1 to n: the curves, and the depth that validation picks.

    The validation curve comes from a second tree, grown without one inner fold of the training rows.
    """
    split = make_split(corpus, job.protocol)
    trainer, fold = make_trainer(job, corpus, split, Stopwatch(), silent), split.folds[0]
    depths, deepest = job.model["max_depth"], candidates(job.features, job.model)[-1:]
    heads = list(range(trainer.y.shape[1]))
    inner = trainer.inner(deepest, heads, fold)[0]
    (whole,), (partial,) = (trainer.fit(deepest, heads, Fold(each.train, each.test)) for each in (fold, inner))
    sets = {"train": (whole, fold.train), "validation": (partial, inner.test), "test": (whole, fold.test)}
    accuracy = {name: _accuracy(trainer, part, rows, depths) for name, (part, rows) in sets.items()}

    curves = []
    for head, target in enumerate(["type"] if job.task.name == "types" else [trait.name for trait in corpus.traits]):
        labels = trainer.y[:, head]
        curve = {name: values[:, head].tolist() for name, values in accuracy.items()} | {
            "target": target,
            "depth": depths[accuracy["validation"][:, head].argmax()],  # the shallowest wins a tie
            "majority": float(np.mean(labels[fold.test] == np.bincount(labels[fold.train]).argmax())),
        }
        if job.task.name == "types" and TREE_OF_TYPES.depth in depths:
            assert isinstance(whole.model, Tree)
            nodes = view_tree(whole.model, head, whole.features.names() or [], TREE_OF_TYPES.depth)
            curve["at_published_depth"] = tree_facts(nodes)
        curves.append(curve)
    return curves


def _accuracy(trainer: Trainer, part: Part, rows: np.ndarray, depths: list[int]) -> np.ndarray:
    """(depths, heads)"""
    assert isinstance(part.model, Tree)
    probabilities = part.model.predict_at_depths(part.features.transform(trainer.tokens, rows, HOST), depths)
    return (probabilities.argmax(axis=3) == trainer.y[rows]).mean(axis=1)
