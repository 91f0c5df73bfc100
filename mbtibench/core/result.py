"""What a job returns and a run folder holds."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

import numpy as np

from mbtibench.core.files import digest
from mbtibench.core.traits import Trait

FORMAT = 2


@dataclass(frozen=True, eq=False)
class Predictions:
    """A row for each author of the corpus. An author's id is their position in it."""

    labels: np.ndarray  # (authors, traits)
    decisions: np.ndarray  # (authors, traits); -1 where the author was not scored
    probabilities: np.ndarray  # (authors, traits), of label 1; NaN where there is none
    folds: np.ndarray  # (authors,): the fold that held the author out, or -1
    people: np.ndarray  # (authors,): the id of the first of each one's duplicates

    @classmethod
    def empty(cls, labels: np.ndarray) -> "Predictions":
        decisions, probabilities = np.full(labels.shape, -1, np.int8), np.full(labels.shape, np.nan)
        return cls(labels, decisions, probabilities, np.full(len(labels), -1), np.arange(len(labels)))


@dataclass(eq=False)
class RunResult:
    """docs/runs.md describes each field."""

    config: dict[str, Any]
    identity: str = ""
    format: int = FORMAT
    status: Literal["ok", "failed"] = "ok"
    error: str | None = None
    started: float = 0.0  # seconds since 1970
    data: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    confusion: dict[str, list[list[int]]] = field(default_factory=dict)
    one_class: list[str] = field(default_factory=list)
    converged: bool = True
    seconds: dict[str, float] = field(default_factory=dict)
    peak_memory_mb: float | None = None
    devices: dict[str, dict[str, str]] = field(default_factory=dict)
    hardware: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    chosen: dict[str, dict[str, int]] = field(default_factory=dict)
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    features_label: str | None = None
    notes: list[str] = field(default_factory=list)
    files: dict[str, int] = field(default_factory=dict)
    # Kept beside result.json, or in memory only.
    predictions: Predictions | None = field(default=None, repr=False)
    predictor: Any = field(default=None, repr=False)
    folder: Path | None = None
    error_in_full: str | None = field(default=None, repr=False)  # for the screen: it may quote the user's text

    @property
    def traits(self) -> tuple[Trait, ...]:
        return tuple(Trait(name, (poles[0], poles[1])) for name, poles in self.data["traits"].items())

    @property
    def model_name(self) -> str:
        return self.config["model"]["name"]

    @property
    def task_name(self) -> str:
        return self.config["task"]["name"]

    @property
    def unit(self) -> str:
        """What a row of the corpus is: authors, or posts."""
        return self.data["unit"]

    @property
    def settings_digest(self) -> str:
        return digest({name: value for name, value in self.config.items() if name != "force"})

    def record(self) -> dict[str, Any]:
        values = {item.name: getattr(self, item.name) for item in fields(self)}
        apart = ("predictions", "predictor", "folder", "error_in_full")
        return {name: value for name, value in values.items() if name not in apart and value is not None}
