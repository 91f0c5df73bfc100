"""Runs jobs in this process, showing progress and failures as they come."""

import importlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from threading import Lock

from rich import progress as bars
from rich.console import Console

from mbtibench.app.mlflow_view import MlflowView
from mbtibench.backend import devices
from mbtibench.core.display import say
from mbtibench.core.progress import Progress
from mbtibench.core.result import RunResult
from mbtibench.data import sources
from mbtibench.data.files import existing_file
from mbtibench.evaluation.metrics import HEADLINE
from mbtibench.experiment import sweep
from mbtibench.experiment.config import Job
from mbtibench.experiment.job import libraries, warm_up
from mbtibench.pipeline.recipe import candidates


def planned(job: Job) -> list[Job]:
    """The job itself, or a study's jobs. Whatever can be known to fail fails here."""
    jobs = [job]
    if job.experiment:
        from mbtibench.experiment import studies

        jobs = studies.plan(job)
    devices.require(job.device)
    for each in jobs:
        candidates(each.features, each.model)
        if each.features.get("path"):
            existing_file(each.features["path"])
    sources.data_files(job.data)
    return jobs


def run_all(requests: Sequence[Job], view: MlflowView | None = None, *, is_logged: bool = False) -> list[RunResult]:
    """`is_logged` says that what is printed may be kept in a file, where it must not quote the data."""
    plans = [planned(request) for request in requests]
    total = sum(map(len, plans))
    # Bad input stops the command only if it would fail every job alike.
    inputs = {(r.data, r.task.clearest, r.protocol.name, r.protocol.folds, r.protocol.split_file) for r in requests}
    results: list[RunResult] = []
    fallbacks: set[str] = set()
    with _progress_bars() as progress:
        for request, plan in zip(requests, plans, strict=True):
            for job in plan:
                progress("jobs", len(results), total)
                earlier = sweep.finished(job)
                if view and not earlier:
                    view.start(meanwhile=partial(_import_libraries, job, plans))
                results.append(run := earlier or sweep.execute(job, progress, stop_on_bad_input=len(inputs) == 1))
                if is_logged:
                    run.error_in_full = None
                say(f"[{len(results)}/{total}] {_outcome(run, is_new=not earlier)}")
                if earlier:
                    continue
                for reason in _cpu_reasons(job, run) - fallbacks:
                    say(f"Running on the CPU: {reason}.")
                    fallbacks.add(reason)
                if view and run.folder:
                    view.update(only=run.folder)
            if request.experiment:
                from mbtibench.experiment import studies

                studies.finish(request, results[-len(plan) :], progress)
    return results


def _import_libraries(first: Job, plans: list[list[Job]]) -> None:
    importlib.import_module("mbtibench.report.run_figures")
    # torch waits for its turn, since it would count in the peak memory of the jobs before it.
    every = [recipe for plan in plans for job in plan for recipe in candidates(job.features, job.model)]
    warm_up(libraries(candidates(first.features, first.model)) | (libraries(every) - {"torch"}))


def _outcome(run: RunResult, is_new: bool) -> str:
    name = run.folder.name if run.folder else run.model_name
    if run.error:
        return f"{name}: FAILED: {run.error_in_full or run.error}"
    baseline = f"majority {run.metrics[f'baseline/{HEADLINE}']:.1%}" + (", synthetic" if run.data["synthetic"] else "")
    cost = f"{run.seconds['total']:.1f} s" if is_new else "finished before"
    return f"{name}: macro-F1 {run.metrics[HEADLINE]:.1%} ({baseline}), {cost}"


def _cpu_reasons(job: Job, run: RunResult) -> set[str]:
    reasons = {ran["reason"] for ran in run.devices.values() if ran["device"] == "cpu"}
    return set() if job.device == "cpu" else reasons - {"", devices.NO_GPU_VERSION}


@contextmanager
def _progress_bars() -> Iterator[Progress]:
    columns = bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.MofNCompleteColumn()
    console = Console(stderr=True)
    shown = bars.Progress(
        *columns, bars.TimeRemainingColumn(), console=console, transient=True, disable=not console.is_terminal
    )
    tasks: dict[str, bars.TaskID] = {}
    lock = Lock()

    def advance(label: str, done: int, total: int) -> None:
        with lock:
            if label == "jobs":  # bars that the last job left unfinished, as after early stopping
                for stale in [name for name in tasks if name != label]:
                    shown.remove_task(tasks.pop(stale))
            if label not in tasks:
                tasks[label] = shown.add_task(label, total=total)
            shown.update(tasks[label], completed=done, total=total)
            if done >= total:
                shown.remove_task(tasks.pop(label))

    with shown:
        yield advance
