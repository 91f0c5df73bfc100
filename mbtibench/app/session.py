"""Runs the jobs of one command, then shows them and updates MLflow."""

from contextlib import closing
from dataclasses import replace

from mbtibench.app import runner
from mbtibench.app.mlflow_view import MlflowView
from mbtibench.core.display import say
from mbtibench.core.errors import UserError
from mbtibench.experiment import sweep
from mbtibench.experiment.config import Job
from mbtibench.report.terminal import show_runs


def run_and_show(jobs: list[Job], launcher_overrides: list[str] | None) -> int:
    """The exit status: 1 if any job failed."""
    jobs, output_dir = sweep.with_validation(jobs), jobs[0].output_folder
    if output_dir.is_file():
        raise UserError(f"output_dir: {output_dir} is a file, not a folder")
    with closing(MlflowView(output_dir)) as view:
        if launcher_overrides:
            from mbtibench.app.launch import launch

            for job in jobs:
                runner.planned(replace(job, device="cpu"))  # the GPUs may be on the workers alone
            runs = launch(jobs, launcher_overrides)
        else:
            runs = runner.run_all(jobs, view)
        show_runs(runs)
        if any(job.experiment for job in jobs) and any(run.status == "ok" for run in runs):
            from mbtibench.report.page import write_report

            say(f"Report: {write_report(output_dir)}")
        view.update()
    if output_dir.is_dir():
        say(f"The runs are in {output_dir}; see them with `mbtibench report` or `mbtibench ui`.")
    return int(any(run.status != "ok" for run in runs))
