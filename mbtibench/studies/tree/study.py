"""The decision-tree study: six models on both tasks, and a grid of feature counts against depths."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from mbtibench.core.cache import Cache
from mbtibench.core.corpus import Corpus
from mbtibench.core.settings import Count, Several
from mbtibench.core.traits import TYPES, type_indices
from mbtibench.data import sources
from mbtibench.models.base import Context
from mbtibench.models.trees import Tree
from mbtibench.records.record import Record
from mbtibench.report.blocks import Block
from mbtibench.report.tree_view import view_tree
from mbtibench.runner.workspace import Workspace
from mbtibench.spec.schema import Spec, TextSettings
from mbtibench.studies.base import Comparison, Masks, Measured, derive, is_network
from mbtibench.studies.tree.depth_grid import depth_curves
from mbtibench.tasks import task_of
from mbtibench.text.tokenize import tokenize

TASKS = ("axes", "types")
INNER_FOLDS = 3


@dataclass(frozen=True)
class TreeStudy(Comparison):
    """`experiment=tree_study`."""

    masks: Masks
    features: Count
    feature_counts: Several[Count]
    max_depth: Annotated[int, Field(ge=1, le=200)]

    title: ClassVar[str] = "The decision-tree study"

    def specs(self, spec: Spec, cache: Cache) -> list[Spec]:
        corpus = sources.load(spec.data, cache)
        specs = [
            each
            for mask in dict.fromkeys(self.masks)
            for name in self.model_names()
            for each in self._for_each_task(spec, corpus, name, mask, self.features)
        ]
        return sorted(specs, key=lambda each: is_network(each.model.name))

    def measure(self, spec: Spec, workspace: Workspace) -> Measured:
        corpus, grid = sources.load(spec.data, workspace.cache), []
        cells = [(mask, count) for mask in dict.fromkeys(self.masks) for count in sorted(set(self.feature_counts))]
        for done, (mask, count) in enumerate(cells, 1):
            curves = depth_curves(self._for_each_task(spec, corpus, "tree", mask, count), corpus, workspace.cache)
            grid += [{"mask": mask, "features": count, **curve} for curve in curves]
            workspace.progress("depth grid", done, len(cells))
        unmasked = replace(spec.text, mask="none", remove_stop_words=False)
        return {
            "features": self.features,
            "grid": grid,
            "words_per_post": _words_per_post(corpus, unmasked, workspace.cache),
            "worked_example": worked_example(spec.seed),
        }

    @staticmethod
    def blocks(runs: Sequence[Record], measured: Measured) -> list[Block]:
        from mbtibench.studies.tree import section  # it loads matplotlib's figures

        return section.blocks(runs, measured)

    def _for_each_task(self, spec: Spec, corpus: Corpus, name: str, mask: str, features: int) -> list[Spec]:
        specs = [self._as_published(spec, name, task, mask, features) for task in TASKS]
        return [each for each in specs if task_of(each.task).suits(corpus.traits)]

    def _as_published(self, spec: Spec, name: str, task: str, mask: str, features: int) -> Spec:
        as_published: dict[str, dict[str, Any]] = {
            "tree": {"exact": True, "max_depth": list(range(1, self.max_depth + 1))},
            "linear": {"penalties": [0]},
            "xgboost": {"rounds": 100, "max_depth": 6, "learning_rate": 0.3, "bins": 8},
            "forest": {"min_samples_leaf": 1},
        }
        return derive(
            spec,
            model={"name": name, **as_published.get(name, {})},
            features={"weighting": "tfidf", "max_features": features} if name in as_published else {},
            task={"name": task, "decision": "plain"},
            text={"mask": mask},
            protocol={"name": "holdout", "inner_folds": INNER_FOLDS},
        )


def worked_example(seed: int) -> dict[str, Any]:
    """The four rows on which the study explains CART."""
    from scipy import sparse

    x, y = [[0, 0, 0], [1, 1, 1], [0, 1, 0], [1, 0, 1]], [0, 0, 1, 1]
    tree = Tree(max_depth=None, min_samples_leaf=1, exact=True)
    tree.fit(sparse.csr_matrix(x, dtype=np.float32), np.array(y)[:, None], Context(2, seed))
    return {"x": x, "y": y, "nodes": [asdict(node) for node in view_tree(tree, 0, ["x0", "x1", "x2"])]}


def _words_per_post(corpus: Corpus, text: TextSettings, cache: Cache) -> dict[str, float]:
    if not corpus.has_types:
        return {}
    corpus = corpus.only_with_labels(np.all)
    types, words = type_indices(corpus.labels), np.ravel(tokenize(corpus, text, cache).word_counts.sum(axis=1))
    totals, posts = (np.bincount(types, values, len(TYPES)) for values in (words, np.diff(corpus.post_offsets)))
    return {code: float(total / count) for code, total, count in zip(TYPES, totals, posts, strict=True) if count}
