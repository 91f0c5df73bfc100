"""Nested leave-one-out on four axes. The peer is timed on one axis for a few outer folds, and scaled up."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import mbtibench
from benchmarks import table
from benchmarks.harness import Setup, measure
from mbtibench.core.cache import Cache
from mbtibench.evaluation.balance import Folds, with_equal_counts
from mbtibench.evaluation.metrics import confusion, macro_f1
from mbtibench.runner.plan import spec_of
from mbtibench.text.tokenize import tokenize

AXIS = 2


class CentredSVC(SVC):
    """With every row at its bound, a range of biases fits. Like ours, this takes the middle; libsvm may take an end."""

    def fit(self, x: Any, y: np.ndarray) -> "CentredSVC":
        super().fit(x, y)
        self.middle_ = 0.0
        if abs(self.dual_coef_).sum() >= (1 - 1e-5) * self.C * len(y):
            margins = self.decision_function(x)
            self.middle_ = (margins[y == 1].max() + margins[y == 0].min()) / 2
        return self

    def predict(self, x: Any) -> np.ndarray:
        return (self.decision_function(x) > self.middle_).astype(np.int8)


PEERS = {
    "naive_bayes": (CountVectorizer(analyzer=str.split), MultinomialNB(), "alpha", [0.1, 1.0]),
    "svm": (
        TfidfVectorizer(analyzer=str.split, sublinear_tf=True),
        CentredSVC(kernel="linear", class_weight="balanced"),
        "C",
        [0.3, 3.0],
    ),
}


def leave_one_out(y: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Our folds under seed 0, as scikit-learn takes them."""
    rows = np.arange(len(y))
    return list(with_equal_counts(Folds.plain(rows, len(y)), y, rows, 0))


def peer(model: str, texts: np.ndarray, y: np.ndarray, folds: int) -> list[int]:
    vectorizer, estimator, setting, values = PEERS[model]
    decisions = []
    for train, (row,) in leave_one_out(y)[:folds]:
        if model == "svm":  # like ours, its inner folds share the outer fold's TF-IDF
            x, pipeline = vectorizer.fit(np.delete(texts, row)).transform(texts), make_pipeline(estimator)
        else:  # like ours, each inner fold has its own vocabulary
            x, pipeline = texts, make_pipeline(vectorizer, estimator)
        key = f"{pipeline.steps[-1][0]}__{setting}"
        search = GridSearchCV(pipeline, {key: values}, cv=leave_one_out(y[train]), n_jobs=-1, refit=False)
        search.fit(x[train], y[train])
        # Whether each inner prediction was right gives the prediction, and so the pooled macro-F1 that we choose by.
        right = np.array([search.cv_results_[f"split{i}_test_score"] for i in range(len(train))]).T
        best = np.argmax([macro_f1(confusion(y[train], y[train] ^ (hits == 0), 2)) for hits in right])
        decisions += list(clone(pipeline).set_params(**{key: values[best]}).fit(x[train], y[train]).predict(x[[row]]))
    return decisions


def run(setup: Setup) -> None:
    table.header()
    sizes = [("naive_bayes", 40, 4), ("svm", 40, 4)] + [("naive_bayes", 286, 1), ("svm", 100, 1)] * (not setup.quick)
    for model, authors, folds in sizes:
        corpus, size = setup.corpus(authors)
        tokens = tokenize(corpus, spec_of().text, Cache())
        ids, offsets = tokens.word_sequence()
        words = np.array(tokens.words.to_pylist(), dtype=object)[ids]
        texts = np.array([" ".join(part) for part in np.split(words, offsets[tokens.post_offsets][1:-1])], dtype=object)
        _, _, setting, values = PEERS[model]
        protocol = {"name": "loo", "inner_folds": "loo"}
        ours = partial(
            mbtibench.run,
            corpus,
            model={"name": model, setting: values},
            protocol=protocol,
            task={"decision": "plain"},  # as the peer decides
            features={"max_features": None},
        )
        peer(model, texts[:12], np.arange(12) % 2, 1)  # starts its worker processes
        part = partial(peer, model, texts, corpus.labels[:, AXIS], folds)
        mine, theirs = measure(ours, part, turns=3 if authors < 50 else 1)
        same = mine.value.predictions.decisions[:folds, AXIS].tolist() == theirs.value
        name, theirs = f"`GridSearchCV`, from {folds} of {4 * authors:,} fits", theirs.scaled(4 * authors / folds)
        table.versus(f"nested leave-one-out, {model}", size, mine, name, theirs, table.agree(same, "same decisions"))
