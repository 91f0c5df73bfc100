"""What a job returns and a run folder holds. docs/runs.md describes each field."""

from dataclasses import asdict, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, InstanceOf
from pydantic.dataclasses import dataclass
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from mbtibench.core.traits import Trait
from mbtibench.records.identity import Identity
from mbtibench.spec.schema import Component
from mbtibench.tasks import task_of
from mbtibench.tasks.base import Predictions, Task

FORMAT = 3
_NOT_IN_JSON = ("predictions", "predictor", "folder", "error_in_full")


class DataSummary(TypedDict, total=False):
    """Empty in a failed run."""

    name: str
    authors: int
    unit: Literal["authors", "posts"]
    sha256: str
    content_sha256: str
    split_sha256: str
    synthetic: bool
    traits: dict[str, list[str]]
    pole_counts: dict[str, list[int]]
    type_counts: list[int]
    scales: dict[str, dict[str, float]]  # of each continuous trait: count, mean, sd, min and max
    duplicates: int
    duplicates_apart: bool
    training_rows: int  # the mean over the folds
    test_rows: int


class StageDevice(TypedDict):
    """Where one stage ran, and why."""

    device: str
    library: str
    reason: str


class Hardware(TypedDict, total=False):
    """The machine of a run."""

    cpu: str
    threads: int
    memory_gb: int
    gpus: list[str]


@dataclass(eq=False, config=ConfigDict(extra="ignore", defer_build=True))
class Record:
    """One job's result, whether it succeeded or failed."""

    config: dict[str, Any]
    identity: str  # the digest of its parts
    identity_parts: Identity
    format: int = FORMAT
    status: Literal["ok", "failed"] = "ok"
    error: str | None = None
    started: float = 0.0  # seconds since 1970
    data: DataSummary = field(default_factory=lambda: DataSummary())
    metrics: dict[str, float] = field(default_factory=dict)
    confusion: dict[str, list[list[int]]] = field(default_factory=dict)
    one_class: list[str] = field(default_factory=list)
    converged: bool = True
    seconds: dict[str, float] = field(default_factory=dict)
    peak_memory_mb: float | None = None
    devices: dict[str, StageDevice] = field(default_factory=dict)
    hardware: Hardware = field(default_factory=lambda: Hardware())
    versions: dict[str, str] = field(default_factory=dict)
    chosen: dict[str, dict[str, int]] = field(default_factory=dict)
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    features_label: str | None = None
    notes: list[str] = field(default_factory=list)
    files: dict[str, int] = field(default_factory=dict)
    # Kept beside result.json, or in memory only.
    predictions: InstanceOf[Predictions] | None = field(default=None, repr=False)
    predictor: Any = field(default=None, repr=False)
    folder: Path | None = None
    error_in_full: str | None = field(default=None, repr=False)  # for the screen: it may quote the user's text

    @cached_property
    def task(self) -> Task:
        return task_of(Component.from_config(self.config["task"]))

    @property
    def traits(self) -> tuple[Trait, ...]:
        return tuple(Trait(name, (poles[0], poles[1])) for name, poles in self.data["traits"].items())

    @property
    def headline(self) -> float:
        """The score that ranks."""
        return self.metrics[self.task.headline]

    @property
    def headline_interval(self) -> tuple[float, float]:
        return self.metrics[f"{self.task.headline}_low"], self.metrics[f"{self.task.headline}_high"]

    @property
    def has_shuffled_labels(self) -> bool:
        return "protocol.shuffle_labels" in self.identity_parts.split

    @property
    def model_name(self) -> str:
        return self.config["model"]["name"]

    @property
    def task_name(self) -> str:
        return self.config["task"]["name"]

    @property
    def mask(self) -> str:
        """The level, or "unknown" for predictions that came without a fingerprint."""
        return self.config["text"]["mask"]

    @property
    def seed(self) -> int:
        return self.config["seed"]

    @property
    def unit(self) -> str:
        """What a row of the corpus is: authors, or posts."""
        return self.data["unit"]

    def as_json(self) -> dict[str, Any]:
        """The contents of result.json."""
        values = {item.name: getattr(self, item.name) for item in fields(self) if item.name not in _NOT_IN_JSON}
        values["identity_parts"] = asdict(self.identity_parts)
        return {name: value for name, value in values.items() if value is not None}
