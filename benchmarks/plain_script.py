"""The peer: six models on two tasks with pandas, re, scikit-learn and XGBoost. It uses nothing of mbtibench."""

import json
import re
import sys

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import f1_score
from sklearn.tree import DecisionTreeClassifier

LINK = r"(?:https?://|www\.)[^\s|]*"
HANDLE = r"@\w+"
TYPE_CODE = "[ei][ns][tf][jp]"
WORD = r"[^\W_]+(?:'+[^\W_]+)*"
NOISE = re.compile(f"{LINK}|{HANDLE}|{TYPE_CODE}")


def clean(text: str) -> str:
    return NOISE.sub("", text.lower().replace("\u2019", "'"))


def main(path: str, split_path: str, seed: int, boosting: dict[str, float]) -> None:
    from xgboost import XGBClassifier

    frame, is_test = pd.read_csv(path), np.load(split_path)
    texts, types = frame["posts"].map(clean), frame["type"].to_numpy(str)
    vectorizer = TfidfVectorizer(
        token_pattern=WORD, lowercase=False, max_features=2000, sublinear_tf=True, dtype=np.float32
    )
    train, test = vectorizer.fit_transform(texts[~is_test]), vectorizer.transform(texts[is_test])
    letters = np.array([list(code) for code in types])
    models = {
        "majority": DummyClassifier(),
        "tree": DecisionTreeClassifier(max_depth=10, random_state=seed),
        "forest": RandomForestClassifier(n_jobs=-1, random_state=seed),
        "xgboost": XGBClassifier(random_state=seed, **boosting),
        "linear": RidgeClassifier(),
        "logistic": LogisticRegression(class_weight="balanced", max_iter=1000),
    }

    def fit_predict(model: BaseEstimator, labels: np.ndarray) -> np.ndarray:
        classes, encoded = np.unique(labels[~is_test], return_inverse=True)
        if isinstance(model, XGBClassifier):  # it keeps the objective of its last fit
            model = XGBClassifier(random_state=seed, **boosting)
        return classes[model.fit(train, encoded).predict(test)]

    scores = {}
    for name, model in models.items():
        by_axis = np.stack([fit_predict(model, column) for column in letters.T], axis=1)
        by_type = np.array([list(code) for code in fit_predict(model, types)])
        for task, predicted in (("axes", by_axis), ("types", by_type)):
            pairs = zip(letters[is_test].T, predicted.T, strict=True)
            scores[f"{name} {task}"] = np.mean([f1_score(*pair, average="macro") for pair in pairs])
    print(json.dumps(scores))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]), json.loads(sys.argv[4]))
