"""Runs a command's jobs in a supervised worker, showing progress and each outcome as it comes."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

from rich import progress as bars
from rich.console import Console

from mbtibench import report, studies
from mbtibench.backend import devices
from mbtibench.core.display import say
from mbtibench.core.progress import Progress
from mbtibench.records.record import Record
from mbtibench.runner.executors import Worker
from mbtibench.runner.runner import Listener, Runner
from mbtibench.runner.workspace import Workspace
from mbtibench.spec.schema import Spec
from mbtibench.tracking.view import MlflowView


def run_in_a_worker(specs: Sequence[Spec], view: MlflowView) -> list[Record]:
    """The records of the specs' jobs. This process keeps MLflow up to date, between jobs."""
    with supervised_runner(Commentary(view)) as runner:
        return studies.run(specs, runner)


@contextmanager
def supervised_runner(listener: Listener | None = None) -> Iterator[Runner]:
    """A runner on a worker of its own, with progress bars."""
    with _progress_bars() as progress, closing(Worker(Workspace(progress=progress))) as worker:
        yield runner_with(worker, listener or Listener())


def runner_with(worker: Worker, listener: Listener) -> Runner:
    """A runner whose runs get their figures."""
    return Runner(worker, report.draw_run, listener, imports=[report.DRAWING_MODULE])


@dataclass
class Commentary(Listener):
    """Prints each job's outcome, and keeps MLflow up to date."""

    view: MlflowView | None = None
    is_logged: bool = False  # whether what is printed may be kept in a file, where it must not quote the data
    fallbacks_told: set[str] = field(default_factory=set)

    def before_new_job(self) -> None:
        if self.view:
            self.view.load_ahead()

    def after_job(self, record: Record, is_new: bool, done: int, total: int) -> None:
        say(f"[{done}/{total}] {self._outcome(record, is_new)}")
        if not is_new:
            return
        for reason in sorted(_reasons_for_the_cpu(record) - self.fallbacks_told):
            say(f"Running on the CPU: {reason}.")
            self.fallbacks_told.add(reason)
        if self.view and record.folder:
            self.view.note_in_sweep([record])  # now, in case the sweep is interrupted
            self.view.update(only=record)

    def _outcome(self, record: Record, is_new: bool) -> str:
        name = record.folder.name if record.folder else record.model_name
        if record.status != "ok":
            return f"{name}: FAILED: {record.error if self.is_logged else record.error_in_full}"
        task = record.task
        context = f"{task.baselines['baseline']} {task.text(record.metrics[f'baseline/{task.headline}'])}{task.unit}"
        if record.data["synthetic"]:
            context += ", synthetic"
        cost = f"{record.seconds['total']:.1f} s" if is_new else "finished before"
        return f"{name}: {task.headline_title} {task.text(record.headline)}{task.unit} ({context}), {cost}"


def _reasons_for_the_cpu(record: Record) -> set[str]:
    if record.config["device"] == "cpu":
        return set()
    reasons = {ran["reason"] for ran in record.devices.values() if ran["device"] == "cpu"}
    return reasons - {"", devices.NO_GPU_VERSION, devices.NO_GAIN}


@contextmanager
def _progress_bars() -> Iterator[Progress]:
    columns = bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.MofNCompleteColumn()
    console = Console(stderr=True)
    shown = bars.Progress(
        *columns, bars.TimeRemainingColumn(), console=console, transient=True, disable=not console.is_terminal
    )
    bar_of: dict[str, bars.TaskID] = {}

    def advance(label: str, done: int, total: int) -> None:
        if label == "jobs":  # bars that the last job left unfinished, as after early stopping
            for stale in [name for name in bar_of if name != label]:
                shown.remove_task(bar_of.pop(stale))
        if label not in bar_of:
            bar_of[label] = shown.add_task(label, total=total)
        shown.update(bar_of[label], completed=done, total=total)
        if done >= total:
            shown.remove_task(bar_of.pop(label))

    with shown:
        yield advance
