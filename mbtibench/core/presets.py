"""Composes a config from conf/ without Hydra, for the Python API and for jobs that start other jobs."""

import copy
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from mbtibench.core.errors import UserError
from mbtibench.core.files import CONF

GROUPS = ("data", "features", "model", "task", "protocol", "experiment")


def options(group: str) -> list[str]:
    return sorted(path.stem for path in (CONF / group).glob("*.yaml"))


def compose(**choices: Any) -> dict[str, Any]:
    """A group takes a name, or a mapping of settings with an optional `name`; other keys take their values."""
    config = _read(CONF / "config.yaml")
    names = {group: name for entry in config.pop("defaults") if entry != "_self_" for group, name in entry.items()}
    config.pop("hydra")
    for key in choices.keys() - config.keys() - set(GROUPS):
        raise UserError(f"{key} is not a setting; choose from {', '.join(dict.fromkeys([*GROUPS, *config]))}")
    given = {key: {"name": v} if key in GROUPS and isinstance(v, str) else v for key, v in choices.items()}
    whole = {group for group in GROUPS if "_target_" in (given.get(group) or {})}  # these need no file
    for group in ("experiment", "model", "features", "data", "task", "protocol"):  # earlier ones may pick later ones
        name = (given.get(group) or {}).get("name", names[group])
        if name is None or group in whole or (group, name) == ("data", "file"):
            continue
        if name not in options(group):
            raise UserError(f"{group}={name} does not exist; choose from {', '.join(options(group))}")
        values = _read(CONF / group / f"{name}.yaml")
        for entry in values.pop("defaults", []):
            names |= {key.removeprefix("override /"): value for key, value in entry.items()}
        config = merged(config, values if group in values else {group: values})
    return merged(config, given)


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    result = dict(base)
    for key, value in changes.items():
        both = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = merged(result[key], value) if both else str(value) if isinstance(value, Path) else value
    return result


def _read(path: Path) -> dict[str, Any]:
    return copy.deepcopy(_parse(path))


@cache
def _parse(path: Path) -> dict[str, Any]:
    return yaml.safe_load(path.read_text(encoding="utf-8"))
