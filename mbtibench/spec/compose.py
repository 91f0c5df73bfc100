"""Composes a config with Hydra, from command-line overrides or from Python keywords."""

import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import hydra
import yaml
from hydra.core.global_hydra import GlobalHydra
from hydra.core.utils import JobRuntime
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.version import VersionBase
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException

from mbtibench.core.errors import UserError
from mbtibench.core.files import CONF, digest, path_digest
from mbtibench.core.settings import flatten, settings_of
from mbtibench.spec.groups import GROUPS, options, users_folder
from mbtibench.spec.overrides import literal
from mbtibench.spec.schema import NAMED_CORPORA

Config = dict[str, Any]  # plain values, not yet checked
_ONE_AT_A_TIME = threading.RLock()  # Hydra's state is global


def from_overrides(overrides: Sequence[str]) -> Config:
    """The config that a command line asks for."""
    for group, _, name in (override.lstrip("+").partition("=") for override in overrides):
        # Hydra reads 7 or true as a value, and then fails with an error of no particular type.
        if group in GROUPS and re.fullmatch(r"[-+\d._e]+|true|false|inf|nan|\{.*", name, re.IGNORECASE):
            raise _no_such_option(group, name)
    with explained(overrides):
        return resolved(_composed(tuple(overrides), _users_files()))


def from_keywords(**keywords: Any) -> Config:
    """The config that Python asks for. A group takes a name, a mapping with an optional `name`, or an object."""
    given = {key: _group_settings(key, value) if key in GROUPS else value for key, value in keywords.items()}
    choices, without_a_file = [], []
    for group in GROUPS:
        settings = given.get(group) or {}
        if "_target_" in settings or (group, settings.get("name")) == ("data", "file"):
            without_a_file.append(group)
        elif "name" in settings:
            if settings["name"] not in options(group):
                raise _no_such_option(group, settings["name"])
            choices.append(f"{group}={literal(settings['name'])}")
            if group in ("data", "protocol"):  # their `name` is a kind, which several files may share
                given[group] = {key: value for key, value in settings.items() if key != "name"}
    with explained(choices):
        defaults = _composed(tuple(choices), _users_files())
        for key in given.keys() - defaults.keys() - set(GROUPS):
            raise UserError(f"{key} is not a setting; choose from {', '.join(dict.fromkeys([*GROUPS, *defaults]))}")
        kept = [key for key in defaults if key == "data" or key not in without_a_file]
        return resolved(OmegaConf.merge(_unlocked(defaults, kept), _as_yaml_values(given)))


def corpus_defaults(config: Config) -> Config:
    """The defaults on a config's corpus, whose file may pick its own task and protocol."""
    files = [name for name in (config["data"].get("title"), config["data"].get("name")) if name in options("data")]
    return from_keywords(data=files[0]) if files else from_keywords()


def resolved(config: Any) -> Config:
    """Hydra's config as plain values."""
    values: Any = OmegaConf.to_container(config, resolve=True)
    return values


def job_config(config: DictConfig, choices: Mapping[str, str]) -> DictConfig:
    """Without Hydra's own settings, and with a corpus of the user's named after its file. `choices` are by group."""
    config = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    name, folder = choices.get("data"), users_folder()
    if folder is None or not (theirs := folder / "data" / f"{name}.yaml").is_file():
        return config
    ours = CONF / "data" / theirs.name
    if name in NAMED_CORPORA and theirs.read_bytes() != ours.read_bytes():  # Hydra has taken ours without a word
        raise UserError(f"data={name} is one of the named corpora, and hides {theirs}; give that file another name")
    if not ours.exists() and OmegaConf.is_dict(config.get("data")):
        with open_dict(config):
            config.data.title = config.data.get("title") or str(name)
    return config


@contextmanager
def _our_hydra() -> Iterator[None]:
    """Hydra, set up for our config. Inside a user's own Hydra app, theirs is put back afterwards."""
    with _ONE_AT_A_TIME:
        their_hydra, their_version = GlobalHydra.instance().hydra, VersionBase.instance().version_base
        their_name = JobRuntime().get("name")
        GlobalHydra.instance().clear()
        try:
            hydra.initialize_config_dir(str(CONF), job_name="mbtibench", version_base="1.3")
            yield
        finally:
            GlobalHydra.instance().hydra = their_hydra
            VersionBase.instance().version_base = their_version
            JobRuntime().set("name", their_name)


