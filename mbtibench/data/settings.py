"""The `data` settings."""

from dataclasses import dataclass
from typing import Annotated, Literal

from mbtibench.core.settings import Probability, Range, Seed


@dataclass(frozen=True)
class DataSettings:
    name: Literal["demo", "kaggle", "file"] = "file"
    path: str | None = None
    test_path: str | None = None
    encoding: str | None = None
    text_column: str | tuple[str, ...] | None = None
    type_column: str | None = None
    author_column: str | None = None
    trait_columns: tuple[str, ...] | None = None
    # For the synthetic corpus; conf/data/demo.yaml has the values.
    authors: Annotated[int, Range(1, 1_000_000)] | None = None
    posts: Annotated[int, Range(1, 1_000)] | None = None
    signal: Probability | None = None
    seed: Seed | None = None
