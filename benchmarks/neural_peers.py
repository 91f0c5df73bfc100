"""The same networks as a plain PyTorch script trains them: each batch is padded to its longest post.

The peers get every simple advantage: tokens are padded once and wait on the device, no loader is involved, and every
pass has the same batches, so the kernels for their shapes are built during the warm-up.
"""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import rnn

from mbtibench.features.sequences import Sequences
from mbtibench.models.neural import networks


class PlainNetwork(nn.Module):
    """Starts from a copy of our network's weights, so that the two can be checked against each other."""

    def __init__(self, ours: Any, packed: bool = False) -> None:
        super().__init__()
        ours = copy.deepcopy(ours)
        self.kind, self.head, self.packed = type(ours), ours.head, packed
        if self.kind is networks.FineTuned:
            self.encoder = ours.encoder
            return
        table = nn.functional.pad(ours.vectors.detach(), (0, 0, 1, 0))
        self.embedding = nn.Embedding.from_pretrained(table, freeze=False, padding_idx=0)
        if self.kind is networks.CNN:
            self.convolutions = ours.convolutions
            return
        ahead, behind = ours.directions
        self.lstm = nn.LSTM(ahead.input_size, ahead.hidden_size, batch_first=True, bidirectional=True)
        self.lstm.load_state_dict(ahead.state_dict() | {f"{k}_reverse": v for k, v in behind.state_dict().items()})

    def forward(self, ids: Tensor, real: Tensor, lengths: Tensor, owners: Tensor, authors: int) -> Tensor:
        if self.kind is networks.FineTuned:
            states = self.encoder(input_ids=ids, attention_mask=real).last_hidden_state
            posts = nn.functional.normalize((states * real[..., None]).sum(1).float() / real.sum(1, keepdim=True))
        elif self.kind is networks.CNN:
            words = self.embedding(ids).transpose(1, 2)
            maps = [layer(words)[..., : ids.shape[1]].relu() for layer in self.convolutions]
            posts = torch.cat([states.masked_fill(~real[:, None], 0).max(2).values for states in maps], 1)
        else:
            posts = self._read(self.embedding(ids), lengths).masked_fill(~real[..., None], -torch.inf).max(1).values
        shares = (owners == torch.arange(authors, device=ids.device)[:, None]).float()
        return self.head(nn.functional.normalize(shares, p=1) @ posts.float())

    def _read(self, words: Tensor, lengths: Tensor) -> Tensor:
        with torch.autocast("cuda", enabled=False):  # as in ours
            if not self.packed:  # quicker, but the backward direction reads the padding
                return self.lstm(words)[0]
            packed = rnn.pack_padded_sequence(words, lengths, batch_first=True, enforce_sorted=False)
            return rnn.pad_packed_sequence(self.lstm(packed)[0], batch_first=True)[0]


class PlainLoop:
    def __init__(self, network: PlainNetwork, posts: Sequences, y: np.ndarray, device: str, bf16: bool) -> None:
        self.network, self.device, self.bf16 = network.to(device), device, bf16
        self.optimizer = torch.optim.AdamW(self.network.parameters(), lr=1e-4)
        self.lengths = torch.tensor(posts.lengths)
        self.ids = rnn.pad_sequence(torch.tensor(posts.ids).long().split(self.lengths.tolist()), True).to(device)
        self.posts_of = np.split(np.arange(len(self.lengths)), posts.post_offsets[1:-1])
        self.labels = torch.tensor(y, dtype=torch.long, device=device)

    def scores(self, rows: np.ndarray) -> Tensor:
        chosen = torch.from_numpy(np.concatenate([self.posts_of[row] for row in rows]))
        owners = torch.from_numpy(np.repeat(np.arange(len(rows)), [len(self.posts_of[row]) for row in rows]))
        lengths = self.lengths[chosen]
        width = int(lengths.max())
        real = torch.arange(width, device=self.device) < self._send(lengths)[:, None]
        return self.network(self.ids[self._send(chosen), :width], real, lengths, self._send(owners), len(rows))

    def epoch(self, batch_size: int) -> None:
        self.network.train()
        for rows in np.array_split(np.arange(len(self.labels)), -(-len(self.labels) // batch_size)):
            with torch.autocast(self.device, torch.bfloat16, enabled=self.bf16):
                scores = self.scores(rows)
            labels = self.labels[self._send(torch.from_numpy(rows))]
            nn.functional.cross_entropy(scores.float().view(-1, 2), labels.ravel()).backward()
            self.optimizer.step()
            self.optimizer.zero_grad()

    def _send(self, tensor: Tensor) -> Tensor:
        return tensor.to(self.device, non_blocking=True)
