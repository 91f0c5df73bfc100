"""The essay study: naive Bayes, an SVM and a forest, on words and on categories, for everyone and the clearest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np

from mbtibench.core.cache import Cache
from mbtibench.core.corpus import Corpus
from mbtibench.core.settings import Share
from mbtibench.data import sources
from mbtibench.pipeline.search import SMALL_SAMPLE
from mbtibench.records.record import Record
from mbtibench.report.blocks import Block
from mbtibench.runner.inputs import corpus_for
from mbtibench.runner.workspace import Workspace
from mbtibench.spec import compose
from mbtibench.spec.schema import FoldCount, Spec, TextSettings
from mbtibench.studies.base import Comparison, Measured, derive
from mbtibench.text.tokenize import tokenize

FOLDS = 10
Method = tuple[dict[str, Any], dict[str, Any]]  # a model's settings and its features'


@dataclass(frozen=True)
class EssayStudy(Comparison):
    """`experiment=essay_study`."""

    lexicon: str | None
    clearest: Share
    folds: Literal["auto", "loo"] | FoldCount

    title: ClassVar[str] = "The essay study"

    def specs(self, spec: Spec, cache: Cache) -> list[Spec]:
        corpus = sources.load(spec.data, cache)
        shares = dict.fromkeys([1.0] if corpus.clarity is None else [1.0, self.clearest])
        lexicon = {"name": "lexicon", "path": self.lexicon or spec.features.settings.get("path")}
        return [
            derive(
                spec,
                model=model,
                features=features,
                task={"name": "axes", "clearest": share, "decision": "plain"},
                text={"stem": True, "remove_stop_words": True},
                # Only naive Bayes has a closed form, which makes inner leave-one-out cheap at any size.
                protocol=self._protocol(corpus) | {"inner_folds": "loo" if name == "naive_bayes" else "auto"},
            )
            for name in self.model_names()
            for model, features in _methods(name, lexicon)
            for share in shares
        ]

    def overrides(self, name: str, spec: Spec) -> bool:
        takes_dictionary = spec.features.settings.get("path") and not self.lexicon
        if name == "text.mask" or (name.startswith("features.") and takes_dictionary):
            return False
        return super().overrides(name, spec)

    def measure(self, spec: Spec, workspace: Workspace) -> Measured:
        corpus, poles = corpus_for(self.specs(spec, workspace.cache)[0], workspace.cache), {}
        for stage, is_on in (("before", False), ("after", True)):
            poles[stage] = pole_statistics(
                corpus, replace(spec.text, stem=is_on, remove_stop_words=is_on), workspace.cache
            )
        return {"has_clarity": corpus.clarity is not None, "poles": poles}

    @staticmethod
    def blocks(runs: Sequence[Record], measured: Measured) -> list[Block]:
        from mbtibench.studies.essay import section  # it loads matplotlib

        return section.blocks(runs, measured)

    def _protocol(self, corpus: Corpus) -> dict[str, Any]:
        if corpus.first_test_author is not None:
            return {"name": "holdout"}
        if self.folds == "loo" or (self.folds == "auto" and len(corpus) <= SMALL_SAMPLE):
            return {"name": "loo"}
        return {"name": "kfold", "folds": FOLDS if self.folds == "auto" else self.folds}


def pole_statistics(corpus: Corpus, text: TextSettings, cache: Cache) -> list[dict[str, Any]]:
    """The size of each pole's text. An author's posts are one document."""
    counts = tokenize(corpus, text, cache).word_counts
    found = []
    for column, trait in enumerate(corpus.traits):
        for label, pole in enumerate(trait.poles):
            own = counts[corpus.labels[:, column] == label]
            sizes = {"tokens": int(own.data.sum(dtype=np.float64)), "distinct": len(np.unique(own.indices))}
            found.append({"trait": trait.name, "pole": pole, "documents": own.shape[0], **sizes})
    return found


def _methods(name: str, lexicon: dict[str, Any]) -> list[Method]:
    model: dict[str, Any] = {"name": name}
    if name == "naive_bayes":
        others = [model | {"smoothing": smoothing, "alpha": 1.0} for smoothing in ("good_turing", "witten_bell")]
        return [(model, {}), *((other, {}) for other in others), (model, lexicon)]
    if name == "svm":
        model |= {"kernel": ["linear", "rbf", "polynomial"]}
    if name == "forest":
        model |= {"min_samples_leaf": 1}
    own = compose.from_keywords(model=name)
    if own["features"]["name"] not in ("tfidf", "all_words", "counts"):  # these bring their own
        return [(model, {})]
    # Raw counts would tell these models mostly how long a text is.
    return [(model, {"weighting": "tfidf"}), (model, lexicon | {"weighting": "tfidf"})]
