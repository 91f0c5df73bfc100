"""A network of your own, trained by mbtibench's loop on its masked tokens.

PYTHONPATH=examples mbtibench --config-dir examples/conf model=my_network
"""

import torch
from torch import Tensor, nn

from mbtibench.models.neural.batches import Batch


class MyNetwork(nn.Module):  # a LightningModule works too; only its `forward` is called
    """Attention over the words of each post, then the mean over the posts."""

    def __init__(self, vectors: Tensor, outputs: int, dropout: float) -> None:
        super().__init__()
        self.embedding = nn.Embedding.from_pretrained(vectors, freeze=False)
        self.attention = nn.Linear(vectors.shape[1], 1)
        self.head = nn.Sequential(nn.Dropout(dropout), nn.Linear(vectors.shape[1], outputs))

    def forward(self, batch: Batch) -> Tensor:
        posts = []
        for ids, real in batch.blocks:  # both (posts, width); `real` is false on padding
            words = self.embedding(ids)
            weights = self.attention(words).masked_fill(~real[..., None], -torch.inf).softmax(dim=1)
            posts.append((weights * words).sum(dim=1))
        return self.head(batch.mean_over_posts(posts))  # (authors, outputs)
