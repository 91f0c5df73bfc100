"""The peer: six models on two tasks with pandas, re, scikit-learn and XGBoost. It uses nothing of mbtibench."""

import json
import re
import sys
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

LINK = r"(?:https?://|www\.)[^\s|]*"
HANDLE = r"@\w+"
TYPE_CODE = "[ei][ns][tf][jp]"
WORD = r"[^\W_]+(?:'+[^\W_]+)*"
NOISE = re.compile(f"{LINK}|{HANDLE}|{TYPE_CODE}")


def clean(text: str) -> str:
    return NOISE.sub("", text.lower().replace("\u2019", "'"))


def models(seed: int, equal: dict[str, Any]) -> dict[str, Any]:
    """At the libraries' defaults, or with the `equal` settings."""
    from xgboost import XGBClassifier

    return {
        "majority": DummyClassifier(),
        "tree": DecisionTreeClassifier(max_depth=10, random_state=seed),
        "forest": RandomForestClassifier(n_jobs=-1, random_state=seed, **equal.get("forest", {})),
        "xgboost": XGBClassifier(random_state=seed, **equal.get("xgboost", {})),
        "linear": RidgeClassifier(),
        "logistic": LogisticRegression(class_weight="balanced", max_iter=1000),
    }


def class_scores(model: Any, x: Any) -> np.ndarray:
    if hasattr(model, "predict_proba"):
        return model.predict_proba(x)
    margins = model.decision_function(x)
    return np.stack([-margins, margins], axis=1) if margins.ndim == 1 else margins


def tuned_letters(model: Any, train: Any, test: Any, labels: np.ndarray, seed: int) -> np.ndarray:
    """(test rows, letters of a label). Each letter is cut at its training share, among held-out scores."""

    def fitted(rows: np.ndarray) -> tuple[Any, np.ndarray]:
        classes, encoded = np.unique(labels[rows], return_inverse=True)
        return clone(model).fit(train[rows], encoded), np.array([list(name) for name in classes])

    everyone, letters = np.arange(len(labels)), np.array([list(name) for name in labels])
    first_letters = np.array([min(column) for column in letters.T])
    final, classes = fitted(everyone)
    if hasattr(final, "oob_decision_function_"):
        held_out = final.oob_decision_function_ @ (classes == first_letters)
    else:
        fitting, rest = train_test_split(everyone, test_size=0.2, random_state=seed)
        inner, inner_classes = fitted(fitting)
        held_out = class_scores(inner, train[rest]) @ (inner_classes == first_letters)
    shares = (letters == first_letters).mean(axis=0)
    cuts = [np.quantile(scores, 1 - share) for scores, share in zip(held_out.T, shares, strict=True)]
    is_first = class_scores(final, test) @ (classes == first_letters) > cuts
    return np.where(is_first, first_letters, [max(column) for column in letters.T])


def plain_letters(model: Any, train: Any, test: Any, labels: np.ndarray, seed: int) -> np.ndarray:
    classes, encoded = np.unique(labels, return_inverse=True)
    return np.array([list(name) for name in classes[clone(model).fit(train, encoded).predict(test)]])


def main(path: str, split_path: str, seed: int, equal: dict[str, Any]) -> None:
    """With `equal` settings, it also reads our words and tunes its decisions as we do."""
    frame, is_test = pd.read_csv(path), np.load(split_path)
    texts, types = frame["posts"].map(clean), frame["type"].to_numpy(str)
    counter = CountVectorizer(token_pattern=WORD, lowercase=False, dtype=np.float32)
    train_counts, test_counts = counter.fit_transform(texts[~is_test]), counter.transform(texts[is_test])

    def tfidf(columns: np.ndarray) -> tuple[Any, Any]:
        weighting = TfidfTransformer(sublinear_tf=True).fit(train_counts[:, columns])
        return weighting.transform(train_counts[:, columns]), weighting.transform(test_counts[:, columns])

    common = tfidf(np.sort(np.argsort(-np.ravel(train_counts.sum(axis=0)), kind="stable")[:2000]))
    letters, scores = np.array([list(code) for code in types]), {}
    for name, model in models(seed, equal).items():
        matrices = tfidf(np.flatnonzero(train_counts.getnnz(axis=0) > 1)) if equal and name == "logistic" else common
        answer = partial(tuned_letters if equal and name != "majority" else plain_letters, model, *matrices)
        by_axis = np.hstack([answer(column, seed) for column in letters[~is_test].T])
        for task, predicted in (("axes", by_axis), ("types", answer(types[~is_test], seed))):
            pairs = zip(letters[is_test].T, predicted.T, strict=True)
            scores[f"{name} {task}"] = np.mean([f1_score(*pair, average="macro") for pair in pairs])
    print(json.dumps(scores))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]), json.loads(sys.argv[4]))
