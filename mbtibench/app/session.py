"""Runs the jobs of one command, then shows them and updates MLflow."""

from dataclasses import replace
from pathlib import Path

from mbtibench import tracking
from mbtibench.app import runner
from mbtibench.core.errors import UserError
from mbtibench.experiment import sweep
from mbtibench.experiment.config import Job
from mbtibench.report.terminal import show_runs


def run_and_show(jobs: list[Job], launcher_arguments: tuple[list[str], str | None] | None) -> int:
    """The exit status: 1 if any job failed."""
    jobs, output_dir = sweep.with_validation(jobs), jobs[0].output_folder
    if output_dir.is_file():
        raise UserError(f"output_dir: {output_dir} is a file, not a folder")
    view = MlflowView(output_dir)
    if launcher_arguments:
        from mbtibench.app.launch import launch

        for job in jobs:
            runner.planned(replace(job, device="cpu"))  # the GPUs may be on the workers alone
        runs = launch(jobs, *launcher_arguments)
    else:
        runs = runner.run_all(jobs, after_each=view.update)
    show_runs(runs)
    if any(job.experiment for job in jobs) and any(run.status == "ok" for run in runs):
        from mbtibench.report.page import write_report

        runner.say(f"Report: {write_report(output_dir)}")
    view.update()
    if output_dir.is_dir():
        runner.say(f"The runs are in {output_dir}; see them with `mbtibench report` or `mbtibench ui`.")
    return int(any(run.status != "ok" for run in runs))


class MlflowView:
    """Warns once if MLflow cannot be written, and then leaves it alone: the run folders are what counts."""

    def __init__(self, output_dir: Path) -> None:
        self.output_dir, self.is_broken = output_dir, False
        self._said: set[str] = set()

    def update(self) -> None:
        if self.is_broken or not self.output_dir.is_dir():
            return
        try:
            tracking.sync(self.output_dir, warn=self._warn)
        except UserError as error:
            self.is_broken = True
            self._warn(str(error))

    def _warn(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            runner.say(f"Warning: {message}")
