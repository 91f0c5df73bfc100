"""Where word embeddings start."""

import numpy as np
import torch

from mbtibench.core.arrays import offsets_of
from mbtibench.core.tokens import occurrences
from mbtibench.features.bag import unit_rows
from mbtibench.features.encoder import load_encoder, load_tokenizer
from mbtibench.features.hub import encoder_folder
from mbtibench.features.sequences import RESERVED, Sequences

SPREAD = 0.1  # the standard deviation of every kind of start
MOST_AUTHORS = 10_000  # more hardly move the co-occurrences


def starting_vectors(posts: Sequences, words: int, size: int, start: str) -> torch.Tensor:
    """(words, size). Columns that the start cannot fill stay random."""
    vectors = torch.randn(words, size) * SPREAD
    if start != "random":
        known = _cooccurrence(posts, words, size) if start == "cooccurrence" else _pretrained(posts, size, start)
        if known.any():
            vectors[RESERVED:, : known.shape[1]] = known * (SPREAD / known.square().mean().sqrt())
    return vectors


def _cooccurrence(posts: Sequences, words: int, size: int) -> torch.Tensor:
    """Latent semantic analysis: words that the same authors use get similar vectors."""
    from sklearn.utils.extmath import randomized_svd

    posts = posts[torch.randperm(len(posts))[:MOST_AUTHORS].numpy()]
    counts = occurrences(posts.ids, posts.offsets[posts.post_offsets], words).tocsc()
    counts.sum_duplicates()
    idf = np.log((1 + len(posts)) / (1 + np.diff(counts.indptr))) + 1
    counts.data = ((np.log(counts.data) + 1) * np.repeat(idf, np.diff(counts.indptr))).astype(np.float32)
    # The first component is only how common a word is.
    components = randomized_svd(unit_rows(counts[:, RESERVED:].tocsr()), size + 1, n_iter=4, random_state=0)[2][1:]
    return torch.tensor(components.T, dtype=torch.float32)


def _pretrained(posts: Sequences, size: int, encoder: str) -> torch.Tensor:
    """The mean of each word's subwords in an encoder's table, on its principal components."""
    assert posts.words is not None
    folder = encoder_folder(encoder)
    table = load_encoder(folder).get_input_embeddings().weight.detach()
    texts = [f" {word}" for word in posts.words.to_pylist()]
    spelled = [encoding.ids for encoding in load_tokenizer(folder).encode_batch_fast(texts, add_special_tokens=False)]
    starts = torch.from_numpy(offsets_of(np.array([len(ids) for ids in spelled]))[:-1])
    ids = torch.tensor([id for ids in spelled for id in ids], dtype=torch.long)
    vectors = torch.nn.functional.embedding_bag(ids, table, starts)
    vectors -= vectors.mean(dim=0)
    return vectors @ torch.linalg.svd(vectors, full_matrices=False).Vh[:size].T
