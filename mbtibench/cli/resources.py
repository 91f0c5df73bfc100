"""What to ask of Ray and submitit. Left alone, they give a job no GPU, and submitit stops it after an hour."""

import math
import os
import re
import subprocess
from typing import Any, NamedTuple

import yaml

from mbtibench.backend.driver import gpu_names
from mbtibench.spec.schema import Spec

SLURM_MINUTES = 24 * 60  # Slurm needs some limit, and a longer one waits longer in the queue
NO_LIMIT_MINUTES = 365 * 24 * 60
START_MINUTES = 30  # beyond limits.seconds: for imports, the GPU's first check and saving
_PREFIX = "hydra.launcher."
_NAMES_GPUS = re.compile(r"(gpus[\w-]*|gres)\s*[=:]")
_NAMES_TIME = re.compile(r"\b(timeout_min|time)\s*[=:]")


class Partition(NamedTuple):
    """What Slurm's `sinfo` says of one."""

    has_gpus: bool = False
    most_minutes: float = math.inf


def default_resources(specs: list[Spec], overrides: list[str]) -> list[str]:
    """Overrides for a launcher's GPUs and time limit, where the user's own say nothing of them."""
    launcher, given = launcher_name(overrides), _launcher_settings(overrides)
    devices = {"cpu"} if names_gpus(overrides) else {spec.device for spec in specs}
    names_time = any(_NAMES_TIME.search(f"{key}={value}") for key, value in given.items())
    defaults: dict[str, float] = {}
    if launcher == "ray" and devices != {"cpu"}:
        defaults["ray.remote.num_gpus"] = _ray_gpus_per_job(given, needs_its_own="cuda" in devices)
    if launcher == "submitit_local" and not names_time:
        defaults["timeout_min"] = NO_LIMIT_MINUTES
    if launcher == "submitit_slurm":
        partition = _slurm_partition(given.get("partition"))
        if "cuda" in devices or ("auto" in devices and partition.has_gpus):
            defaults["gpus_per_node"] = 1  # Slurm refuses at once what no node can give
        if not names_time:
            defaults["timeout_min"] = int(min(_minutes_needed(specs), partition.most_minutes))
    return [f"++{_PREFIX}{key}={value}" for key, value in defaults.items() if value]


def launcher_name(overrides: list[str]) -> str | None:
    """The one that the overrides choose."""
    return next((each.partition("=")[2] for each in reversed(overrides) if each.startswith("hydra/launcher=")), None)


def names_gpus(overrides: list[str]) -> bool:
    """Whether the user has told the launcher how many GPUs a job gets."""
    of_jobs = {key: value for key, value in _launcher_settings(overrides).items() if not key.startswith("ray.init")}
    return any(_NAMES_GPUS.search(f"{key}={value}") for key, value in of_jobs.items())


def _launcher_settings(overrides: list[str]) -> dict[str, str]:
    pairs = (override.lstrip("+").partition("=") for override in overrides)
    return {key.removeprefix(_PREFIX): value.strip("'\"") for key, _, value in pairs if key.startswith(_PREFIX)}


def _ray_gpus_per_job(given: dict[str, str], needs_its_own: bool) -> float:
    """None of a cluster without GPUs, where Ray would wait for one forever."""
    init = {key.removeprefix("ray.init."): yaml.safe_load(given[key]) for key in given if key.startswith("ray.init.")}
    if (init.get("address") or os.environ.get("RAY_ADDRESS") or "local") == "local":
        gpus = len(gpu_names()) if init.get("num_gpus") is None else init["num_gpus"]
        cores = init.get("num_cpus") or os.cpu_count() or 1
    else:
        gpus, cores = _ray_cluster_size(init)
    if needs_its_own:
        return min(gpus, 1)
    # Under `auto`, jobs share the GPUs, so that as many run at once as without them. Ray counts to four decimals.
    return min(math.floor(10_000 * gpus / max(cores, 1)) / 10_000, 1)


def _ray_cluster_size(init: dict[str, Any]) -> tuple[float, float]:
    """The GPUs and cores of the running cluster that the user has named."""
    try:
        import ray

        with ray.init(**init):
            resources = ray.cluster_resources()
    except Exception:  # the launcher will meet the same fault, and report it
        return 0, 0
    return resources.get("GPU", 0), resources.get("CPU", 0)


def _minutes_needed(specs: list[Spec]) -> int:
    if any(spec.limits.seconds is None or spec.experiment for spec in specs):  # a study is many jobs in one
        return SLURM_MINUTES
    return math.ceil(max(spec.limits.seconds or 0 for spec in specs) / 60) + START_MINUTES


def _slurm_partition(names: str | None) -> Partition:
    """The named partitions as one, or else the default partition."""
    names = names or os.environ.get("SBATCH_PARTITION")
    command = ["sinfo", "--noheader", "--format=%P %l %G", *([f"--partition={names}"] if names else [])]
    try:
        lines = subprocess.run(command, capture_output=True, text=True, timeout=30, check=True).stdout.splitlines()
    except (OSError, subprocess.SubprocessError):
        return Partition()
    rows = [row for row in map(str.split, lines) if len(row) == 3 and (names or row[0].endswith("*"))]
    has_gpus = any("gpu" in resources for _, _, resources in rows)
    return Partition(has_gpus, min((_minutes(limit) for _, limit, _ in rows), default=math.inf))


def _minutes(limit: str) -> float:
    """From Slurm's [[days-]hours:]minutes:seconds, or its word for none."""
    parts = re.fullmatch(r"(?:(?:(\d+)-)?(\d+):)?(\d+):\d+", limit)
    if parts is None:
        return math.inf
    days, hours, minutes = (int(part or 0) for part in parts.groups())
    return (24 * days + hours) * 60 + minutes
