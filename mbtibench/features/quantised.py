"""Embeds posts on a CPU in 8-bit integers, with onnxruntime."""

import os
from threading import Lock
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer

from mbtibench.core.parallel import in_threads
from mbtibench.core.progress import Progress, silent
from mbtibench.features import onnx_graph
from mbtibench.features.encoder import author_means, post_states
from mbtibench.features.sequences import Sequences

POSTS_AT_ONCE = 16  # for one thread, in turn
MOST_ROUNDING_NOISE = 0.04  # as a share of the variance between posts
_TRIAL_POSTS = (
    "Thanks!",
    "lol no way :)",
    "I stayed in all weekend and finished two novels.",
    "Does anyone else rehearse phone calls before making them?",
    "We had 40 people over on Saturday, and I loved every minute...",
    "Honestly, the argument falls apart once you check the numbers.",
    "My sister says I'm too blunt. She may be right, but somebody has to say it.",
    "The plan: pack on Monday, drive to the coast on Tuesday, and decide the rest when we get there.",
    "When a friend is upset I mostly listen, make tea, and wait until they are ready to talk about what happened.",
    "I changed jobs last spring. The pay is worse and the commute is longer, yet I sleep better than I have in years.",
)


class QuantisedEncoder:
    """Posts go through it one by one. They would share their scales in a batch, and so depend on each other."""

    def __init__(self, encoder: Any) -> None:
        tables = encoder.embeddings
        first_position = getattr(tables, "padding_idx", -1) + 1  # RoBERTa counts from after its padding
        positions = tables.position_embeddings.weight[first_position:] + tables.token_type_embeddings.weight[0]
        self._words, self._positions = tables.word_embeddings.weight.numpy(force=True), positions.numpy(force=True)
        self._session = _session(onnx_graph.post_graph(encoder, signed=not _signed_sums_overflow()))

    def post_vector(self, ids: np.ndarray) -> np.ndarray:
        """The mean over a post's tokens, at unit length."""
        embedded = self._words[ids] + self._positions[: len(ids)]
        [vector] = self._session.run(None, {onnx_graph.INPUT: embedded[None]})
        return vector

    def embed(self, posts: Sequences, progress: Progress = silent) -> np.ndarray:
        """What `encoder.embed` gives, but for rounding."""
        # In double precision, so that the order in which the threads finish leaves no trace.
        sums = np.zeros((len(posts), self._words.shape[1]))
        owners, lengths, adding, tokens_done = posts.owners, posts.lengths, Lock(), 0

        def add_posts(first: int) -> None:
            nonlocal tokens_done
            own = slice(first, first + POSTS_AT_ONCE)
            ranges = zip(posts.offsets[:-1][own], posts.offsets[1:][own], strict=True)
            vectors = [self.post_vector(posts.ids[start:end]) for start, end in ranges]
            with adding:
                for owner, vector in zip(owners[own], vectors, strict=True):
                    sums[owner] += vector
                tokens_done += int(lengths[own].sum())
                progress("embedding", tokens_done, len(posts.ids))

        in_threads(add_posts, range(0, len(lengths), POSTS_AT_ONCE))
        return author_means(sums.astype(np.float32), posts)


@torch.inference_mode()
def survives_rounding(encoder: Any, tokenizer: Tokenizer) -> bool:
    """Whether 8 bits keep what tells posts apart. Some encoders have a few huge states, which crowd out the rest."""
    if not onnx_graph.has_berts_design(encoder.config):
        return False
    quantised, longest = QuantisedEncoder(encoder), encoder.config.max_position_embeddings - 2
    posts = [np.array(tokenizer.encode(post).ids[:longest]) for post in _TRIAL_POSTS]
    means = torch.cat([post_states(encoder, torch.tensor(ids)[None]).mean(dim=1) for ids in posts])
    exact = torch.nn.functional.normalize(means).numpy()
    errors = np.array([quantised.post_vector(ids) for ids in posts]) - exact
    return bool(errors.var(axis=0).sum() < MOST_ROUNDING_NOISE * exact.var(axis=0).sum())


def _signed_sums_overflow() -> bool:
    """An x86 CPU without VNNI adds pairs of signed products in 16 bits. Unsigned ones are slower, but safe."""
    cpu = torch.cpu.get_capabilities()
    return cpu["architecture"] == "x86_64" and not (cpu.get("avx512_vnni") or cpu.get("avx_vnni"))


def _session(graph: bytes) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or it would report its use to its makers; it reads this on import
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # in case the user's code had imported it already
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # a post is too small to share; each of our threads takes its own
    # The graph is fused already, and the optimiser's one further fusion, SkipLayerNormalization, is slower.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