@contextmanager
def explained(overrides: Sequence[str]) -> Iterator[None]:
    """Turn Hydra's errors about these overrides into messages that name the choices."""
    try:
        yield
    except MissingConfigException as error:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        choices = f"; choose from {', '.join(error.options)}" if error.options else ""
        raise UserError(f"{group}={name} does not exist{choices}") from None
    except OverrideParseException as error:
        raise UserError(f"cannot read {error.override!r}; write KEY=VALUE, or see `mbtibench --help`") from None
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        if unknown := re.match(r"Could not override '([^']+)'", str(error)):
            raise UserError(f"{unknown[1]} is not a setting; choose from {_near(unknown[1], overrides)}") from None
        if misplaced := re.match(r"In '([^']+)': Could not override '\w+@", str(error)):
            raise UserError(
                f"{misplaced[1]}.yaml overrides another group, so its first line must be `# @package _global_`, "
                "and its own settings go under their group's name"
            ) from None
        raise UserError(str(error).strip() or str(error.__cause__)) from None


@lru_cache(256)
def _composed(overrides: tuple[str, ...], users_files: str) -> DictConfig:
    """Cached, since composing takes longer than a small job. `users_files` only tells when those have changed."""
    folder = users_folder()
    search_path = [f"hydra.searchpath=[{literal(f'file://{folder}')}]"] if folder else []
    with _our_hydra():
        config = hydra.compose("config", [*overrides, *search_path], return_hydra_config=True)
    return job_config(config, config.hydra.runtime.choices)


def _users_files() -> str:
    folder = users_folder()
    if folder is None:
        return ""
    if not folder.is_dir():
        raise UserError(f"--config-dir: no such folder: {folder}")
    return digest(folder, [path_digest(folder / group, "*.yaml") for group in GROUPS if (folder / group).is_dir()])


def _unlocked(config: DictConfig, keys: list[Any]) -> DictConfig:
    """A copy that takes new keys: pydantic refuses unknown ones, with a better message."""
    part = OmegaConf.masked_copy(config, keys)
    OmegaConf.set_struct(part, False)
    return part


def _no_such_option(group: str, name: object) -> UserError:
    return UserError(f"{group}={name} does not exist; choose from {', '.join(options(group))}")


def _near(key: str, overrides: Sequence[str]) -> str:
    """The settings that a mistyped key may have meant."""
    chosen = dict(override.partition("=")[::2] for override in overrides)
    config = from_keywords(**{group: chosen[group] for group in GROUPS if chosen.get(group) in options(group)})
    group = key.partition(".")[0]
    names = flatten({group: config[group]}) if group in config else dict.fromkeys([*GROUPS, *config])
    known = ", ".join(name for name in names if not name.endswith((".name", "._target_")))
    return f"{known} (another `{group}=` has others)" if len(options(group)) > 1 else known


def _group_settings(group: str, value: Any) -> Mapping[str, Any] | None:
    if isinstance(value, str):
        return {"name": value}
    if value is None or isinstance(value, Mapping):
        return value
    cls = type(value)
    if "__dataclass_fields__" not in vars(cls):  # only fields are carried over, so any other state would be lost
        raise UserError(
            f"{group} takes a name, a mapping of settings, or an instance of your own class with @dataclass above it; "
            f"got {value!r}. docs/own-models.md also shows how to add a scikit-learn estimator"
        )
    return {"name": cls.__name__.lower(), "_target_": f"{cls.__module__}.{cls.__qualname__}", **settings_of(value)}


def _as_yaml_values(value: Any) -> Any:
    """Paths, tuples and NumPy's values as YAML would give them. Text stays text: `${...}` in it is not looked up."""
    if isinstance(value, Mapping):
        return {key: _as_yaml_values(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        return _as_yaml_values(value.tolist())
    if isinstance(value, list | tuple):
        return [_as_yaml_values(item) for item in value]
    if isinstance(value, str | Path):
        return re.sub(r"(\\*)\$\{", r"\1\1\\${", str(value))
    return value
