"""Lists the files of the config groups. It needs no Hydra, so that `--help` answers at once."""

import os
from pathlib import Path

from mbtibench.core.files import CONF

GROUPS = ("data", "features", "model", "task", "protocol", "experiment")
LLM = "llm"
CONFIG_DIR = "MBTIBENCH_CONFIG_DIR"  # `--config-dir` sets it, so that studies, searches and workers see that folder too


def users_folder() -> Path | None:
    """The user's own config folder, if they named one."""
    named = os.environ.get(CONFIG_DIR)
    return Path(named).absolute() if named else None


def options(group: str) -> list[str]:
    """The names that a group can take, ours and the user's."""
    folders = filter(None, [CONF, users_folder()])
    return sorted({path.stem for folder in folders for path in (folder / group).glob("*.yaml")})


def local_models() -> list[str]:
    """The models for anything that runs them all. A server is asked only by a user who names it."""
    return [name for name in options("model") if name != LLM]
