"""What `predict` needs for a language model: an address that the user has chosen, and the examples' posts."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mbtibench.core.cache import Cache
from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import UserError
from mbtibench.core.settings import build
from mbtibench.data import sources
from mbtibench.features.posts import Authors
from mbtibench.models.llm.model import LanguageModel
from mbtibench.pipeline.predictor import Predictor
from mbtibench.records.record import Record
from mbtibench.spec.schema import NAMED_CORPORA, DataSettings
from mbtibench.tools.predict_files import read_authors


def ready_to_ask(
    predictor: Predictor, run: Record, corpus: Corpus, is_trusted: bool, server: Mapping[str, Any], training: Any
) -> Predictor:
    """`server` has the user's own `url` and `key_env`. `training` is where the examples are, if they have moved."""
    for name in server.keys() - {"url", "key_env"}:
        raise UserError(f"model.{name} would make it another run; predict takes model.url and model.key_env")
    folds = [[copy.copy(pipeline) for pipeline in fold] for fold in predictor.folds]
    models = []
    for pipeline in (pipeline for fold in folds for pipeline in fold):
        if isinstance(pipeline.model, LanguageModel):
            pipeline.model = _addressed(pipeline.model, is_trusted, server)
            models.append(pipeline.model)
    if server and not models:
        raise UserError(f"model.{next(iter(server))} has no effect on this run, which asks no server; leave it out")
    if training is not None and not any(model.examples for model in models):
        raise UserError("a training file has no effect on this run, which shows no examples; leave it out")
    if lacking := [model for model in models if model.lacks_examples]:
        _find_examples(lacking, predictor, run, corpus, training)
    return replace(predictor, folds=folds)


def _addressed(model: LanguageModel, is_trusted: bool, server: Mapping[str, Any]) -> LanguageModel:
    """A run folder may come from anyone, and must not choose where posts and keys are sent."""
    if not is_trusted and "url" not in server:
        key = f", with the key in {model.key_env}" if model.key_env else ""
        raise UserError(
            f"this run sends posts to {model.url}{key}; pass --trust-code to do so again, "
            "or name a server with model.url and model.key_env"
        )
    model = copy.copy(model)
    if "url" in server:  # the stored key belongs to the stored address
        model.url, model.key_env = server["url"], None
    model.key_env = server.get("key_env", model.key_env)
    model.check()
    return model


def _find_examples(models: list[LanguageModel], predictor: Predictor, run: Record, corpus: Corpus, given: Any) -> None:
    """By the digests of their texts, so that the file's order and labels do not matter."""
    wanted = [predictor.author_digests[model.example_ids_].tolist() for model in models]
    needed = set().union(*wanted)
    if given is not None or not needed <= set(corpus.author_digests.tolist()):
        corpus = _training_corpus(run, given)
    row_of = {digest: row for row, digest in enumerate(corpus.author_digests.tolist())}
    if absent := needed - row_of.keys():
        raise UserError(
            f"the training file lacks {len(absent)} of the {len(needed)} authors whom this run shows as examples; "
            "name the file that it was fitted on with --training"
        )
    for model, digests in zip(models, wanted, strict=True):
        examples = corpus.subset(np.array([row_of[digest] for digest in digests]))
        model.take_examples(Authors(predictor.tokens_of(examples), np.arange(len(examples))))


def _training_corpus(run: Record, given: Any) -> Corpus:
    if isinstance(given, Corpus):
        return given
    data = run.config["data"]
    if given is None and data["name"] == "demo" and not data.get("path"):
        return sources.load(build(DataSettings, data, "data"), Cache())
    if given is None and not (data.get("path") and Path(data["path"]).expanduser().exists()):
        raise UserError(
            "this run shows training authors as examples, and no run folder holds posts; "
            "name its training file with --training FILE, or with training= in Python"
        )
    source = data["path"] if given is None else given
    if data["name"] in NAMED_CORPORA and isinstance(source, str | Path):
        return sources.load(build(DataSettings, data | {"path": str(source)}, "data"), Cache())
    return read_authors(source, run, DataSettings())
