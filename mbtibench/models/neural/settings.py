"""The settings that every network shares."""

from dataclasses import dataclass
from typing import Literal

from mbtibench.core.settings import Count, NonNegative, Positive


@dataclass
class TrainingSettings:
    """conf/model/cnn.yaml explains them."""

    epochs: Count
    patience: Count | None
    max_seconds: Positive | None
    batch_size: Count
    posts_per_step: Count | None
    learning_rate: Positive
    weight_decay: NonNegative
    class_weights: bool
    precision: Literal["auto", "bf16", "fp32"]
