"""What makes two runs the same. Resuming, retrying, pooling seeds, boards and choosing on validation all ask here."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from mbtibench.core.files import digest
from mbtibench.core.settings import flatten

Part = dict[str, Any]  # flat, under names that a title or a label can show
_NO_BEARING = ("force", "output_dir", "limits", "experiment", "device", "model.key_env")
_BESIDE_A_SPLIT_FILE = ("protocol.group_duplicates", "protocol.shuffle_labels", "protocol.train_share", "task.clearest")
# Left out at these values, so that a run needs no mention of them to share a board or a label.
_WHEN_OFF = {"text.mask_words": None, "protocol.shuffle_labels": False, "protocol.train_share": 1, "task.cut": "median"}
# A setting belongs to its group's part, unless it is listed by name.
_PART_OF_GROUP = {"model": "model", "features": "model", "text": "model", "protocol": "split", "task": "task"}
_PART_OF_SETTING = {
    "seed": "seeds",
    "protocol.seed": "seeds",
    "protocol.validate": "validated",
    "protocol.inner_folds": "model",
    "text.mask": "masking",
    "text.mask_trait_words": "masking",
    "text.mask_words": "masking",
    "task.clearest": "split",
}


@dataclass(frozen=True)
class Identity:
    """The named parts on which a run depends."""

    # From the settings.
    request: str  # a digest of them as typed. It finds a failure again, whose other parts may be unknown
    masking: Part
    split: Part  # who trains and who is tested, but for the seed
    task: Part
    model: Part  # with its features and its word steps
    seeds: Part
    validated: bool
    refit: bool = False
    # From the files and the machine.
    files: Part = field(default_factory=dict)  # digests of the data's and the split file's bytes
    resources: Part = field(default_factory=dict)  # encoders, dictionaries and the like, by content
    code: Part = field(default_factory=dict)
    libraries: Part = field(default_factory=dict)
    devices: Part = field(default_factory=dict)  # the stages that are on a GPU, with their libraries
    # From reading the files. Two files that hold the same authors give the same.
    data: Part = field(default_factory=dict)

    @classmethod
    def from_config(cls, config: Mapping[str, Any], mask_version: int) -> "Identity":
        """The parts that the settings alone decide."""
        parts: dict[str, Part] = defaultdict(dict)
        for name, value in flatten(config).items():
            is_off = name in _WHEN_OFF and value == _WHEN_OFF[name]
            if not name.startswith(_NO_BEARING) and not is_off:
                parts[_part_of(name)][name] = value if _is_a_users_estimator(name) else _spelled_alike(value)
        validated = bool(parts.pop("validated", {}).get("protocol.validate"))
        refit = bool(parts.pop("refit", {}).get("refit"))
        request, split = digest(parts), parts["split"]
        if split.pop("protocol.split_file", None):  # it replaces the protocol; its content is in `files` and `data`
            split = {name: split[name] for name in _BESIDE_A_SPLIT_FILE if name in split}
        masking = parts["masking"] | {"version": mask_version}
        return cls(request, masking, split, parts["task"], parts["model"], parts["seeds"], validated, refit)

    def with_word_list(self, content: str) -> "Identity":
        """With the digest of the words in place of the path of `text.mask_words`."""
        if "text.mask_words" not in self.masking:
            return self
        return replace(self, masking=self.masking | {"text.mask_words": content})

    def with_data(self, content: str, unit: str, split_file: str | None) -> "Identity":
        """Once the data has been read. `split_file` is the digest of the folds that such a file gave."""
        folds = {"split file": split_file} if split_file else {}
        return replace(self, data={"content": content, "unit": unit, **folds})

    @property
    def digest(self) -> str:
        """Equal for two jobs only if one's result can stand for the other's. It is known before the data is read."""
        if not self.code:  # the job failed before its files or its code could be looked at
            return self.request
        return digest({name: part for name, part in asdict(self).items() if name not in ("request", "data")})

    @property
    def board(self) -> str:
        """Equal for runs whose scores can be compared."""
        return digest(self.data, self.masking, self.split)

    @property
    def rivals(self) -> str:
        """Equal for one model's runs under different settings, of which validation rows must choose one."""
        return digest(self.board, self.task, self.model.get("model.name"), self.code, "fit" in self.devices)

    @property
    def entry(self) -> str:
        """Equal for runs that differ only in their seeds, and are averaged."""
        return digest(self.board, self.task, self.model, self.resources, self.code, self.libraries, self.devices)


def _part_of(name: str) -> str:
    group = name.partition(".")[0]
    return _PART_OF_SETTING.get(name) or _PART_OF_GROUP.get(group, group)


def _is_a_users_estimator(name: str) -> bool:
    return name.startswith(("model.estimator.", "model.network."))


def _spelled_alike(value: Any) -> Any:
    """To our own settings, 1.0 is 1. To scikit-learn's `max_features`, it is not."""
    if isinstance(value, list):
        return [_spelled_alike(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
