"""Authors as vectors from a frozen encoder, cached by content."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from mbtibench.backend.devices import Placement, Stage
from mbtibench.core.arrays import string_bytes
from mbtibench.core.files import digest
from mbtibench.core.progress import Progress, silent
from mbtibench.core.tokens import Tokens
from mbtibench.features.hub import encoder_folder, encoder_revision, require_neural
from mbtibench.features.standardised import Standardised

VERSION = 1  # raise it with any change to what `encoder.subwords` or `encoder.embed` returns
STORED_FROM_AUTHORS = 20  # fewer are a prediction, not a corpus that will come again


@dataclass
class Embeddings(Standardised):
    """`features=embeddings`."""

    encoder: str

    # A GPU pays at any size, with or without CuPy.
    stage: ClassVar[Stage] = Stage(cpu="scipy", gpu="torch", check="embeddings")
    reads_words: ClassVar[bool] = False

    def standardise(self, tokens: Tokens, rows: np.ndarray, placement: Placement) -> None:
        self.revision_ = np.array(encoder_revision(self.encoder))
        super().standardise(tokens, rows, placement)

    def values(self, tokens: Tokens, placement: Placement) -> np.ndarray:
        return author_embeddings(tokens, self.encoder, placement, revision=str(self.revision_), progress=self.progress)

    def label(self) -> str:
        return Path(self.encoder).name

    def sources(self) -> dict[str, str]:
        require_neural("embedding posts")
        return {"encoder": encoder_revision(self.encoder)}


def author_embeddings(
    tokens: Tokens,
    encoder: str,
    placement: Placement,
    *,
    revision: str | None = None,
    precision: str = "auto",
    progress: Progress = silent,
) -> np.ndarray:
    """(authors, width): the mean of each author's post embeddings. An author without text gets zeros."""
    require_neural("embedding posts")
    import torch

    from mbtibench.features import encoder as run

    device = placement.device
    precision = run.fast_precision(device) if precision == "auto" else precision
    method = (revision or encoder_revision(encoder), precision, VERSION)

    def compute() -> dict[str, np.ndarray]:
        folder = encoder_folder(encoder, revision)
        with run.memory_advice("use a smaller encoder"):
            network = run.load_encoder(folder).to(device, torch.bfloat16 if precision == "bf16" else torch.float32)
            posts = run.subwords(tokens, run.load_tokenizer(folder), network.config)
            return {"vectors": run.embed(posts, network, progress)}

    def fetch() -> np.ndarray:
        if len(tokens) < STORED_FROM_AUTHORS:
            return compute()["vectors"]
        return tokens.cache.on_disk("embeddings", digest(_text_digest(tokens), *method), compute)["vectors"]

    return tokens.cache.in_memory("embeddings", digest(tokens.masked_key, *method), fetch, keep=2)


def _text_digest(tokens: Tokens) -> str:
    """Of the masked posts themselves: embeddings cost too much to be lost to an edit that leaves the text alone."""
    sha = hashlib.sha256(tokens.post_offsets.astype("<i8").tobytes())
    for array in string_bytes(tokens.masked_posts()):
        sha.update(array.data)
    return sha.hexdigest()
