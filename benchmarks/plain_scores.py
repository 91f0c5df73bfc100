"""The peer: five regressions with pandas, scikit-learn and XGBoost. It uses nothing of mbtibench."""

import json
import sys
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import RidgeCV
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

from benchmarks.plain_script import WORD, clean


def models(seed: int, equal: dict[str, Any]) -> dict[str, Any]:
    """At the libraries' defaults, or with the `equal` settings."""
    return {
        "majority": DummyRegressor(),
        "tree": DecisionTreeRegressor(max_depth=10, random_state=seed),
        "forest": RandomForestRegressor(n_jobs=-1, random_state=seed, **equal.get("forest", {})),
        "xgboost": XGBRegressor(random_state=seed, **equal.get("xgboost", {})),
        "linear": RidgeCV(**equal.get("linear", {})),
    }


def shrunk(model: Any, train: Any, test: Any, scores: np.ndarray, seed: int) -> np.ndarray:
    """Predictions drawn towards the mean, by the slope that held-out rows show."""
    final = clone(model).fit(train, scores)
    if hasattr(final, "oob_prediction_"):
        held_out, truth = final.oob_prediction_, scores
    else:
        fitting, rest, fitted_scores, truth = train_test_split(train, scores, test_size=0.2, random_state=seed)
        held_out = clone(model).fit(fitting, fitted_scores).predict(rest)
    slope = np.polyfit(held_out, truth, 1)[0]
    return scores.mean() + slope * (final.predict(test) - scores.mean())


def predictions(name: str, model: Any, train: Any, test: Any, scores: np.ndarray, seed: int, equal: bool) -> np.ndarray:
    """(test rows, traits). Ridge fits all traits at once, and its search is its shrinkage."""
    if name in ("majority", "linear"):
        return model.fit(train, scores).predict(test)
    if equal:
        return np.column_stack([shrunk(model, train, test, trait, seed) for trait in scores.T])
    return np.column_stack([model.fit(train, trait).predict(test) for trait in scores.T])


def main(path: str, split_path: str, seed: int, equal: dict[str, Any]) -> None:
    """With `equal` settings, it also shrinks its predictions as we do."""
    frame, is_test = pd.read_csv(path), np.load(split_path)
    texts, scores = frame.pop("posts").map(clean), frame.to_numpy(float)
    vectorizer = TfidfVectorizer(token_pattern=WORD, lowercase=False, max_features=2000, min_df=2, dtype=np.float32)
    train, test = vectorizer.fit_transform(texts[~is_test]), vectorizer.transform(texts[is_test])
    errors = {}
    for name, model in models(seed, equal).items():
        predicted = predictions(name, model, train, test, scores[~is_test], seed, bool(equal))
        errors[f"{name} scores"] = root_mean_squared_error(scores[is_test], predicted)
    print(json.dumps(errors))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]), json.loads(sys.argv[4]))
