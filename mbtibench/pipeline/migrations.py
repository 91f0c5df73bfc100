"""Reads the saved models of run folder formats 1 and 2, in which each model set its own thresholds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mbtibench.core.arrays import load_arrays
from mbtibench.core.settings import is_ours
from mbtibench.evaluation.thresholds import softmax
from mbtibench.models.base import Model
from mbtibench.models.neural.base import Neural
from mbtibench.models.svm import SVM
from mbtibench.tasks.rule import Rule


@dataclass
class Rescaled(Model):
    """A model with the temperature and the bias that were saved inside it."""

    model: Model
    temperatures: np.ndarray  # (targets, 1)
    bias: np.ndarray | float

    def predict_proba(self, x: Any) -> np.ndarray:
        return softmax(self.temperatures * np.log(self.model.predict_proba(x) + 1e-300) + self.bias)

    def word_weights(self) -> np.ndarray | None:
        return self.model.word_weights()


def todays_settings(config: dict[str, Any], had_embeddings: bool) -> dict[str, Any]:
    """Settings without `model.thresholds`, and with what `features.embeddings=auto` came to."""
    model, features = dict(config["model"]), dict(config["features"])
    if model["_target_"] == "mbtibench.models.linear.Ridge":
        del model["thresholds"]
    if features["_target_"] == "mbtibench.features.fused.Fused":
        features["embeddings"] = had_embeddings
    return config | {"model": model, "features": features}


def with_todays_settings(entry: dict[str, Any], features_folder: Path) -> dict[str, Any]:
    """The same for an entry of model.json."""
    may_embed = "embeddings" in entry["features"] and is_ours(entry["features"]["_target_"])
    return todays_settings(entry, may_embed and "centre_" in load_arrays(features_folder))


def with_its_own_rule(model: Model) -> tuple[Model, Rule]:
    """A loaded model that gives the probabilities that it gave then, and the rule that gives its answers."""
    saved = vars(model)
    rule = Rule(saved["decision_weights_"]) if "decision_weights_" in saved else Rule()
    if isinstance(model, SVM):
        return Rescaled(model, saved["factor_"][:, None], 0.0), rule
    if isinstance(model, Neural):
        temperatures, prior = saved["temperature_"][:, None], saved["log_prior_"]
        return Rescaled(model, temperatures, prior if model.class_weights else prior - temperatures * prior), rule
    return model, rule
