"""An encoder of MiniLM-L6's shape with random weights, for a machine that cannot reach the hub."""

from pathlib import Path

from tokenizers.implementations import BertWordPieceTokenizer
from transformers import BertConfig

from mbtibench.core.corpus import Corpus
from mbtibench.tools.checks.encoder import save_untrained_encoder

SHAPE = {"hidden_size": 384, "num_hidden_layers": 6, "num_attention_heads": 12, "intermediate_size": 1536}


def save_random_encoder(corpus: Corpus, folder: Path) -> Path:
    pieces = BertWordPieceTokenizer()
    pieces.train_from_iterator(corpus.posts[:20_000].to_pylist(), BertConfig().vocab_size, show_progress=False)
    return save_untrained_encoder(folder, pieces.get_vocab(), **SHAPE)
