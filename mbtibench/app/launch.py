"""Hands a sweep to a Hydra launcher or sweeper. Its workers write run folders only; the caller updates MLflow."""

import json
import os
import sys
import tempfile
import uuid
from itertools import count
from pathlib import Path

import hydra
from filelock import FileLock, Timeout
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from mbtibench import store
from mbtibench.app import runner
from mbtibench.app.compose import plain, uses_sweeper
from mbtibench.app.overrides import literal
from mbtibench.backend.devices import gpu_names
from mbtibench.core.display import say
from mbtibench.core.errors import UserError
from mbtibench.core.files import CONF
from mbtibench.core.presets import CONFIG_DIR
from mbtibench.core.result import RunResult
from mbtibench.experiment import sweep
from mbtibench.experiment.config import Job
from mbtibench.experiment.job import prepare
from mbtibench.report.board import VALIDATION

GPU_POOL = "MBTIBENCH_GPU_POOL"
RECEIPT = "runs.json"
_held_slot: list[FileLock] = []


def launch(jobs: list[Job], overrides: list[str]) -> list[RunResult]:
    output_dir = jobs[0].output_folder.resolve()
    if len({job.data for job in jobs}) == 1:
        prepare(jobs[0])  # bad input fails here, once, and the workers find the tokens cached
    sweep_dir = output_dir / ".launcher" / uuid.uuid4().hex[:12]
    extra = [f"output_dir={literal(output_dir)}", f"hydra.sweep.dir={literal(sweep_dir)}"]
    if (uses_sweeper(overrides) and not jobs[0].protocol.validation_share) or any(
        job.protocol.validate for job in jobs
    ):
        extra.append("protocol.validate=true")
    if "hydra/sweeper=optuna" in overrides:
        extra.append("hydra.sweeper.direction=maximize")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    with tempfile.TemporaryDirectory() as slots:
        if "hydra/launcher=joblib" in overrides and len(gpu_names()) > 1:  # Ray and Slurm hand out GPUs themselves
            visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(len(gpu_names())))))
            os.environ[GPU_POOL] = json.dumps([slots, visible.split(",")])
        hydra_main(["-m", *overrides, *extra])
    entries = [entry for receipt in sorted(sweep_dir.glob(f"*/{RECEIPT}")) for entry in json.loads(receipt.read_text())]
    return [store.load(Path(entry)) if isinstance(entry, str) else RunResult(**entry) for entry in entries]


def hydra_main(arguments: list[str]) -> None:
    config_dir = os.environ.get(CONFIG_DIR)
    sys.argv = ["mbtibench", *arguments, *(["--config-dir", config_dir] if config_dir else [])]
    hydra.main(config_path=str(CONF), config_name="config", version_base="1.3")(work)()


def work(config: DictConfig) -> float:
    """One job in a worker. It returns the validation score, which is all that a sweeper may see."""
    claim_gpu()
    values = plain(config)
    try:
        runs = runner.run_all([Job.from_config(values)], is_logged=True)
    except UserError as error:
        runs = [sweep.record_failure(values, error)]
        say(f"FAILED: {runs[0].error}")
    receipt = Path(HydraConfig.get().runtime.output_dir) / RECEIPT
    receipt.write_text(json.dumps([str(run.folder) if run.folder else run.record() for run in runs]))
    return runs[0].metrics.get(VALIDATION, 0.0)


def claim_gpu() -> None:
    """Take the first free slot for the life of this process; slots go round the GPUs."""
    if _held_slot or GPU_POOL not in os.environ:
        return
    folder, gpus = json.loads(os.environ[GPU_POOL])
    for slot in count():
        lock = FileLock(Path(folder) / str(slot))
        try:
            lock.acquire(timeout=0)
        except Timeout:
            continue
        _held_slot.append(lock)
        os.environ["CUDA_VISIBLE_DEVICES"] = gpus[slot % len(gpus)]
        return
