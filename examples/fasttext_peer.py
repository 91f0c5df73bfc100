"""fastText with its autotune: one model for all targets, which learns from single posts and reads whole authors."""

import re
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import fasttext
import numpy as np
from scipy.special import log_expit, softmax
from searching_peer import SearchingPeer

from mbtibench.backend.devices import Stage
from mbtibench.core.settings import Count
from mbtibench.evaluation.splits import Fold
from mbtibench.features.posts import Authors
from mbtibench.models.base import Context

SEARCH_SHARE = 0.7  # of the time; the rest is for two more fits of the best settings
THREADS = 12  # with fewer than 11, fastText 0.9.3 leaves part of its vectors uninitialised, and may meet NaN
_TOKEN = re.compile(r"[^\W_]+|[^\w\s]")  # without underscores, no post can pass for a label


@dataclass
class FastText(SearchingPeer):
    # Left to autotune, these two can take gigabytes, and one trial most of a short search.
    dim: Count = 32
    bucket: Count = 200_000
    word_ngrams: Count = 1  # autotune crashes if it varies this beside a fixed `bucket`

    reads: ClassVar[str] = "posts"
    stage: ClassVar[Stage] = Stage(cpu="fasttext")

    def search_and_fit(self, x: Authors, y: np.ndarray, inner: Fold, context: Context) -> np.ndarray:
        self._shape = y.shape[1], context.classes
        fixed = {"dim": self.dim, "bucket": self.bucket, "wordNgrams": self.word_ngrams, "minn": 0, "maxn": 0}
        fixed |= {"minCount": 2, "loss": "ova", "thread": THREADS, "seed": context.seed, "verbose": 0}
        posts = [[_tokens(post) for post in text.split("\n")] for text in x.texts()]
        labels = [" ".join(_label(target, value) for target, value in enumerate(own)) for own in y]
        with tempfile.TemporaryDirectory() as folder:  # closed to other users

            def file_of(name: str, lines: list[str]) -> str:
                np.random.default_rng(context.seed).shuffle(lines)  # fastText reads them in order
                (Path(folder) / name).write_text("".join(lines), encoding="utf-8")
                return str(Path(folder) / name)

            def by_post(rows: Iterable[int]) -> list[str]:
                return [f"{labels[row]} {post}\n" for row in rows for post in posts[row]]

            by_author = [f"{labels[row]} {' '.join(posts[row])}\n" for row in inner.test]
            tuned = fasttext.train_supervised(
                file_of("train", by_post(inner.train)),
                autotuneValidationFile=file_of("set aside", by_author),
                autotuneDuration=max(1, round(SEARCH_SHARE * self.seconds)),
                autotuneMetric="precisionAtRecall:75",  # a measure of the ranking: the decision rule places the cut
                autotunePredictions=int(np.prod(self._shape)),
                **fixed,
            )
            # With more posts at the same rate it would get further, and the rule would cut its output elsewhere.
            best = {"lr": tuned.lr * len(inner.train) / len(y), "epoch": tuned.epoch}
            self._model = fasttext.train_supervised(file_of("everyone", by_post(range(len(y)))), **fixed, **best)
        return self._probabilities(tuned, x[inner.test])

    def predict_proba(self, x: Authors) -> np.ndarray:
        return self._probabilities(self._model, x)

    def _probabilities(self, model: Any, x: Authors) -> np.ndarray:
        """From its vectors, since `predict` rounds to a table of 512 values, in which most authors would tie."""
        vectors = np.array([model.get_sentence_vector(_tokens(text)) for text in x.texts()])
        margins = dict(zip(model.get_labels(), model.get_output_matrix() @ vectors.T, strict=True))
        logs = np.full((len(x), *self._shape), -np.inf)
        for target, value in np.ndindex(self._shape):
            if _label(target, value) in margins:
                logs[:, target, value] = log_expit(margins[_label(target, value)])
        return softmax(logs, axis=2)


def _label(target: int, value: int) -> str:
    return f"__label__{target}_{value}"


def _tokens(text: str) -> str:
    return " ".join(_TOKEN.findall(text.lower()))
