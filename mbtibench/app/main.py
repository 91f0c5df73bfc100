"""A run, a sweep or a study."""

import argparse
import logging
import os

from mbtibench.app.compose import Composer, uses_sweeper
from mbtibench.app.overrides import quote
from mbtibench.core.errors import UserError

HYDRA_FLAGS = ("--cfg", "-c", "--info", "-i", "--hydra-help")


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        "mbtibench", usage="mbtibench [-m] [KEY=VALUE ...]", add_help=False, allow_abbrev=False
    )
    parser.add_argument("-m", "--multirun", action="store_true")
    options, rest = parser.parse_known_args(arguments)
    overrides, composer = [quote(argument, options.multirun) for argument in rest], Composer()
    if any(argument.partition("=")[0] in HYDRA_FLAGS for argument in rest):
        settings = [override for override in overrides if "=" in override and not override.startswith("-")]
        composer.compose(composer.expand(settings, sweeping=False)[0])  # for our messages, in place of Hydra's
        from mbtibench.app.launch import hydra_main

        hydra_main(overrides)
        return 0
    if os.environ.get("MBTIBENCH_DEBUG"):
        logging.basicConfig()
        logging.getLogger("mbtibench").setLevel(logging.DEBUG)

    configs = [composer.compose(job) for job in composer.expand(overrides, options.multirun)]
    # The numerical libraries load only now, so that a typo is reported at once.
    from mbtibench.experiment.config import Job
    from mbtibench.experiment.unused import checked_jobs

    # A sweeper's jobs are not known yet, and any of them might use a setting.
    jobs = list(map(Job.from_config, configs)) if uses_sweeper(overrides) else checked_jobs(configs)
    if len({job.output_dir for job in jobs}) > 1:
        raise UserError("a sweep writes to one output_dir")
    launched = uses_sweeper(overrides) or any(o.startswith("hydra/launcher=") and "=basic" not in o for o in overrides)
    if launched and not options.multirun:
        raise UserError("launchers and sweepers need -m")
    from mbtibench.app.session import run_and_show

    return run_and_show(jobs, overrides if launched else None)
