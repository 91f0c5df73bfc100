"""A job's settings, typed. conf/config.yaml explains them."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import Field

from mbtibench.core.errors import UserError
from mbtibench.core.settings import Count, Positive, Probability, Seed, Several, Share, build

FoldCount = Annotated[int, Field(ge=2)]
MaskLevel = Literal["strict", "published", "none"]
NamedCorpus = Literal["pandora", "pan15", "essays", "mbtibench"]  # the user brings their files
NAMED_CORPORA: tuple[str, ...] = get_args(NamedCorpus)
DEMO_SETTINGS = ("authors", "posts", "signal", "seed")


@dataclass(frozen=True)
class DataSettings:
    """`data.`: which corpus, and how to read it."""

    name: Literal["demo", "kaggle", "file", NamedCorpus] = "file"
    title: str | None = None
    path: str | None = None
    labels_path: str | None = None
    test_path: str | None = None
    encoding: str | None = None
    text_column: str | Several[str] | None = None
    type_column: str | None = None
    author_column: str | None = None
    trait_columns: Several[str] | None = None
    id_column: str | None = None
    max_posts: Count | None = None
    # For PANDORA; conf/data/pandora.yaml explains them.
    comments: Literal["all", "ddgcn"] | None = None
    split: Literal["ddgcn"] | None = None
    # For the synthetic corpus; conf/data/demo.yaml has the values.
    authors: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    posts: Annotated[int, Field(ge=1, le=1_000)] | None = None
    signal: Probability | None = None
    seed: Seed | None = None


@dataclass(frozen=True)
class TextSettings:
    """`text.`: the mask, and the steps from chunks to words."""

    mask: MaskLevel
    mask_trait_words: bool
    lowercase: bool
    stem: bool
    remove_stop_words: bool
    mask_words: str | None = None


@dataclass(frozen=True)
class ProtocolSettings:
    """`protocol.`: who trains and who is tested."""

    name: Literal["holdout", "train_val_test", "kfold", "loo"]
    seed: Seed
    inner_folds: Literal["auto", "loo"] | FoldCount
    validate: bool
    group_duplicates: bool
    split_file: str | None = None
    test_share: Share | None = None
    validation_share: Share | None = None
    folds: FoldCount | None = None
    train_share: Share = 1.0
    shuffle_labels: bool = False


@dataclass(frozen=True)
class Limits:
    """`limits.`: what one job may take."""

    seconds: Positive | None = None
    memory_gb: Positive | None = None


@dataclass(frozen=True)
class Component:
    """A model, features, a task or a study. Its own class checks its settings."""

    name: str
    settings: dict[str, Any] = field(default_factory=dict)
    target: str | None = None  # the import path of a model's or features' class
    instance: Any = field(default=None, compare=False, repr=False)  # a Python caller's estimator or table

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> "Component":
        """From the contents of a group's file."""
        settings = {key: value for key, value in config.items() if key not in ("name", "_target_")}
        return cls(str(config["name"]), settings, config.get("_target_"))

    def config(self) -> dict[str, Any]:
        """The reverse of `from_config`."""
        target = {"_target_": self.target} if self.target else {}
        return {"name": self.name, **target, **self.settings}


_COMPONENTS = {
    "features": ("name", "_target_"),
    "model": ("name", "_target_"),
    "task": ("name",),
    "experiment": ("name",),
}


@dataclass(frozen=True)
class Spec:
    """Everything that the user asked of one job, or of a study."""

    seed: Seed
    data: DataSettings
    text: TextSettings
    features: Component
    model: Component
    task: Component
    protocol: ProtocolSettings
    limits: Limits
    device: Literal["auto", "cpu", "cuda"]
    output_dir: str
    force: bool
    experiment: Component | None = None
    refit: bool = False

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> "Spec":
        """Check a composed config. Raises a UserError that names the first faulty setting."""
        components = _components(config)
        names_alone = {group: {"name": component.name} for group, component in components.items()}
        spec = replace(build(cls, _filled_in(config) | names_alone), **components)
        if (spec.protocol.test_share or 0) + (spec.protocol.validation_share or 0) >= 1:
            raise UserError("protocol.test_share and protocol.validation_share leave nobody to train on")
        return spec

    @property
    def output_folder(self) -> Path:
        return Path(self.output_dir).expanduser()

    def config(self) -> dict[str, Any]:
        """The settings as JSON values, as a run stores them."""
        config = asdict(replace(self, features=Component(""), model=Component("")))  # their instances need no copy
        for group in _COMPONENTS:
            component = getattr(self, group)
            config[group] = None if component is None else component.config()
        for group in ("data", "protocol", "limits"):
            config[group] = {name: value for name, value in config[group].items() if value is not None}
        return json.loads(json.dumps(config))


def _filled_in(config: Mapping[str, Any]) -> dict[str, Any]:
    """A file takes the place of the demo or the download, and the split's seed follows `seed`."""
    filled, data, protocol = dict(config), config.get("data"), config.get("protocol")
    if isinstance(data, dict) and (data.get("path") is not None or data.get("name") == "file"):
        name = data["name"] if data.get("name") in NAMED_CORPORA else "file"
        filled["data"] = {key: value for key, value in data.items() if key not in DEMO_SETTINGS} | {"name": name}
    if isinstance(protocol, dict) and protocol.get("seed") is None:
        filled["protocol"] = protocol | {"seed": config.get("seed")}
    return filled


def _components(config: Mapping[str, Any]) -> dict[str, Any]:
    found = {}
    for group, needed in _COMPONENTS.items():
        values = config.get(group)
        if values is None and group == "experiment":
            continue
        if not isinstance(values, dict) or not values.keys() >= set(needed):
            keys = " and ".join(f"`{key}`" for key in needed)
            raise UserError(f"{group} needs {keys} at the top of its file; see conf/{group}")
        found[group] = Component.from_config(values)
    return found
