"""Runs jobs in this process, showing progress and failures as they come."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from mbtibench.backend import devices
from mbtibench.core.display import printable
from mbtibench.core.progress import Progress
from mbtibench.core.result import RunResult
from mbtibench.data import sources
from mbtibench.data.files import existing_file
from mbtibench.evaluation.metrics import HEADLINE
from mbtibench.experiment import sweep
from mbtibench.experiment.config import Job
from mbtibench.pipeline.recipe import candidates


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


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


def run_all(requests: Sequence[Job], after_each: Callable[[], None] = lambda: None) -> list[RunResult]:
    plans = [planned(request) for request in requests]
    jobs = [job for plan in plans for job in plan]
    # Bad input stops the command only if it would fail every job alike.
    inputs = {(r.data, r.task.clearest, r.protocol.name, r.protocol.folds, r.protocol.split_file) for r in requests}
    one_input = len(inputs) == 1
    results: list[RunResult] = []
    fallbacks: set[str] = set()
    with _progress_bars() as progress:
        for request, plan in zip(requests, plans, strict=True):
            for job in plan:
                progress("jobs", len(results), len(jobs))
                earlier = sweep.finished(job)
                results.append(run := earlier or sweep.execute(job, progress, stop_on_bad_input=one_input))
                outcome = f"FAILED: {run.error}" if run.error else f"macro-F1 {run.metrics[HEADLINE]:.1%}"
                if run.error is None:
                    outcome += (
                        f" (majority {run.metrics[f'baseline/{HEADLINE}']:.1%}{', synthetic' * run.data['synthetic']})"
                    )
                    outcome += ", finished before" if earlier else f", {run.seconds['total']:.1f} s"
                say(f"[{len(results)}/{len(jobs)}] {run.folder.name if run.folder else run.model_name}: {outcome}")
                for reason in _cpu_reasons(job, run) - fallbacks if not earlier else ():
                    say(f"Running on the CPU: {reason}.")
                    fallbacks.add(reason)
                after_each()
            if request.experiment:
                from mbtibench.experiment import studies

                studies.finish(request, results[-len(plan) :], progress)
    return results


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

    def advance(label: str, done: int, total: int) -> None:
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
