"""The tree study beside a plain script, and its depth grid beside refitting.

    python -m benchmarks.studies [--data FILE] [--quick]

Ours runs whole, from an empty cache, and writes its run folders and its report. The plain script does the same fits
with the libraries' defaults on all cores, and draws nothing. It is timed on a part of its work, which is scaled up.
"""

import argparse
import os
import re
import tempfile
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, train_test_split
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import mbtibench
from mbtibench import cache
from mbtibench.core import presets
from mbtibench.core.corpus import Corpus
from mbtibench.core.parallel import in_threads, threads
from mbtibench.core.traits import TYPES, type_indices
from mbtibench.experiment.studies.tree_study import INNER_FOLDS
from mbtibench.models.base import Context
from mbtibench.models.trees import Tree

TARGET = 10
STUDY = presets.compose(experiment="tree_study")["experiment"]
DEPTHS = list(range(1, STUDY["max_depth"] + 1))
SAMPLED_DEPTHS = DEPTHS[2::5]  # the middle of each five


def timed(work: Callable[..., Any], *arguments: Any, **settings: Any) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work(*arguments, **settings)
    return time.perf_counter() - started, result


class PlainScript:
    """The study under one masking, as a careful user of scikit-learn would write it."""

    def __init__(self, corpus: Corpus) -> None:
        posts = corpus.posts.to_pylist()
        self.texts = [" ".join(posts[start:end]) for start, end in pairwise(corpus.post_offsets)]
        self.axes, self.types = list(corpus.labels.T), type_indices(corpus.labels)
        self.train, self.test = train_test_split(np.arange(len(corpus)), test_size=0.4, random_state=0)
        self.matrices: dict[int, Any] = {}

    def vectorize(self) -> None:
        unwanted = re.compile(r"https?://\S+|" + "|".join(TYPES).lower())
        texts = np.array([unwanted.sub("", text.lower()) for text in self.texts], dtype=object)
        for count in STUDY["feature_counts"]:
            self.matrices[count] = TfidfVectorizer(max_features=count).fit(texts[self.train]).transform(texts)

    def score(self, model: Any, count: int, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> float:
        classes, compact = np.unique(y[train], return_inverse=True)
        x = self.matrices[count]
        return float(np.mean(classes[model.fit(x[train], compact).predict(x[test])] == y[test]))

    def trees(self, cells: list[tuple[int, np.ndarray, np.ndarray]], by_type: bool) -> None:
        """A tree of each sampled depth for each (features, training rows, test rows). The axes take turns."""
        fits = [
            (DecisionTreeClassifier(max_depth=depth), count, self.types if by_type else self.axes[(i + j) % 4], *rows)
            for i, (count, *rows) in enumerate(cells)
            for j, depth in enumerate(SAMPLED_DEPTHS)
        ]
        in_threads(lambda fit: self.score(*fit), fits[::-1])  # the largest first, so that no core idles at the end

    def least_squares(self) -> None:
        x, targets = self.matrices[STUDY["features"]], np.column_stack([*self.axes, np.eye(len(TYPES))[self.types]])
        LinearRegression(n_jobs=threads()).fit(x[self.train], targets[self.train]).predict(x[self.test])

    def seconds(self) -> dict[str, float]:
        """Each stage's time, scaled up to all depths and axes."""
        found = {"text to TF-IDF": timed(self.vectorize)[0], "least squares": timed(self.least_squares)[0]}
        validation = train_test_split(self.train, test_size=1 / INNER_FOLDS, random_state=0)
        grid = [(n, *rows) for rows in (validation, (self.train, self.test)) for n in STUDY["feature_counts"]]
        folds = [(STUDY["features"], self.train[a], self.train[b]) for a, b in KFold(INNER_FOLDS).split(self.train)]
        for name, cells in (("depth grid", grid), ("depth search", folds)):
            part = 4 * timed(self.trees, cells, False)[0] + timed(self.trees, cells, True)[0]
            found[name] = part * len(DEPTHS) / len(SAMPLED_DEPTHS)
        for name, kind in (("forest", RandomForestClassifier), ("XGBoost", XGBClassifier)):
            axis, types = (
                timed(self.score, kind(n_jobs=threads()), STUDY["features"], y, self.train, self.test)[0]
                for y in (self.axes[0], self.types)
            )
            found[name] = 4 * axis + types
        return found


def grid_against_refitting(script: PlainScript) -> tuple[float, float, float]:
    """Both times, and the mean gap in accuracy. The peer too has a dense matrix and every core."""
    x, y = script.matrices[STUDY["features"]].astype(np.float32), np.column_stack(script.axes)
    train, test = script.train, script.test

    def grown_once() -> np.ndarray:
        tree = Tree(max_depth=DEPTHS[-1], min_samples_leaf=1, exact=True)
        tree.fit(x[train], y[train], Context(2))
        return (tree.predict_at_depths(x[test], DEPTHS).argmax(axis=3) == y[test]).mean(axis=1)

    def refitted() -> np.ndarray:
        fitting, held_out = x[train].toarray(order="F"), x[test].toarray()

        def score(cell: tuple[int, np.ndarray]) -> float:
            tree = DecisionTreeClassifier(max_depth=cell[0], random_state=0).fit(fitting, cell[1][train])
            return tree.score(held_out, cell[1][test])

        return np.reshape(in_threads(score, [(depth, labels) for depth in DEPTHS for labels in y.T]), (len(DEPTHS), -1))

    (ours, cut), (peer, whole) = timed(grown_once), timed(refitted)
    return ours, peer, float(np.abs(cut - whole).mean())


def show(name: str, ours: float, peer: float) -> None:
    verdict = "met" if peer / ours >= TARGET else "MISSED"
    print(f"{name}: ours {ours:.1f} s, peer {peer:.1f} s, {peer / ours:.1f}x (target {TARGET}x: {verdict})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, help="a file with the 16 types; the default is synthetic")
    parser.add_argument("--quick", action="store_true", help="a tiny synthetic corpus, to check that this runs")
    arguments = parser.parse_args()
    size = {"authors": 80, "posts": 4} if arguments.quick else {"authors": 1000}
    data: dict[str, Any] = {"path": arguments.data} if arguments.data else size
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MBTIBENCH_CACHE"] = f"{folder}/cache"
        cache.forget()
        ours, _ = timed(mbtibench.study, "tree_study", data=data, networks=False, device="cpu", output_dir=folder)
    corpus = mbtibench.load(arguments.data) if arguments.data else mbtibench.synthetic(**size)
    print(f"{corpus.name}, {len(corpus):,} authors, {threads()} threads")

    script = PlainScript(corpus)
    stages = {name: seconds * len(STUDY["masks"]) for name, seconds in script.seconds().items()}
    show("whole tree study", ours, sum(stages.values()))
    print("  the peer's stages, in seconds:", ", ".join(f"{name} {seconds:.1f}" for name, seconds in stages.items()))
    print(f"  scaled up from one masking, depths {SAMPLED_DEPTHS}, and one axis in four")
    ours, peer, gap = grid_against_refitting(script)
    show(f"depths 1 to {DEPTHS[-1]} on four axes, {STUDY['features']:,} features", ours, peer)
    print(f"  both timed whole; tied splits move accuracy by {100 * gap:.2f} points on average")


if __name__ == "__main__":
    main()
