"""Which sweep last asked for each run. It is kept beside the runs, since several sweeps can share a finished one."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from mbtibench.core.files import digest

FILE = ".mlflow-sweeps"


def sweep_name(overrides: Sequence[str], jobs: Sequence[Sequence[str]]) -> str:
    """What a command sweeps over, or its study, and a digest that tells it from the same sweep of other settings."""
    in_every_job = set(jobs[0]).intersection(*jobs)
    telling = [each for each in overrides if each not in in_every_job or each.startswith("experiment=")]
    settings = sorted(each for each in overrides if not each.startswith("force="))
    return " ".join([*telling, digest(settings)[:6]])


def note(output_dir: Path, sweep: str, identities: Iterable[str]) -> None:
    """Say that these runs are the sweep's."""
    with (output_dir / FILE).open("a") as lines:
        lines.writelines(f"\n{json.dumps([identity, sweep])}" for identity in identities)


def read(folders: Iterable[Path]) -> dict[str, str]:
    """The sweep of each identity, from the output folders that have a log. A folder overrules those copied into it."""
    sweeps = {}
    for file in (folder / FILE for folder in sorted(folders, reverse=True)):
        for line in file.read_text(errors="replace").splitlines() if file.is_file() else []:
            with suppress(ValueError, TypeError):  # a kill can cut a line short
                identity, sweep = json.loads(line)
                sweeps[identity] = sweep
    return sweeps
