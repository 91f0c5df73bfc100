"""Hands a sweep to a Hydra launcher or sweeper. Its workers write run folders only; the caller updates MLflow."""

import json
import os
import sys
import tempfile
import uuid
from contextlib import closing
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

import hydra
from filelock import FileLock, Timeout
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from mbtibench import studies
from mbtibench.backend.devices import gpu_names
from mbtibench.cli.resources import default_resources, launcher_name, names_gpus
from mbtibench.cli.session import Commentary, runner_with
from mbtibench.core.display import say
from mbtibench.core.errors import UserError
from mbtibench.core.files import CONF
from mbtibench.core.guard import GuardedProcess, python_environment
from mbtibench.records import store
from mbtibench.records.identity import Identity
from mbtibench.records.record import Record
from mbtibench.runner.executors import Worker
from mbtibench.runner.inputs import prepare
from mbtibench.runner.runner import record_failure
from mbtibench.runner.workspace import Workspace
from mbtibench.spec import compose, sweeps
from mbtibench.spec.groups import users_folder
from mbtibench.spec.overrides import literal
from mbtibench.spec.schema import Spec
from mbtibench.tasks import task_of
from mbtibench.text.mask import MASK_VERSION

GPU_POOL = "MBTIBENCH_GPU_POOL"
RECEIPT = "runs.json"
_HYDRA_PROCESS = "import sys; from mbtibench.cli.launch import hydra_main; hydra_main(sys.argv[1:])"


def launch(specs: list[Spec], overrides: list[str]) -> list[Record]:
    """The records of a launched sweep. Hydra runs in a guarded process, so that no local worker outlives this one."""
    _check(specs)
    output_dir = specs[0].output_folder.resolve()
    sweep_dir = output_dir / ".launcher" / uuid.uuid4().hex[:12]
    folders = [f"output_dir={literal(output_dir)}", f"hydra.sweep.dir={literal(sweep_dir)}"]
    added = [*folders, *_choosing(specs, overrides), *default_resources(specs, overrides)]
    command = [sys.executable, "-P", "-c", _HYDRA_PROCESS, "-m", *overrides, *added]
    environment = python_environment() | {"RAY_USAGE_STATS_ENABLED": "0"}
    with tempfile.TemporaryDirectory() as slots:
        if _shares_local_gpus(overrides):
            visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(len(gpu_names())))))
            environment[GPU_POOL] = json.dumps([slots, visible.split(",")])
        with closing(GuardedProcess(command, environment)) as child:
            status = child.wait()
    if status:
        raise UserError("Hydra's launcher or sweeper failed, as shown above. Finished runs are kept")
    entries = [entry for receipt in sorted(sweep_dir.glob(f"*/{RECEIPT}")) for entry in json.loads(receipt.read_text())]
    return [store.load(Path(entry)) if isinstance(entry, str) else Record(**entry) for entry in entries]


def hydra_main(arguments: list[str]) -> None:
    """Hydra's own command line, with `work` as its task."""
    folder = users_folder()
    sys.argv = ["mbtibench", *arguments, *(["--config-dir", str(folder)] if folder else [])]
    hydra.main(config_path=str(CONF), config_name="config", version_base="1.3")(work)()


def work(config: DictConfig) -> float:
    """One job, wherever the launcher put it. It returns the validation score, which is all that a sweeper may see."""
    claim_gpu()
    values = compose.resolved(compose.job_config(config, HydraConfig.get().runtime.choices))
    try:
        records = studies.run([Spec.from_config(values)], runner_with(_worker(), Commentary(is_logged=True)))
    except UserError as error:
        records = [record_failure(values, Identity.from_config(values, MASK_VERSION), error)]
        say(f"FAILED: {records[0].error}")
    entries: list[Any] = [str(record.folder) if record.folder else record.as_json() for record in records]
    (Path(HydraConfig.get().runtime.output_dir) / RECEIPT).write_text(json.dumps(entries))
    task = records[0].task
    return records[0].metrics.get(f"validation/{task.headline}", task.worst_score)


@cache
def claim_gpu() -> FileLock | None:
    """Take the first free slot for the life of this process; slots go round the GPUs."""
    if GPU_POOL not in os.environ:
        return None
    folder, gpus = json.loads(os.environ[GPU_POOL])
    for slot in count():
        lock = FileLock(Path(folder) / str(slot))
        try:
            lock.acquire(timeout=0)
        except Timeout:
            continue
        os.environ["CUDA_VISIBLE_DEVICES"] = gpus[slot % len(gpus)]
        break
    return lock


@cache
def _worker() -> Worker:
    """One for each of the launcher's processes, so that its jobs share a cache. It ends with that process."""
    return Worker(Workspace())


def _shares_local_gpus(overrides: list[str]) -> bool:
    """Ray and Slurm hand out GPUs themselves. submitit's local mode would hide them all, or give each job the first."""
    is_local = launcher_name(overrides) in ("joblib", "submitit_local")
    return is_local and bool(gpu_names()) and not names_gpus(overrides)


def _check(specs: list[Spec]) -> None:
    """Bad settings and input fail here, once, and the workers then find the tokens cached."""
    workspace = Workspace()
    on_a_cpu = [replace(spec, device="cpu") for spec in specs]  # the GPUs may be on the workers alone
    for job in (job for spec in on_a_cpu for job in studies.jobs_of(spec, workspace)):
        if not job.needs_users_code:
            job.check(workspace)
    if len({spec.data for spec in specs}) == 1:
        prepare(on_a_cpu[0], workspace.cache)


def _choosing(specs: list[Spec], overrides: list[str]) -> list[str]:
    """The overrides with which settings are chosen on validation rows, in the task's own direction."""
    found = []
    sweeper_needs_inner_folds = sweeps.uses_sweeper(overrides) and not specs[0].protocol.validation_share
    if sweeper_needs_inner_folds or any(spec.protocol.validate for spec in specs):
        found.append("protocol.validate=true")
    if "hydra/sweeper=optuna" in overrides:
        found.append(f"hydra.sweeper.direction={'maximize' if task_of(specs[0].task).higher_is_better else 'minimize'}")
    return found
