"""Fitted models: how they predict together, and how they are saved."""

import json
import zipfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from mbtibench.backend.devices import HOST
from mbtibench.core.arrays import load_arrays, save_arrays
from mbtibench.core.errors import UserError
from mbtibench.core.privacy import Unhider, hide_words
from mbtibench.core.settings import build
from mbtibench.core.tokens import Tokens
from mbtibench.core.traits import TYPE_LETTERS
from mbtibench.evaluation.thresholds import axis_probabilities
from mbtibench.features.base import Features
from mbtibench.models.base import Model
from mbtibench.pipeline.recipe import Recipe
from mbtibench.text.mask import MASK_VERSION
from mbtibench.text.settings import TextSettings

SAFE_PACKAGES = ("mbtibench.", "sklearn.")


@dataclass
class Part:
    """A fitted model for some of the heads. Heads are in different parts if they differ in settings or authors."""

    recipe: Recipe
    heads: list[int]
    features: Features
    model: Model

    def predict_proba(self, tokens: Tokens, rows: np.ndarray) -> np.ndarray:
        return self.model.predict_proba(self.features.transform(tokens, rows, HOST))


def by_trait(probabilities: np.ndarray, decisions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From heads to traits: the probability of label 1, and the label decided on."""
    if probabilities.shape[2] == 2:
        return probabilities[:, :, 1], decisions
    return axis_probabilities(probabilities[:, 0]), TYPE_LETTERS[decisions[:, 0]]


@dataclass
class Predictor:
    text: TextSettings
    folds: list[list[Part]]  # after leave-one-out: one entry, fitted on everyone
    author_digests: np.ndarray  # by id
    private_words: pa.Array | None = None  # to be saved as hashes; None stands for all
    mask_version: int = MASK_VERSION

    def save(self, folder: Path) -> None:
        save_arrays(folder, {"author_digests": self.author_digests})
        layout = [[{"heads": part.heads, **asdict(part.recipe)} for part in parts] for parts in self.folds]
        saved = {"text": asdict(self.text), "mask_version": self.mask_version, "folds": layout}
        (folder / "model.json").write_text(json.dumps(saved, indent=1))
        for fold, parts in enumerate(self.folds):
            for index, part in enumerate(parts):
                private = None if part.model.keeps_rows() else self.private_words
                features = part.features.respelled(partial(hide_words, private=private))
                for name, fitted in (("features", features), ("model", part.model)):
                    (folder / f"fold-{fold}-{name}-{index}").mkdir()
                    fitted.save(folder / f"fold-{fold}-{name}-{index}")

    def reading(self, tokens: Tokens) -> "Predictor":
        """With the hashed words spelled out, as far as this text has them."""
        unhide = Unhider(tokens.words)
        folds = [[replace(part, features=part.features.respelled(unhide)) for part in parts] for parts in self.folds]
        return replace(self, folds=folds)

    @classmethod
    def load(cls, folder: Path, trust_code: bool = False) -> "Predictor":
        try:
            saved = json.loads((folder / "model.json").read_text())
            if not trust_code and (foreign := [t for t in _targets(saved) if not t.startswith(SAFE_PACKAGES)]):
                raise UserError(f"this model needs the code of {foreign[0]}; pass --trust-code to import it")
            folds = [
                [_load_part(entry, folder, fold, index) for index, entry in enumerate(entries)]
                for fold, entries in enumerate(saved["folds"])
            ]
            text, digests = build(TextSettings, saved["text"], "text"), load_arrays(folder)["author_digests"]
            return cls(text, folds, digests, mask_version=saved.get("mask_version", 1))
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise UserError(f"the model in {folder} is missing or damaged ({error})") from None


def predict_heads(parts: Sequence[Part], tokens: Tokens, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities (rows, heads, classes) and decision weights (heads, classes), from one fold's parts."""
    blocks = [part.predict_proba(tokens, rows) for part in parts]
    weights = [np.broadcast_to(p.model.decision_weights(), b.shape[1:]) for p, b in zip(parts, blocks, strict=True)]
    order = np.argsort([head for part in parts for head in part.heads])
    return np.concatenate(blocks, axis=1)[:, order], np.concatenate(weights)[order]


def _load_part(entry: dict[str, Any], folder: Path, fold: int, index: int) -> Part:
    recipe = Recipe(entry["features"], entry["model"], entry["label"])
    part = Part(recipe, entry["heads"], recipe.new_features(), recipe.new_model())
    part.features.load(folder / f"fold-{fold}-features-{index}")
    part.model.load(folder / f"fold-{fold}-model-{index}")
    return part


def _targets(value: Any) -> list[str]:
    if isinstance(value, dict):
        return ([str(value["_target_"])] if "_target_" in value else []) + _targets(list(value.values()))
    return [target for item in value for target in _targets(item)] if isinstance(value, list) else []
