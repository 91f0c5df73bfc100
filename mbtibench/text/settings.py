"""The `text` settings."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class TextSettings:
    mask: Literal["strict", "published", "none"]
    mask_trait_words: bool
    lowercase: bool
    stem: bool
    remove_stop_words: bool
