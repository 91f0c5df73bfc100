"""Loads and runs a transformers encoder. No code from its repository or folder is ever run."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc
import torch
from safetensors import SafetensorError
from tokenizers import Tokenizer
from torch.nn.attention import SDPBackend, sdpa_kernel

from mbtibench.core.arrays import as_arrow, as_numpy, offsets_of
from mbtibench.core.errors import UserError
from mbtibench.core.progress import Progress, silent
from mbtibench.core.tokens import Tokens
from mbtibench.features.sequences import Sequences, spell_out

WINDOW = 256  # subwords that the encoder sees at once
BATCH_TOKENS = {"cpu": 2048, "cuda": 131_072}  # a CPU is quickest while the activations fit its cache


def fast_precision(device: str) -> str:
    """bf16 where the hardware computes in it; emulated, it is slower than fp32."""
    if device == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp32"
    return "bf16" if torch.cpu.get_capabilities().get("avx512_bf16") else "fp32"


@contextmanager
def memory_advice(remedy: str) -> Iterator[None]:
    """Turn torch's running out of memory into a UserError with this remedy."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        # torch's CPU allocator has no error type of its own
        if not isinstance(error, torch.OutOfMemoryError | MemoryError) and "allocate memory" not in str(error):
            raise
        raise UserError(f"the network ran out of memory; {remedy}") from None


@contextmanager
def _loading(folder: Path) -> Iterator[Any]:
    import transformers

    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()  # it would list the unused heads; `load_encoder` checks what matters
    try:
        yield transformers
    except (OSError, ValueError, KeyError, ImportError, SafetensorError) as error:
        reason = str(error).strip().splitlines()[0]
        raise UserError(
            f"the encoder in {folder} cannot be loaded without running its own code, or is damaged: {reason}"
        ) from None


def load_tokenizer(folder: Path) -> Tokenizer:
    """An encoder's tokenizer, which neither cuts nor pads."""
    with _loading(folder) as transformers:
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False).backend_tokenizer
    # Without its files, transformers builds a tokenizer of the special tokens alone.
    if tokenizer.get_vocab_size() <= len(tokenizer.get_added_tokens_decoder()) + 5:
        raise UserError(
            f"the encoder in {folder} has no tokenizer, so every word would be unknown; add its tokenizer.json"
        )
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def load_encoder(folder: Path, weights: bool = True) -> Any:
    """The network in a folder; with random weights if `weights` is false."""
    with _loading(folder) as transformers:
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
        if config.is_encoder_decoder:
            raise UserError(f"{folder} holds an encoder-decoder model; use an encoder, such as BERT or RoBERTa")
        fused = getattr(transformers.MODEL_MAPPING[type(config)], "_supports_sdpa", False)
        # Always named here, since a config file could name a kernel to download.
        options = {"attn_implementation": "sdpa" if fused else "eager", "trust_remote_code": False}
        if not weights:
            return transformers.AutoModel.from_config(config, dtype=torch.float32, **options)
        encoder, loaded = transformers.AutoModel.from_pretrained(
            folder, config=config, dtype=torch.float32, use_safetensors=True, output_loading_info=True, **options
        )
    if missing := sorted(name for name in loaded["missing_keys"] if "pooler" not in name):  # the pooler is never used
        raise UserError(f"the encoder in {folder} lacks {len(missing)} of its weights, such as {missing[0]}")
    return encoder


def subwords(tokens: Tokens, tokenizer: Tokenizer, config: Any) -> Sequences:
    """Every masked post as the encoder reads it. Each distinct chunk is tokenised once."""
    kept = (as_numpy(pc.binary_length(tokens.chunks)) > 0)[tokens.chunk_ids]
    ids, offsets = tokens.chunk_ids[kept], offsets_of(kept)[tokens.chunk_offsets]
    # Byte-level tokenizers spell a word differently after a space, so chunks that open a post get entries of their own.
    starts = offsets[:-1][np.diff(offsets) > 0]
    openers, opener_ids = np.unique(ids[starts], return_inverse=True)
    ids[starts] = len(tokens.chunks) + opener_ids
    texts = [f" {chunk}" for chunk in tokens.chunks.to_pylist()] + tokens.chunks.take(as_arrow(openers)).to_pylist()
    spelled = [encoding.ids for encoding in tokenizer.encode_batch_fast(texts, add_special_tokens=False)]
    posts = spell_out(
        Sequences(ids, offsets, tokens.post_offsets),
        np.fromiter(chain.from_iterable(spelled), dtype=np.int32),
        offsets_of(np.fromiter(map(len, spelled), dtype=np.int64)),
    )
    sample = tokenizer.encode("a")
    text = np.flatnonzero(np.array(sample.special_tokens_mask) == 0)
    before, after = sample.ids[: text[0]], sample.ids[text[-1] + 1 :]
    longest = min(WINDOW, getattr(config, "max_position_embeddings", WINDOW + 2) - 2)  # RoBERTa reserves two
    return posts.windows(longest - len(before) - len(after)).framed(before, after)


def post_states(encoder: Any, ids: torch.Tensor, real: torch.Tensor | None = None) -> torch.Tensor:
    """(posts, tokens, width)"""
    # Any fused attention but cuDNN's, which compiles a plan for every new shape.
    with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
        return encoder(input_ids=ids, attention_mask=real).last_hidden_state


@torch.inference_mode()
def embed(posts: Sequences, encoder: Any, progress: Progress = silent) -> np.ndarray:
    """(authors, width): the mean over each post's tokens, at unit length, averaged over the author's posts."""
    device = encoder.device
    order = np.argsort(-posts.lengths, kind="stable")
    lengths = posts.lengths[order]
    ids, starts, owners = (
        torch.tensor(array, device=device) for array in (posts.ids, posts.offsets[order], posts.owners[order])
    )
    sums = torch.zeros(len(posts), encoder.config.hidden_size, device=device)
    done = offsets_of(lengths)
    # A batch holds posts of one length, so there is no padding and attention needs no mask.
    for first, end in pairwise([*np.flatnonzero(np.diff(lengths, prepend=0)), len(lengths)]):
        length = int(lengths[first])
        size = max(1, BATCH_TOKENS[device.type] // length)
        for start in range(first, end, size):
            batch = slice(start, min(start + size, end))
            block = ids[starts[batch, None] + torch.arange(length, device=device)].long()
            means = post_states(encoder, block).mean(dim=1).float()
            sums.index_add_(0, owners[batch], torch.nn.functional.normalize(means))
            progress("embedding", int(done[batch.stop]), int(done[-1]))
    return author_means(sums.cpu().numpy(), posts)


def author_means(sums: np.ndarray, posts: Sequences) -> np.ndarray:
    """From (authors, width) sums over their posts. An author without any keeps zeros."""
    return sums / np.maximum(np.diff(posts.post_offsets), 1).astype(np.float32)[:, None]
