"""A run's fitted pipelines, and how they are saved."""

import json
import zipfile
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from mbtibench.core.arrays import load_arrays, save_arrays
from mbtibench.core.cache import Cache
from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import UserError
from mbtibench.core.privacy import Unhider, hide_words
from mbtibench.core.settings import build, foreign_classes
from mbtibench.core.tokens import Tokens
from mbtibench.features.base import Features
from mbtibench.models.base import Model
from mbtibench.pipeline import migrations
from mbtibench.pipeline.candidates import Candidate
from mbtibench.spec.schema import Component, TextSettings
from mbtibench.tasks.rule import Rule
from mbtibench.text.clean import WORDS_VERSION
from mbtibench.text.mask import MASK_VERSION
from mbtibench.text.tokenize import tokenize

LAYOUT = "model.json"
_VERSIONS = ("mask_version", "words_version")


@dataclass
class Pipeline:
    """Fitted features, a fitted model and its rule. A fold has several if its targets differ in settings or rows."""

    candidate: Candidate
    targets: list[int]
    features: Features
    model: Model
    rule: Rule = field(default_factory=Rule)
    fitted_output: np.ndarray | None = None  # for the rows that it was fitted on, before the rule; never saved


@dataclass
class Predictor:
    """All that a run needs to answer for new text."""

    text: TextSettings
    folds: list[list[Pipeline]]  # after leave-one-out: one entry, fitted on everyone
    author_digests: np.ndarray  # by id
    private_words: pa.Array | None = None  # to be saved as hashes; None stands for all
    mask_version: int = MASK_VERSION
    words_version: int = WORDS_VERSION
    listed_words: frozenset[str] = frozenset()  # of `text.mask_words`, as hashes
    is_refitted: bool = False  # whether the last of the folds is none, but was fitted on everyone

    @property
    def may_be_saved(self) -> bool:
        return all(pipeline.model.may_be_saved() for fold in self.folds for pipeline in fold)

    def tokens_of(self, corpus: Corpus) -> Tokens:
        """The corpus after the text steps, as they were when the models were fitted."""
        return tokenize(
            corpus,
            self.text,
            Cache(),
            is_stored=False,
            version=self.mask_version,
            words_version=self.words_version,
            listed=self.listed_words,
        )

    def reading(self, tokens: Tokens) -> "Predictor":
        """With the hashed words spelled out, as far as this text has them."""
        unhide = Unhider(tokens.words)
        folds = [[replace(each, features=each.features.respelled(unhide)) for each in fold] for fold in self.folds]
        return replace(self, folds=folds)

    def save(self, folder: Path) -> None:
        """Write a folder that holds data only."""
        save_arrays(folder, {"author_digests": self.author_digests})
        layout = [[_describe(pipeline) for pipeline in fold] for fold in self.folds]
        versions = {name: getattr(self, name) for name in _VERSIONS}
        saved = {"text": asdict(self.text), **versions, "listed_words": sorted(self.listed_words), "folds": layout}
        saved["is_refitted"] = self.is_refitted
        (folder / LAYOUT).write_text(json.dumps(saved, indent=1))
        for fold, pipelines in enumerate(self.folds):
            for index, pipeline in enumerate(pipelines):
                private = None if pipeline.model.keeps_rows() else self.private_words
                features = pipeline.features.respelled(partial(hide_words, private=private))
                parts: list[Features | Model | Rule] = [features, pipeline.model, pipeline.rule]
                for fitted, subfolder in zip(parts, _subfolders(folder, fold, index), strict=True):
                    subfolder.mkdir()
                    fitted.save(subfolder)

    @classmethod
    def load(cls, folder: Path, trust_code: bool = False) -> "Predictor":
        """Read what `save` wrote. A class that is not ours or scikit-learn's is imported only with `trust_code`."""
        try:
            saved = json.loads((folder / LAYOUT).read_text())
            foreign = foreign_classes(saved)
            if foreign and not trust_code:
                raise UserError(f"this model needs the code of {foreign[0]}; pass --trust-code to import it")
            folds = [
                [_load_pipeline(entry, *_subfolders(folder, fold, index)) for index, entry in enumerate(entries)]
                for fold, entries in enumerate(saved["folds"])
            ]
            text, digests = build(TextSettings, saved["text"], "text"), load_arrays(folder)["author_digests"]
            versions = {name: saved.get(name, 1) for name in _VERSIONS}
            listed, is_refitted = frozenset(saved.get("listed_words", ())), saved.get("is_refitted", False)
            return cls(text, folds, digests, listed_words=listed, is_refitted=is_refitted, **versions)
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise UserError(f"the model in {folder} is missing or damaged ({error})") from None


def _subfolders(folder: Path, fold: int, index: int) -> list[Path]:
    return [folder / f"fold-{fold}-{part}-{index}" for part in ("features", "model", "rule")]


def _describe(pipeline: Pipeline) -> dict[str, Any]:
    candidate = pipeline.candidate
    settings = {"features": candidate.features.config(), "model": candidate.model.config()}
    return {"heads": pipeline.targets, **settings, "label": candidate.label, "has_rule": True}


def _load_pipeline(entry: dict[str, Any], features_folder: Path, model_folder: Path, rule_folder: Path) -> Pipeline:
    if "has_rule" not in entry:
        entry = migrations.with_todays_settings(entry, features_folder)
    candidate = Candidate(
        Component.from_config(entry["features"]), Component.from_config(entry["model"]), entry["label"]
    )
    pipeline = Pipeline(candidate, entry["heads"], candidate.new_features(), candidate.new_model())
    pipeline.features.load(features_folder)
    pipeline.model.load(model_folder)
    if "has_rule" in entry:
        pipeline.rule = Rule.load(rule_folder)
    else:
        pipeline.model, pipeline.rule = migrations.with_its_own_rule(pipeline.model)
    return pipeline
