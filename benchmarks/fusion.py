"""Fusion without embeddings: its speed beside scikit-learn, and, run as a module, its scores."""

import argparse
import re
import time
from functools import partial

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import normalize

import mbtibench
from benchmarks.harness import Setup, agree, measure, process, report, texts_of
from benchmarks.plain_script import WORD, clean
from mbtibench.core import presets
from mbtibench.evaluation.splits import deal

SET_ASIDE_SEED = 2027  # of the fifth that played no part in choosing fusion's design


def fusion(corpus, embeddings=False, mask="published", protocol="kfold", **settings):
    features = {"embeddings": embeddings}
    return mbtibench.run(corpus, model="fusion", features=features, text={"mask": mask}, protocol=protocol, **settings)


def peer_features(texts, is_test):
    texts = np.array([re.sub(r"\|\|\|", " ", clean(text)) for text in texts], dtype=object)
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


def run(setup: Setup) -> None:
    corpus, size = setup.corpus(286 if setup.quick else 3045)
    [mine] = measure(partial(fusion, corpus), repeats=1)
    predictions = mine.value.predictions
    is_test, y = predictions.folds == 0, corpus.labels[:, 2]
    [features] = measure(partial(peer_features, texts_of(corpus), is_test), repeats=1)
    grid = {"alpha": presets.compose(model="fusion")["model"]["penalties"]}
    search = GridSearchCV(RidgeClassifier(), grid, scoring="roc_auc", cv=3, n_jobs=-1)
    [theirs] = measure(
        lambda: search.fit(features.value[0], y[~is_test]).decision_function(features.value[1]), repeats=1
    )
    theirs.seconds = [5 * (features.median + 4 * theirs.median)]
    aucs = [roc_auc_score(y[is_test], scores) for scores in (predictions.probabilities[is_test, 2], theirs.value)]
    check = agree(aucs[0] > aucs[1] - 0.01, f"AUC {aucs[0]:.3f}, peer {aucs[1]:.3f}")
    report("fusion, five folds; peer scaled from one fold and axis", size, mine, theirs, 10, check)


def growth(setup: Setup) -> None:
    """Past the exact solver's size, time and memory should grow about linearly."""
    for authors in () if setup.quick else (8675, 26_025):
        script = f"import mbtibench; mbtibench.run(data={{'authors': {authors}, 'posts': 50}}, model='fusion', "
        script += "features={'embeddings': False})"
        report(
            "fusion, holdout, Python API", f"{authors:,} synthetic", *measure(partial(process, "-c", script), repeats=1)
        )


def main() -> None:
    parser = argparse.ArgumentParser(description="Mean macro-F1 of fusion over five folds and three seeds.")
    parser.add_argument("file")
    parser.add_argument("--embeddings", action="store_true")
    parser.add_argument("--mask", default="published")
    parser.add_argument("--set-aside", metavar="SPLIT.csv", help="score the set-aside fifth; writes this split file")
    options = parser.parse_args()
    corpus, runs, started = mbtibench.load(options.file), [], time.perf_counter()
    if options.set_aside:
        parts = np.array(["train", "test"])[deal(corpus.labels, None, [0.8, 0.2], SET_ASIDE_SEED)]
        np.savetxt(options.set_aside, list(enumerate(parts)), "%s", ",", header="id,fold", comments="")
        runs = [fusion(corpus, options.embeddings, options.mask, {"split_file": options.set_aside})]
    runs = runs or [fusion(corpus, options.embeddings, options.mask, seed=seed) for seed in range(3)]
    [entry] = mbtibench.rank(runs)[0].entries
    scores = [entry.headline, *entry.intervals["mean/macro_f1"], entry.score("baseline/mean/macro_f1")]
    text = "macro-F1 {:.1f} [{:.1f}, {:.1f}], majority {:.1f}".format(*(100 * score for score in scores))
    seconds = (time.perf_counter() - started) / len(runs)
    print(f"{corpus.name}, {entry.label}, {options.mask}: {text}; {seconds:.0f} s a seed")


if __name__ == "__main__":
    main()
