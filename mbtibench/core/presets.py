"""Composes a config from conf/ without Hydra, for the Python API and for jobs that start other jobs."""

import copy
import dataclasses
import os
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from mbtibench.core.errors import UserError
from mbtibench.core.files import CONF

GROUPS = ("data", "features", "model", "task", "protocol", "experiment")
CONFIG_DIR = "MBTIBENCH_CONFIG_DIR"  # `--config-dir` sets it, so that studies, searches and workers see that folder too


def options(group: str) -> dict[str, Path]:
    """A group's files by name. As in Hydra, ours win over the user's of the same name."""
    folders = [Path(own), CONF] if (own := os.environ.get(CONFIG_DIR)) else [CONF]
    return dict(sorted({path.stem: path for folder in folders for path in (folder / group).glob("*.yaml")}.items()))


def compose(**choices: Any) -> dict[str, Any]:
    """A group takes a name, a mapping of settings with an optional `name`, or an object; other keys take values."""
    config = _read(CONF / "config.yaml")
    names = {group: name for entry in config.pop("defaults") for group, name in _pairs(entry)}
    config.pop("hydra")
    for key in choices.keys() - config.keys() - set(GROUPS):
        raise UserError(f"{key} is not a setting; choose from {', '.join(dict.fromkeys([*GROUPS, *config]))}")
    given = {key: _as_settings(key, value) if key in GROUPS else value for key, value in choices.items()}
    whole = {group for group in GROUPS if "_target_" in (given.get(group) or {})}  # these need no file
    for group in ("experiment", "model", "features", "data", "task", "protocol"):  # earlier ones may pick later ones
        name = (given.get(group) or {}).get("name", names[group])
        if name is None or group in whole or (group, name) == ("data", "file"):
            continue
        files = options(group)
        if str(name) not in files:
            raise UserError(f"{group}={name} does not exist; choose from {', '.join(files)}")
        values = _read(files[str(name)])
        for entry in values.pop("defaults", []):
            names |= {key.removeprefix("override /"): value for key, value in _pairs(entry)}
        config = merged(config, values if group in values else {group: values})
    return merged(config, given)


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    result = dict(base)
    for key, value in changes.items():
        below = result[key] if isinstance(result.get(key), Mapping) else {}
        result[key] = merged(below, value) if isinstance(value, Mapping) else _plain(value)
    return result


def _plain(value: Any) -> Any:
    """Paths, and NumPy's numbers and arrays, as YAML would give them."""
    return str(value) if isinstance(value, Path) else value.tolist() if hasattr(value, "tolist") else value


def _as_settings(group: str, value: Any) -> Mapping[str, Any] | None:
    if isinstance(value, str):
        return {"name": value}
    if value is None or isinstance(value, Mapping):
        return value
    cls = type(value)
    if "__dataclass_fields__" not in vars(cls):  # only fields are carried over, so any other state would be lost
        raise UserError(
            f"{group} takes a name, a mapping of settings, or an instance of your own class with @dataclass above it; "
            f"got {value!r}. docs/models.md also shows how to add a scikit-learn estimator"
        )
    settings = {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.init}
    return {"name": cls.__name__.lower(), "_target_": f"{cls.__module__}.{cls.__qualname__}", **settings}


def _pairs(default: str | dict[str, Any]) -> Iterable[tuple[str, Any]]:
    return default.items() if isinstance(default, dict) else ()  # such as `_self_`


def _read(path: Path) -> dict[str, Any]:
    try:
        return copy.deepcopy(_parse(path.read_bytes()))
    except (yaml.YAMLError, ValueError, TypeError) as error:
        raise UserError(f"{path} is not a YAML mapping: {error}") from None


@cache
def _parse(content: bytes) -> dict[str, Any]:
    return dict(yaml.safe_load(content))
