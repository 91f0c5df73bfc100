"""Runs jobs into an output folder: what has finished is skipped, and a failure is a result."""

import logging
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from mbtibench import store
from mbtibench.core.errors import InputError, UserError
from mbtibench.core.files import digest
from mbtibench.core.privacy import storable_reason
from mbtibench.core.progress import Progress, silent
from mbtibench.core.result import RunResult
from mbtibench.experiment import provenance
from mbtibench.experiment.config import Job
from mbtibench.experiment.job import run_job

log = logging.getLogger(__name__)


def with_validation(jobs: Sequence[Job]) -> list[Job]:
    """Where jobs vary one model's settings, have each scored on inner folds, on which the best is then chosen."""

    def rivals(job: Job) -> str:
        return digest(job.data, job.text.mask, job.task, job.protocol, job.seed, job.model["name"])

    variants = defaultdict(set)
    for job in jobs:
        variants[rivals(job)].add(digest(job.model, job.features, job.text))
    varied = [len(variants[rivals(job)]) > 1 and not job.protocol.validation_share for job in jobs]
    return [
        replace(job, protocol=replace(job.protocol, validate=True)) if needs else job
        for job, needs in zip(jobs, varied, strict=True)
    ]


def finished(job: Job) -> RunResult | None:
    """The stored success of this very job, if no part of it is missing."""
    run = None if job.force else _stored_success(job)
    return run if run and store.is_whole(run) else None


def _stored_success(job: Job) -> RunResult | None:
    with suppress(UserError):  # whatever is wrong shows when the job runs
        run = store.load(store.folder_for(job.output_folder, RunResult(job.config(), provenance.identity(job))))
        return run if run.status == "ok" else None
    return None


def execute(job: Job, progress: Progress = silent, *, stop_on_bad_input: bool = False) -> RunResult:
    """Run a job and write its folder. Bad input can stop the caller, leaving no run."""
    from mbtibench.report.run_figures import draw_run

    try:
        result = run_job(job, progress=progress)
        store.save(result, job.output_folder, draw_run)
        result.predictor = None  # a long sweep would otherwise hold every model
    except Exception as error:
        if stop_on_bad_input and isinstance(error, InputError):
            raise
        log.debug("job failed", exc_info=True)
        # A rerun that fails must not take the place of a success.
        keep = _stored_success(job) is None
        result = record_failure(job.config(), error, _identity_if_known(job), save=keep)
    return result


def record_failure(config: dict[str, Any], error: Exception, identity: str = "", *, save: bool = True) -> RunResult:
    result = RunResult(config, identity, status="failed", error=storable_reason(error), started=time.time())
    result.error_in_full = str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
    result.identity = identity or result.settings_digest
    with suppress(OSError):  # on a full disk the table still shows it
        if save:
            store.save(result, Path(config["output_dir"]).expanduser())
    return result


def _identity_if_known(job: Job) -> str:
    try:
        return provenance.identity(job)
    except Exception:  # such as a hub model that cannot be reached
        return ""
