"""`mbtibench [-m] KEY=VALUE ...`: a run, a sweep or a study. NumPy and the rest load only after the first checks."""

import argparse
from typing import TYPE_CHECKING

from mbtibench.core.display import say
from mbtibench.core.errors import UserError
from mbtibench.spec import compose, sweeps
from mbtibench.spec.overrides import quote
from mbtibench.spec.schema import Spec

if TYPE_CHECKING:
    from mbtibench.records.record import Record
    from mbtibench.tracking.view import MlflowView

HYDRA_FLAGS = ("--cfg", "-c", "--info", "-i", "--hydra-help")


def main(arguments: list[str]) -> int:
    """Run what the arguments ask for. The exit status is 1 if any job failed."""
    parser = argparse.ArgumentParser(
        "mbtibench", usage="mbtibench [-m] [KEY=VALUE ...]", add_help=False, allow_abbrev=False
    )
    parser.add_argument("-m", "--multirun", action="store_true")
    options, rest = parser.parse_known_args(arguments)
    overrides = [quote(argument, options.multirun) for argument in rest]
    if any(argument.partition("=")[0] in HYDRA_FLAGS for argument in rest):
        _let_hydra_answer(overrides)
        return 0

    jobs = sweeps.expand(overrides, options.multirun)
    configs = [compose.from_overrides(job) for job in jobs]
    specs = [Spec.from_config(config) for config in configs]
    is_launched = sweeps.uses_sweeper(overrides) or sweeps.uses_launcher(overrides)
    if is_launched and not options.multirun:
        raise UserError("launchers and sweepers need -m")
    if len({spec.output_dir for spec in specs}) > 1:
        raise UserError("a sweep writes to one output_dir")
    if specs[0].output_folder.is_file():
        raise UserError(f"output_dir: {specs[0].output_folder} is a file, not a folder")

    from mbtibench.cli import launch, session
    from mbtibench.report.board import rank
    from mbtibench.runner.plan import plan
    from mbtibench.tracking.sweep_log import sweep_name
    from mbtibench.tracking.view import MlflowView

    if not sweeps.uses_sweeper(overrides):  # a sweeper's jobs are not known yet, and any of them might use a setting
        specs = plan(configs)
    is_sweep = options.multirun or specs[0].experiment is not None
    view = MlflowView(specs[0].output_folder, rank, sweep_name(overrides, jobs) if is_sweep else None)
    records = launch.launch(specs, overrides) if is_launched else session.run_in_a_worker(specs, view)
    _conclude(specs, records, view)
    return int(any(record.status != "ok" for record in records))


def _let_hydra_answer(overrides: list[str]) -> None:
    settings = [override for override in overrides if "=" in override and not override.startswith("-")]
    compose.from_overrides(sweeps.expand(settings, is_sweep=False)[0])  # for our messages, in place of Hydra's
    from mbtibench.cli.launch import hydra_main

    hydra_main(overrides)


def _conclude(specs: list[Spec], records: "list[Record]", view: "MlflowView") -> None:
    from mbtibench import studies
    from mbtibench.report.terminal import show_failures, show_runs, show_table

    output_dir = specs[0].output_folder
    view.note_in_sweep(records)
    if table := studies.summary(specs, records):
        show_table(table.caption, table.columns, table.rows)
        show_failures(records)
    else:
        show_runs(records)
    if any(spec.experiment for spec in specs) and any(record.status == "ok" for record in records):
        say(f"Report: {studies.write_report(output_dir)}")
    view.update()
    if output_dir.is_dir():
        say(f"The runs are in {output_dir}; see them with `mbtibench report` or `mbtibench ui`.")
