"""An encoder with random weights, which needs no download."""

from pathlib import Path
from typing import Any


def save_untrained_encoder(folder: Path, vocabulary: dict[str, int], **config: Any) -> Path:
    """A BERT, with these arguments of `BertConfig`. The vocabulary includes BERT's special tokens."""
    import torch
    from tokenizers.implementations import BertWordPieceTokenizer
    from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

    file = str(folder / "tokenizer.json")
    BertWordPieceTokenizer(vocabulary).save(file)  # one that is given its vocabulary adds [CLS] and [SEP]
    PreTrainedTokenizerFast(tokenizer_file=file, pad_token="[PAD]").save_pretrained(folder)
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        BertModel(BertConfig(**config)).save_pretrained(folder)
    return folder
