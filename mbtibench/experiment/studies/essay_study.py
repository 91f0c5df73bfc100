"""The essay study: naive Bayes, an SVM and a forest, on words and on categories, for everyone and the clearest."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from mbtibench.core import presets
from mbtibench.core.corpus import Corpus
from mbtibench.core.progress import Progress
from mbtibench.core.settings import Share
from mbtibench.data import sources
from mbtibench.experiment.config import Folds, Job
from mbtibench.experiment.studies.base import Study, derive
from mbtibench.pipeline.recipe import candidates
from mbtibench.pipeline.training import SMALL_SAMPLE
from mbtibench.text.settings import TextSettings
from mbtibench.text.tokenize import tokenize

FOLDS = 10
Method = tuple[dict[str, Any], dict[str, Any]]  # a model's settings and its features'


@dataclass(frozen=True)
class EssayStudy(Study):
    lexicon: str | None
    clearest: Share
    folds: Literal["auto", "loo"] | Folds

    def jobs(self, job: Job) -> list[Job]:
        corpus = sources.load(job.data)
        shares = dict.fromkeys([1.0] if corpus.clarity is None else [1.0, self.clearest])
        lexicon = {"name": "lexicon", "path": self.lexicon or job.features.get("path")}
        jobs = [
            derive(
                job,
                model=model,
                features=features,
                task={"name": "axes", "clearest": share},
                text={"stem": True, "remove_stop_words": True},
                # Only naive Bayes has a closed form, which makes inner leave-one-out cheap at any size.
                protocol=self._protocol(corpus) | {"inner_folds": "loo" if name == "naive_bayes" else "auto"},
            )
            for name in self.model_names()
            for model, features in _methods(name, lexicon)
            for share in shares
        ]
        for each in jobs:  # a missing dictionary fails here, once
            candidates(each.features, each.model)[0].new_features().sources()
        return jobs

    def overridden(self, job: Job) -> tuple[str, ...]:
        takes_dictionary = job.features.get("path") and not self.lexicon
        taken = ("text.mask=", "features.") if takes_dictionary else ("text.mask=",)
        return tuple(start for start in super().overridden(job) if start not in taken)

    def measure(self, job: Job, corpus: Corpus, progress: Progress) -> dict[str, Any]:
        before, after = (replace(job.text, stem=on, remove_stop_words=on) for on in (False, True))
        return {
            "has_clarity": corpus.clarity is not None,
            "poles": {"before": pole_statistics(corpus, before), "after": pole_statistics(corpus, after)},
        }

    def _protocol(self, corpus: Corpus) -> dict[str, Any]:
        if corpus.first_test_author is not None:
            return {"name": "holdout"}
        if self.folds == "loo" or (self.folds == "auto" and len(corpus) <= SMALL_SAMPLE):
            return {"name": "loo"}
        return {"name": "kfold", "folds": FOLDS if self.folds == "auto" else self.folds}


def pole_statistics(corpus: Corpus, text: TextSettings) -> list[dict[str, Any]]:
    """The size of each pole's text. An author's posts are one document."""
    counts = tokenize(corpus, text).word_counts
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
    own = presets.compose(model=name)
    if own["features"]["name"] not in ("tfidf", "counts"):  # these bring their own
        return [(model, {})]
    # Raw counts would tell these models mostly how long a text is.
    return [(model, {"weighting": "tfidf"}), (model, lexicon | {"weighting": "tfidf"})]
