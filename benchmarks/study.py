"""The tree study beside a plain script, and its depth grid beside refitting.

Ours runs whole, and writes its run folders and its report. The script makes the same fits with the libraries' defaults
on all cores, and draws nothing. It is timed on one masking, every fifth depth and one axis in four, and scaled up.
"""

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
from benchmarks import table
from benchmarks.harness import Setup, measure, texts_of, timed
from benchmarks.plain_script import WORD, clean
from mbtibench.core.cache import Cache
from mbtibench.core.corpus import Corpus
from mbtibench.core.parallel import in_threads, threads
from mbtibench.core.traits import TYPES, type_indices
from mbtibench.models.base import Context
from mbtibench.models.trees import Tree
from mbtibench.records import store
from mbtibench.runner.folds import make_split
from mbtibench.runner.plan import spec_of
from mbtibench.spec import compose
from mbtibench.studies.tree.study import INNER_FOLDS

STUDY = compose.from_keywords(experiment="tree_study")["experiment"]
DEPTHS = list(range(1, STUDY["max_depth"] + 1))
SAMPLED_DEPTHS = DEPTHS[2::5]  # the middle of each five


class PlainScript:
    """The study under the published masking, as a careful user of scikit-learn would write it."""

    def __init__(self, corpus: Corpus) -> None:
        self.texts, self.axes, self.types = texts_of(corpus), list(corpus.labels.T), type_indices(corpus.labels)
        [fold] = make_split(corpus, spec_of().protocol, Cache()).folds
        self.train, self.test = fold.train, fold.test
        self.matrices: dict[int, Any] = {}
        self.accuracies: dict[tuple[str, str], float] = {}

    def vectorize(self) -> None:
        texts = np.array([clean(text) for text in self.texts], dtype=object)
        for count in STUDY["feature_counts"]:
            vectorizer = TfidfVectorizer(max_features=count, token_pattern=WORD, lowercase=False)
            self.matrices[count] = vectorizer.fit(texts[self.train]).transform(texts)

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

    def seconds(self) -> float:
        """Scaled up to all depths, axes and maskings."""
        total = timed(self.vectorize)[0] + timed(self.least_squares)[0]
        validation = train_test_split(self.train, test_size=1 / INNER_FOLDS, random_state=0)
        cells = [(n, *rows) for rows in (validation, (self.train, self.test)) for n in STUDY["feature_counts"]]
        cells += [(STUDY["features"], self.train[a], self.train[b]) for a, b in KFold(INNER_FOLDS).split(self.train)]
        trees = 4 * timed(self.trees, cells, False)[0] + timed(self.trees, cells, True)[0]
        total += trees * len(DEPTHS) / len(SAMPLED_DEPTHS)
        for name, kind in (("forest", RandomForestClassifier), ("xgboost", XGBClassifier)):
            for target, y, fits in (("TF", self.axes[2], 4), ("type", self.types, 1)):
                fit = kind(n_jobs=threads(), random_state=0), STUDY["features"], y, self.train, self.test
                seconds, self.accuracies[name, target] = timed(self.score, *fit)
                total += fits * seconds
        return total * len(STUDY["masks"])


def whole_study(setup: Setup, authors: int) -> PlainScript:
    (path, size), script = setup.file(authors), PlainScript(setup.corpus(authors)[0])

    def ours() -> Path:
        settings = {"data": {"path": path}, "device": "cpu", "output_dir": setup.new_folder()}
        return mbtibench.study("tree_study", networks=False, **settings).parent

    mine, theirs = measure(ours, script.seconds, turns=1)
    theirs.seconds = theirs.values
    runs = {(r.model_name, r.task_name): r for r in store.load_all(mine.value) if r.mask != "none"}
    gaps = [
        runs[name, "types" if target == "type" else "axes"].metrics[f"{target}/accuracy"] - accuracy
        for (name, target), accuracy in script.accuracies.items()
    ]
    noise = 2 / np.sqrt(authors)  # about three standard errors of a difference between two forests
    check = table.agree(min(gaps) > -noise, f"accuracy {100 * min(gaps):+.1f} to {100 * max(gaps):+.1f}")
    table.versus("tree study, with its report", size, mine, "script, from a part", theirs, check)
    return script


def depth_grid(script: PlainScript, size: str) -> None:
    """Both are timed whole. The peer too has a dense matrix and every core."""
    x, y = script.matrices[STUDY["features"]].astype(np.float32), np.column_stack(script.axes)
    train, test = script.train, script.test

    def grown_once() -> np.ndarray:
        tree = Tree(max_depth=DEPTHS[-1], min_samples_leaf=1, exact=False)
        tree.fit(x[train], y[train], Context(2))
        return (tree.predict_at_depths(x[test], DEPTHS).argmax(axis=3) == y[test]).mean(axis=1)

    def refitted() -> np.ndarray:
        fitting, held_out = x[train].toarray(order="F"), x[test].toarray()

        def score(cell: tuple[int, np.ndarray]) -> float:
            tree = DecisionTreeClassifier(max_depth=cell[0], random_state=0).fit(fitting, cell[1][train])
            return tree.score(held_out, cell[1][test])

        return np.reshape(in_threads(score, [(depth, labels) for depth in DEPTHS for labels in y.T]), (len(DEPTHS), -1))

    mine, theirs = measure(grown_once, refitted, turns=1)
    gap = np.abs(mine.value - theirs.value).mean()  # from tied splits
    check = table.agree(gap < 1 / np.sqrt(len(y)), f"accuracy differs by {100 * gap:.1f}")
    table.versus(f"a tree at depths 1 to {DEPTHS[-1]}", size, mine, "refitting", theirs, check)


def run(setup: Setup) -> None:
    table.header()
    authors = 100 if setup.quick else 3045
    depth_grid(whole_study(setup, authors), setup.corpus(authors)[1])
