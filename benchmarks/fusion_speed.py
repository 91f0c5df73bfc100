"""Fusion without embeddings, over five folds. The peer is timed on one fold and one axis, and scaled up."""

from functools import partial

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import normalize

import mbtibench
from benchmarks import table
from benchmarks.harness import Setup, measure, texts_of, timed
from benchmarks.plain_script import WORD, clean
from mbtibench.core.cache import Cache
from mbtibench.runner.folds import make_split
from mbtibench.runner.plan import spec_of
from mbtibench.spec import compose

AXIS = 2


def peer_features(raw: list[str], is_test: np.ndarray) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
    texts = np.array([clean(text).replace("|||", " ") for text in raw], dtype=object)
    blocks = [
        ({"token_pattern": WORD, "min_df": 2}, 1.5, 0.4),
        ({"token_pattern": WORD, "min_df": 3, "ngram_range": (2, 2)}, 1.0, 0.4),
        ({"analyzer": "char_wb", "min_df": 10, "ngram_range": (2, 4)}, 2.0, 0.2),
    ]
    train, test = [], []
    for options, power, weight in blocks:
        vectorizer = TfidfVectorizer(**options, sublinear_tf=True, lowercase=False, dtype=np.float32)
        matrices = vectorizer.fit_transform(texts[~is_test]), vectorizer.transform(texts[is_test])
        for side, matrix in zip((train, test), matrices, strict=True):
            side.append(normalize(matrix.multiply(vectorizer.idf_ ** (power - 1)).tocsr()) * weight**0.5)
    return sparse.hstack(train, format="csr"), sparse.hstack(test, format="csr")


def peer(texts: list[str], y: np.ndarray, is_test: np.ndarray) -> tuple[float, np.ndarray]:
    """The seconds that five folds of four axes would take, and one fold's scores."""
    vectorizing, (train, test) = timed(peer_features, texts, is_test)
    grid = {"alpha": compose.from_keywords(model="fusion")["model"]["penalties"]}
    search = GridSearchCV(RidgeClassifier(), grid, scoring="roc_auc", cv=3, n_jobs=-1)
    fitting, scores = timed(lambda: search.fit(train, y[~is_test]).decision_function(test))
    return 5 * (vectorizing + 4 * fitting), scores


def run(setup: Setup) -> None:
    table.header()
    for authors in (286,) if setup.quick else (3045, 8675):
        corpus, size = setup.corpus(authors)
        y, fold = corpus.labels[:, AXIS], make_split(corpus, spec_of(protocol="kfold").protocol, Cache()).folds[0]
        is_test = np.isin(np.arange(authors), fold.test)
        fusion = partial(mbtibench.run, corpus, model="fusion", text={"mask": "published"}, protocol="kfold")
        sides = fusion, partial(peer, texts_of(corpus), y, is_test)
        mine, theirs = measure(*sides, turns=1)
        theirs.seconds = [seconds for seconds, _ in theirs.values]
        ours, other = (
            roc_auc_score(y[is_test], s) for s in (mine.value.predictions.probabilities[is_test, AXIS], theirs.value[1])
        )
        check = table.agree(ours > other - 0.5 / np.sqrt(authors), f"AUC {ours:.3f}, {other:.3f}")
        table.versus("fusion, five folds", size, mine, "scikit-learn, from one fold and axis", theirs, check)
