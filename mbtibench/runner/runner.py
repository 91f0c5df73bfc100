"""Takes jobs to saved records. What has finished is skipped, and a failure is a result."""

import time
from collections.abc import Iterator, Sequence
from contextlib import chdir, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from mbtibench.backend.devices import gpu_names
from mbtibench.core.errors import InputError, JobError, Unsupported, UserError, show_traceback_if_asked
from mbtibench.core.files import remove_abandoned
from mbtibench.core.privacy import storable_reason
from mbtibench.records import store
from mbtibench.records.identity import Identity
from mbtibench.records.record import Record
from mbtibench.runner.executors import Executor, Work, enforce
from mbtibench.runner.job import Job
from mbtibench.runner.workspace import Workspace

T = TypeVar("T")


class Listener:
    """Hears of a runner's steps. This one ignores them."""

    def before_new_job(self) -> None:
        """The executor is getting ready, and no job is being timed."""

    def after_job(self, record: Record, is_new: bool, done: int, total: int) -> None:
        """A job has ended, or was found finished."""


@dataclass
class Runner:
    """Runs jobs one after another, on one executor."""

    executor: Executor
    draw: store.Draw | None = None
    listener: Listener = field(default_factory=Listener)
    imports: Sequence[str] = ()  # modules that `draw` will need, for a worker to load ahead
    raises: bool = False  # whether a job's failure is raised, in place of being recorded

    def run(self, jobs: Sequence[Job]) -> list[Record]:
        """A record for each job. Bad settings stop all before any starts, as does input that would fail all alike."""
        crashes = {job: self._check(job) for job in jobs}
        if all(isinstance(crash, Unsupported) for crash in crashes.values()):
            raise UserError(str(crashes[jobs[0]]))
        share_their_input = len({job.input_key for job in jobs}) == 1
        records: list[Record] = []
        for position, job in enumerate(jobs):
            self.executor.workspace.progress("jobs", position, len(jobs))
            identity, stored = job.requested_identity(), None
            try:
                if crash := crashes[job]:
                    raise crash
                identity = self._ask(job, job.identify)
                stored = _finished(job, identity)
                record = stored or self._run_new(job, identity, coming=[j for j in jobs[position:] if not crashes[j]])
            except Exception as error:
                if self.raises or (share_their_input and isinstance(error, InputError)):
                    raise
                record = record_failure(job.spec.config(), identity, error)
            records.append(record)
            self.listener.after_job(record, stored is None, len(records), len(jobs))
        return records

    def run_or_raise(self, job: Job) -> Record:
        """One job, whose failure is the caller's and leaves no record."""
        [record] = replace(self, raises=True).run([job])
        return record

    def _check(self, job: Job) -> JobError | Unsupported | None:
        """Raise what is wrong with the job's settings. A crash while they are checked is that job's alone."""
        try:
            self._ask(job, job.check)
        except (JobError, Unsupported) as crash:
            return crash
        return None

    def _ask(self, job: Job, question: Work[T]) -> T:
        """Answer here, unless that takes a user's code or a GPU's libraries, either of which can crash."""
        if job.needs_users_code:
            return self.executor.call(partial(_within_limits, question), job.spec.limits)
        if gpu_names() and job.spec.device != "cpu":
            return self.executor.call(question)
        return question(self.executor.workspace)

    def _run_new(self, job: Job, identity: Identity, coming: Sequence[Job]) -> Record:
        self.executor.start(_imports(self.imports, coming))
        self.listener.before_new_job()
        return self.executor.call(partial(_perform_and_save, job, identity, self.draw), job.spec.limits)


def record_failure(config: dict[str, Any], identity: Identity, error: Exception) -> Record:
    """The record of a failed job. It is saved, unless it would take the place of a success."""
    show_traceback_if_asked(error)
    failure, output_dir = as_job_error(error), Path(config["output_dir"]).expanduser()
    record = Record(config, identity.digest, identity, status="failed", error=failure.storable, started=time.time())
    record.error_in_full = failure.in_full
    with suppress(OSError):  # on a full disk the table still shows it
        remove_abandoned(output_dir)
        if store.load_success(output_dir, identity) is None:
            store.save(record, output_dir)
    return record


def as_job_error(error: BaseException) -> JobError:
    """Any error as a job's reason for failing."""
    if isinstance(error, JobError):
        return error
    in_full = str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
    return JobError(storable_reason(error), in_full)


def _finished(job: Job, identity: Identity) -> Record | None:
    if job.spec.force or not job.resumes:
        return None
    stored = store.load_success(job.spec.output_folder, identity)
    return stored if stored and store.is_whole(stored) else None


def _imports(own: Sequence[str], coming: Sequence[Job]) -> Iterator[str]:
    """Lazily, since only a new worker reads it. torch takes seconds, and waits for a job that needs it."""
    yield from own
    yield from {name for job in coming if not job.needs_users_code for name in job.libraries()} - {"torch"}


def _within_limits(question: Work[T], workspace: Workspace) -> T:
    with workspace.job_memory():  # which tells a supervisor to start counting
        return question(workspace)


def _perform_and_save(job: Job, identity: Identity, draw: store.Draw | None, workspace: Workspace) -> Record:
    with chdir(Path.cwd()):  # a model may move elsewhere, and paths are relative
        record = job.perform(workspace, identity)
    # The supervisor looks only now and then, so a short peak can escape it.
    enforce(job.spec.limits, record.seconds.get("total", 0), record.peak_memory_mb or 0)
    if job.saves:
        store.save(record, job.spec.output_folder, draw)
    if not job.returns_model:
        record.predictor = None
    return record
