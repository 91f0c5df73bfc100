"""A job's settings, checked."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from mbtibench.core.errors import UserError
from mbtibench.core.settings import Range, Seed, Share, build, check
from mbtibench.data.settings import DataSettings
from mbtibench.text.settings import TextSettings

Folds = Annotated[int, Range(2)]


@dataclass(frozen=True)
class TaskSettings:
    name: Literal["axes", "types"]
    clearest: Share


@dataclass(frozen=True)
class ProtocolSettings:
    name: Literal["holdout", "train_val_test", "kfold", "loo"]
    seed: Seed
    inner_folds: Literal["auto", "loo"] | Folds
    validate: bool
    split_file: str | None
    group_duplicates: bool
    test_share: Share | None = None
    validation_share: Share | None = None
    folds: Folds | None = None


@dataclass(frozen=True)
class Job:
    data: DataSettings
    text: TextSettings
    features: dict[str, Any]
    model: dict[str, Any]
    task: TaskSettings
    protocol: ProtocolSettings
    device: Literal["auto", "cpu", "cuda"]
    seed: Seed
    output_dir: str
    force: bool
    experiment: dict[str, Any] | None = None

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Job":
        for group in ("data", "text", "protocol"):
            if not isinstance(config.get(group), dict):
                raise UserError(f"{group} holds several settings; set one of them, as in `{group}.NAME=VALUE`")
        for group in ("model", "features"):
            if not isinstance(config.get(group), dict) or not {"name", "_target_"} <= config[group].keys():
                raise UserError(f"{group} needs `name` and `_target_` at the top of its file; see conf/{group}")
        data, protocol = dict(config["data"]), dict(config["protocol"])
        if data.get("path") is not None:
            data = {k: v for k, v in data.items() if k.endswith(("path", "encoding", "column", "columns"))} | {
                "name": "file"
            }
        if protocol.get("seed") is None:
            protocol["seed"] = check(config.get("seed"), Seed, "seed")
        job = build(cls, config | {"data": data, "protocol": protocol}, "")
        if (job.protocol.test_share or 0) + (job.protocol.validation_share or 0) >= 1:
            raise UserError("protocol.test_share and protocol.validation_share leave nobody to train on")
        if job.task.name == "types" and job.task.clearest < 1:
            raise UserError("task.clearest keeps different authors on each axis, so it needs task=axes")
        return job

    @property
    def output_folder(self) -> Path:
        return Path(self.output_dir).expanduser()

    def config(self) -> dict[str, Any]:
        """The resolved config, as plain JSON values."""
        config = json.loads(json.dumps(asdict(self)))
        for group in ("data", "protocol"):
            config[group] = {name: value for name, value in config[group].items() if value is not None}
        return config
