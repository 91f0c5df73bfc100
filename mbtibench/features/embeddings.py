"""Authors as vectors from a frozen encoder, cached by content."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

import numpy as np

from mbtibench.backend.devices import Placement, Stage
from mbtibench.core.arrays import string_bytes
from mbtibench.core.cache import Cache
from mbtibench.core.files import digest
from mbtibench.core.progress import Progress, silent
from mbtibench.core.tokens import Tokens
from mbtibench.features.hub import encoder_folder, encoder_revision, has_int8, require_neural
from mbtibench.features.standardised import Standardised

VERSION = 1  # raise it with any change to what `encoder.subwords` or either `embed` returns
STORED_FROM_AUTHORS = 20  # fewer are a prediction, not a corpus that will come again
MEMORY_REMEDY = "use a smaller encoder"


@dataclass
class Embeddings(Standardised):
    """`features=embeddings`."""

    encoder: str
    quantise: bool = field(default=False, kw_only=True)  # the default is for stored models that lack the setting

    # A GPU pays at any size, with or without CuPy.
    stage: ClassVar[Stage] = Stage(cpu="scipy", gpu="torch", check="embeddings")
    reads_words: ClassVar[bool] = False

    def standardise(self, tokens: Tokens, rows: np.ndarray, placement: Placement) -> None:
        self.revision_ = np.array(encoder_revision(self.encoder))
        may_quantise = self.quantise and not placement.on_gpu
        # Saved with the model: rounding shifts all vectors a little, so new authors must be embedded alike.
        self.is_int8_ = np.array(may_quantise and suits_int8(self.encoder, str(self.revision_), tokens.cache))
        super().standardise(tokens, rows, placement)

    def values(self, tokens: Tokens, placement: Placement) -> np.ndarray:
        precision = "int8" if self.quantise and self.is_int8_ else "auto"
        return author_embeddings(
            tokens, self.encoder, placement, revision=str(self.revision_), precision=precision, progress=self.progress
        )

    def further_libraries(self) -> set[str]:
        return {"torch", "onnxruntime"} if self.quantise else {"torch"}

    def label(self) -> str:
        return Path(self.encoder).name

    def sources(self) -> dict[str, str]:
        require_neural("embedding posts")
        return {"encoder": encoder_revision(self.encoder)}


def suits_int8(encoder: str, revision: str, cache: Cache) -> bool:
    """Whether this encoder can run in 8-bit integers here, with little loss. Each is tried once."""
    if not has_int8():
        return False

    def try_it() -> dict[str, bool]:
        from mbtibench.features.encoder import load_encoder, load_tokenizer, memory_advice
        from mbtibench.features.quantised import survives_rounding

        folder = encoder_folder(encoder, revision)
        with memory_advice(MEMORY_REMEDY):
            return {"suits": survives_rounding(load_encoder(folder), load_tokenizer(folder))}

    key = digest(revision, VERSION)
    return cache.in_memory("encoders", key, lambda: bool(cache.on_disk("encoders", key, try_it)["suits"]))


def author_embeddings(
    tokens: Tokens,
    encoder: str,
    placement: Placement,
    *,
    revision: str | None = None,
    precision: str = "auto",
    progress: Progress = silent,
) -> np.ndarray:
    """(authors, width): the mean of each author's post embeddings. An author without text gets zeros.

    `precision` is fp32, bf16, auto for the faster of those, or int8, which runs on the CPU and needs `suits_int8`.
    """
    require_neural("embedding posts")
    if precision == "int8":
        require_neural("a model that was fitted on 8-bit embeddings", with_int8=True)
    import torch

    from mbtibench.features import encoder as run

    device = placement.device
    precision = run.fast_precision(device) if precision == "auto" else precision
    method = (revision or encoder_revision(encoder), precision, VERSION)

    def compute() -> dict[str, np.ndarray]:
        folder = encoder_folder(encoder, revision)
        with run.memory_advice(MEMORY_REMEDY):
            network = run.load_encoder(folder)
            posts = run.subwords(tokens, run.load_tokenizer(folder), network.config)
            if precision == "int8":
                from mbtibench.features.quantised import QuantisedEncoder

                return {"vectors": QuantisedEncoder(network).embed(posts, progress)}
            network = network.to(device, torch.bfloat16 if precision == "bf16" else torch.float32)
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
