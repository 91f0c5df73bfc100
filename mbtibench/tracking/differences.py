"""The settings in which a folder's runs differ. They name a run in MLflow, and are its parameters there."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from mbtibench.core.settings import flatten
from mbtibench.records.record import Record

Settings = dict[str, Any]
_LONGEST_VALUE, _LONGEST_NAME = 40, 200  # a name is cut before its digest; MLflow takes 250 characters


def varied_settings(records: Sequence[Record]) -> dict[Record, Settings]:
    """For each run, its own values of the settings that vary among runs of its kind."""
    settings = {record: flatten(record.config) for record in records}
    varied: dict[Record, Settings] = {record: {} for record in records}
    for name in _telling_names(settings):
        kinds = {record: _kind(name, own) for record, own in settings.items()}
        values = defaultdict(set)
        for record, own in settings.items():
            values[kinds[record]].add(str(own.get(name)))
        for record, own in settings.items():
            if name in own and len(values[kinds[record]]) > 1:
                varied[record][name] = own[name]
    return varied


def run_name(record: Record, varied: Settings) -> str:
    """Such as "tree max_depth=4 seed=1 axes tuned 837a". It ends with the start of its folder's digest."""
    settings = flatten(record.config)
    differences = [_in_short(name, value) for name, value in varied.items() if _needs_mention(name, record)]
    words = [settings.get("model.name"), *differences, settings.get("task.name"), settings.get("task.decision")]
    if record.data.get("synthetic"):
        words.append("synthetic")
    description = " ".join(str(word) for word in words if word)
    return f"{description[:_LONGEST_NAME]} {record.identity[:4]}"


def _telling_names(settings: dict[Record, Settings]) -> list[str]:
    """Those that bear on a result, with the seeds last."""
    identifying = dict.fromkeys(name for record in settings for name in _identifying(record))
    of_the_data = {name for own in settings.values() for name in own if name.startswith("data.")}
    found = [*identifying, *sorted(of_the_data), "seed"]
    if any(own.get("protocol.seed") != own.get("seed") for own in settings.values()):
        found.append("protocol.seed")
    return found


def _kind(name: str, settings: Settings) -> tuple[Any, ...]:
    """What comes with a choice, such as a model's features or a protocol's folds, says no more than the choice."""
    group = name.partition(".")[0]
    choices = [f"{group}.name", "model.name"] if group == "features" else [f"{group}.name"]
    return tuple(settings.get(choice) for choice in choices if choice != name)


def _needs_mention(name: str, record: Record) -> bool:
    """Not what every name has anyway, nor a setting that the run's identity leaves out for being off."""
    if name in ("model.name", "task.name", "task.decision"):
        return False
    return name.startswith("data.") or name in _identifying(record) or name in record.identity_parts.seeds


def _identifying(record: Record) -> Settings:
    identity = record.identity_parts
    return identity.model | identity.task | identity.masking | identity.split


def _in_short(name: str, value: Any) -> str:
    text = PurePath(value).name if name.endswith("path") and isinstance(value, str) else str(value)
    key = re.sub(r"^(model|text)\.", "", name).removesuffix(".name")
    return f"{key}={text[:_LONGEST_VALUE]}"
