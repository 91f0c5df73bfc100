"""What every kind of features provides."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from mbtibench.backend.devices import Placement, Request, Stage
from mbtibench.core.arrays import Fitted
from mbtibench.core.tokens import Tokens

Respell = Callable[[pa.Array], pa.Array]


@dataclass
class Features(Fitted):
    """Fields are the settings of a file in conf/features. `fit` may look at the given rows only."""

    gives: ClassVar[str] = "matrix"  # must equal the model's `reads`
    stage: ClassVar[Stage] = Stage(cpu="numpy")
    folds_kept: ClassVar[int] = 5  # training matrices held in memory for the next model of a sweep
    reads_words: ClassVar[bool] = True  # as lower-casing, stemming and the stop words leave them
    caveat: ClassVar[str | None] = None  # a note that every result repeats

    def place(self, request: Request, authors: int) -> Placement:
        return self.stage.place(request, authors)

    def further_libraries(self) -> set[str]:
        """Those beyond its stage's whose versions can move its numbers: part of a run's identity."""
        return set()

    def check(self) -> None:
        """Raise a UserError if fitting is sure to fail."""

    def progress(self, label: str, done: int, total: int) -> None:
        """For long work to call. The harness puts its progress bar here."""

    def fit_transform(self, tokens: Tokens, rows: np.ndarray, placement: Placement) -> Any:
        self.fit(tokens, rows)
        return self.transform(tokens, rows, placement)

    def fit(self, tokens: Tokens, rows: np.ndarray) -> None:
        """Learn from the training authors."""

    def transform(self, tokens: Tokens, rows: np.ndarray, placement: Placement) -> Any:
        """One row per author, indexable by an array of rows. `tokens` may come from another corpus than in `fit`."""
        raise NotImplementedError

    def names(self) -> list[str] | None:
        """The words or categories of the leading columns, where they can be read."""
        return None

    def respelled(self, respell: Respell) -> "Features":
        """A copy with its vocabulary passed through `respell`, which is how rare words are saved as hashes."""
        return self

    def unused_settings(self) -> dict[str, str]:
        """The settings that have no effect beside the others, each with the end of "has no effect ..."."""
        return {}

    def label(self) -> str | None:
        """What results should call these features, if their name in the config says too little."""
        return None

    def sources(self) -> dict[str, str]:
        """The digest or revision of every file and hub model that these settings name: part of a run's identity."""
        return {}


@dataclass
class PerCandidate(Features):
    """Stands for the features that each candidate of `best_per_axis` picks itself."""

    gives: ClassVar[str] = "candidates"
