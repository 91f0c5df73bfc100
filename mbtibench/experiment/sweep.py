"""Runs jobs into an output folder: what has finished is skipped, and a failure is a result."""

import logging
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mbtibench import store
from mbtibench.core.errors import UserError
from mbtibench.core.files import digest
from mbtibench.core.result import RunResult
from mbtibench.data import sources
from mbtibench.experiment import provenance
from mbtibench.experiment.config import Job
from mbtibench.experiment.folds import clearest, make_split
from mbtibench.experiment.job import Progress, corpus_tokens, run_job
from mbtibench.models.base import Context

log = logging.getLogger(__name__)


def output_folder(job: Job) -> Path:
    return Path(job.output_dir).expanduser()


def with_validation(jobs: Sequence[Job]) -> list[Job]:
    """Where jobs vary one model's settings, have each scored on inner folds, on which the best is then chosen."""

    def rivals(job: Job) -> str:
        return digest(job.data, job.text.mask, job.task, job.protocol, job.seed, job.model["name"])

    variants = defaultdict(set)
    for job in jobs:
        variants[rivals(job)].add(digest(job.model, job.features, job.text))
    varied = [len(variants[rivals(job)]) > 1 and not job.protocol.validation_share for job in jobs]
    return [validated(job) if needs else job for job, needs in zip(jobs, varied, strict=True)]


def validated(job: Job) -> Job:
    return replace(job, protocol=replace(job.protocol, validate=True))


def finished(job: Job) -> RunResult | None:
    """The stored success of this very job."""
    if job.force:
        return None
    with suppress(UserError):  # whatever is wrong shows when the job runs
        run = store.load(store.folder_for(output_folder(job), RunResult(job.config(), provenance.identity(job))))
        return run if run.status == "ok" else None
    return None


def check_input(job: Job) -> None:
    """Raise what is wrong with the data or the split. That is no model's failure, so it leaves no run."""
    corpus = sources.load(job.data)
    make_split(corpus, job.protocol)
    corpus_tokens(job, corpus)
    if job.task.clearest < 1:
        clearest(corpus, job.task.clearest)


def execute(job: Job, progress: Progress = Context.progress) -> RunResult:
    """Run a job and write its folder, unless it has finished before."""
    if earlier := finished(job):
        return earlier
    from mbtibench.report.run_figures import draw_run

    started = time.time()
    try:
        result = run_job(job, progress=progress)
        store.save(result, output_folder(job), draw_run)
        result.predictor = None  # a long sweep would otherwise hold every model
    except Exception as error:
        log.debug("job failed", exc_info=True)
        reason = str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
        result = RunResult(job.config(), _identity_if_known(job), status="failed", error=reason, started=started)
        with suppress(OSError):  # on a full disk the table still shows it
            if not finished(replace(job, force=False)):  # a forced rerun that fails must not destroy a success
                store.save(result, output_folder(job))
    return result


def _identity_if_known(job: Job) -> str:
    try:
        return provenance.identity(job)
    except Exception:  # such as a hub model that cannot be reached
        return digest(job.config())
