"""The six-model sweep under `device=auto`, beside `device=cpu`, as whole processes. Needs no MLflow."""

from functools import partial

import numpy as np

from benchmarks import table
from benchmarks.gpu import close
from benchmarks.harness import SIZES, Setup, command, measure
from benchmarks.sweep import SWEEP
from mbtibench.backend.driver import gpu_names
from mbtibench.records import store


def run(setup: Setup) -> None:
    if not gpu_names():
        print("Skipped for want of a CUDA GPU.")
        return
    path, size = setup.file(SIZES[2] if setup.quick else SIZES[-1])
    folders = {device: setup.new_folder() for device in ("auto", "cpu")}
    sweep = partial(command, *SWEEP, f"data.path={path}")
    command("doctor", f"data.path={path}")  # a stage's first check is not timed
    sides = [partial(sweep, f"device={device}", f"output_dir={folder}") for device, folder in folders.items()]
    auto, cpu = measure(*sides, turns=1)
    runs = [sorted(store.load_all(folder), key=lambda run: run.started) for folder in folders.values()]
    check = close(*(np.mean([run.headline for run in own]) for own in runs))
    table.header()
    table.versus("six models × two tasks, `device=auto`", size, auto, "`device=cpu`", cpu, check)
    print()
    table.header(("job", "fitted on", "`auto`, s", "`cpu`, s"))
    for under_auto, on_cpu in zip(*runs, strict=True):
        seconds = (table.short(run.seconds["total"]) for run in (under_auto, on_cpu))
        table.row(f"{on_cpu.model_name}, {on_cpu.task_name}", under_auto.devices["fit"]["device"], *seconds)
