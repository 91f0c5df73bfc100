"""Runs a network without training it. Apart from `training`, since Lightning takes seconds to import."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import nn

from mbtibench.models.neural.batches import Source


@torch.no_grad()
def score(network: nn.Module, source: Source, batch_size: int, device: torch.device | str) -> np.ndarray:
    """(authors, outputs)"""
    network.eval()
    scores = []
    for start in range(0, len(source), batch_size):
        index, layout = source.plan(np.arange(start, min(start + batch_size, len(source))))
        scores.append(network(source.batch(torch.from_numpy(index).to(device, non_blocking=True), layout)))
    return torch.cat(scores).double().cpu().numpy()


@contextmanager
def full_precision() -> Iterator[None]:
    """cuDNN rounds fp32 to TF32 unless told not to, and a CPU would then not repeat a GPU's predictions."""
    allowed, torch.backends.cudnn.allow_tf32 = torch.backends.cudnn.allow_tf32, False
    try:
        yield
    finally:
        torch.backends.cudnn.allow_tf32 = allowed
