"""An encoder of MiniLM-L6's shape with random weights, for a machine that cannot reach the hub."""

from pathlib import Path

from tokenizers.implementations import BertWordPieceTokenizer
from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

from mbtibench.core.corpus import Corpus

SHAPE = {"hidden_size": 384, "num_hidden_layers": 6, "num_attention_heads": 12, "intermediate_size": 1536}


def save_random_encoder(corpus: Corpus, folder: Path) -> Path:
    config, pieces = BertConfig(**SHAPE), BertWordPieceTokenizer()
    pieces.train_from_iterator(corpus.posts[:20_000].to_pylist(), config.vocab_size, show_progress=False)
    BertWordPieceTokenizer(pieces.get_vocab()).save(str(folder / "tokenizer.json"))  # this one adds [CLS] and [SEP]
    PreTrainedTokenizerFast(tokenizer_file=str(folder / "tokenizer.json"), pad_token="[PAD]").save_pretrained(folder)
    BertModel(config).save_pretrained(folder)
    return folder
