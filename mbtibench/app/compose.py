"""From command-line overrides to checked jobs, all of them before any runs."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import yaml
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from mbtibench.core import presets
from mbtibench.core.errors import UserError
from mbtibench.core.files import CONF
from mbtibench.core.settings import flatten

MAX_JOBS = 10_000


class Composer:
    def __init__(self) -> None:
        search_path = create_config_search_path(f"file://{CONF}")
        if config_dir := os.environ.get(presets.CONFIG_DIR):
            if not Path(config_dir).is_dir():
                raise UserError(f"--config-dir: no such folder: {config_dir}")
            after_ours = SearchPathQuery(provider="schema")  # where Hydra's own --config-dir puts it
            search_path.prepend("command-line", f"file://{Path(config_dir).resolve()}", after_ours)
        self._loader = ConfigLoaderImpl(search_path)

    def expand(self, overrides: list[str], sweeping: bool) -> list[list[str]]:
        """Each job's overrides. A range for a sweeper to search is left to the sweeper."""
        with self._explaining(overrides):
            parsed = OverridesParser.create(self._loader).parse_overrides(overrides)
            if not sweeping and (swept := [o for o in parsed if o.is_sweep_override()]):
                raise UserError(f"{swept[0].input_line} lists several values; add -m to sweep over them")
            sizes = [len(list(islice(o.sweep_iterator(), MAX_JOBS + 1))) for o in parsed if o.is_discrete_sweep()]
            if math.prod(sizes) > MAX_JOBS and not uses_sweeper(overrides):
                raise UserError(f"a sweep takes at most {MAX_JOBS:,} jobs")
            if uses_sweeper(overrides):  # the first value of each choice stands for all
                first = [
                    f"{o.get_key_element()}={next(o.sweep_string_iterator())}" for o in parsed if o.is_choice_sweep()
                ]
                return [[str(o.input_line) for o in parsed if not o.is_sweep_override()] + first]
            return BasicSweeper.split_arguments(parsed, None)[0]

    def compose(self, overrides: list[str]) -> dict[str, Any]:
        for group, _, name in (override.lstrip("+").partition("=") for override in overrides):
            # Hydra reads 7 or true as a value, and then fails with an error of no particular type.
            if group in presets.GROUPS and re.fullmatch(r"[-+\d._e]+|true|false|inf|nan|\{.*", name, re.IGNORECASE):
                raise UserError(f"{group}={name} does not exist; choose from {', '.join(presets.options(group))}")
        with self._explaining(overrides):
            return plain(self._loader.load_configuration("config", overrides, RunMode.RUN, from_shell=False))

    @contextmanager
    def _explaining(self, overrides: list[str]) -> Iterator[None]:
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
                raise UserError(
                    f"{unknown[1]} is not a setting; choose from {self._near(unknown[1], overrides)}"
                ) from None
            raise UserError(str(error).strip() or str(error.__cause__)) from None

    def _near(self, key: str, overrides: list[str]) -> str:
        chosen = dict(override.partition("=")[::2] for override in overrides)
        config = presets.compose(**{g: chosen[g] for g in presets.GROUPS if chosen.get(g) in presets.options(g)})
        group = key.partition(".")[0]
        names = flatten({group: config[group]}) if group in config else dict.fromkeys([*presets.GROUPS, *config])
        known = ", ".join(name for name in names if not name.endswith((".name", "._target_")))
        return known + (f" (another `{group}=` has others)" if len(presets.options(group)) > 1 else "")


def uses_sweeper(overrides: list[str]) -> bool:
    return any(o.startswith("hydra/sweeper=") and o != "hydra/sweeper=basic" for o in overrides)


def plain(config: DictConfig) -> dict[str, Any]:
    keys = [str(key) for key in config if key != "hydra"]
    values: Any = OmegaConf.to_container(OmegaConf.masked_copy(config, keys), resolve=True)
    return values
