"""The decision-tree study: six models on both tasks, and a grid of feature counts against depths."""

from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any

import numpy as np

from mbtibench.core.corpus import Corpus
from mbtibench.core.progress import Progress
from mbtibench.core.settings import Count, Range
from mbtibench.core.traits import TYPES, type_indices
from mbtibench.data import sources
from mbtibench.experiment.config import Job
from mbtibench.experiment.studies.base import Masks, Study, derive, is_network
from mbtibench.experiment.studies.depth_grid import depth_curves
from mbtibench.models.base import Context
from mbtibench.models.trees import Tree
from mbtibench.report.tree_view import view_tree
from mbtibench.text.settings import TextSettings
from mbtibench.text.tokenize import tokenize

INNER_FOLDS = 3


@dataclass(frozen=True)
class TreeStudy(Study):
    masks: Masks
    features: Count
    feature_counts: tuple[Count, ...]
    max_depth: Annotated[int, Range(1, 200)]

    def jobs(self, job: Job) -> list[Job]:
        tasks = _tasks(sources.load(job.data))
        jobs = [
            self.job_for(job, name, task, mask, self.features)
            for mask in dict.fromkeys(self.masks)
            for name in self.model_names()
            for task in tasks
        ]
        return sorted(jobs, key=lambda each: is_network(each.model["name"]))

    def job_for(self, job: Job, name: str, task: str, mask: str, features: int) -> Job:
        as_published: dict[str, dict[str, Any]] = {
            "tree": {"exact": True, "max_depth": list(range(1, self.max_depth + 1))},
            "linear": {"penalties": [0], "thresholds": "plain"},
            "xgboost": {},
            "forest": {},
        }
        return derive(
            job,
            model={"name": name, **as_published.get(name, {})},
            features={"weighting": "tfidf", "max_features": features} if name in as_published else {},
            task=task,
            text={"mask": mask},
            protocol={"name": "holdout", "inner_folds": INNER_FOLDS},
        )

    def measure(self, job: Job, corpus: Corpus, progress: Progress) -> dict[str, Any]:
        masks, counts = dict.fromkeys(self.masks), sorted(set(self.feature_counts))
        cells, grid = [(mask, count) for mask in masks for count in counts], []
        for done, (mask, count) in enumerate(cells, 1):
            curves = depth_curves([self.job_for(job, "tree", task, mask, count) for task in _tasks(corpus)], corpus)
            grid += [{"mask": mask, "features": count, **curve} for curve in curves]
            progress("depth grid", done, len(cells))
        return {
            "features": self.features,
            "grid": grid,
            "words_per_post": _words_per_post(corpus, replace(job.text, mask="none", remove_stop_words=False)),
            "worked_example": worked_example(job.seed),
        }


def worked_example(seed: int) -> dict[str, Any]:
    """The four rows on which the study explains CART."""
    from scipy import sparse

    x, y = [[0, 0, 0], [1, 1, 1], [0, 1, 0], [1, 0, 1]], [0, 0, 1, 1]
    tree = Tree(max_depth=None, min_samples_leaf=1, exact=True)
    tree.fit(sparse.csr_matrix(x, dtype=np.float32), np.array(y)[:, None], Context(2, seed))
    return {"x": x, "y": y, "nodes": [asdict(node) for node in view_tree(tree, 0, ["x0", "x1", "x2"])]}


def _words_per_post(corpus: Corpus, text: TextSettings) -> dict[str, float]:
    if not corpus.has_types:
        return {}
    types, words = type_indices(corpus.labels), np.ravel(tokenize(corpus, text).word_counts.sum(axis=1))
    totals, posts = (np.bincount(types, values, len(TYPES)) for values in (words, np.diff(corpus.post_offsets)))
    return {code: float(total / count) for code, total, count in zip(TYPES, totals, posts, strict=True) if count}


def _tasks(corpus: Corpus) -> tuple[str, ...]:
    return ("axes", "types") if corpus.has_types else ("axes",)
