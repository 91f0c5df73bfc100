"""A study is a list of jobs, and whatever it measures besides them."""

import importlib
from dataclasses import fields
from pathlib import Path
from typing import Any

from mbtibench.core.errors import UserError
from mbtibench.core.files import digest
from mbtibench.core.progress import Progress, silent
from mbtibench.core.result import RunResult
from mbtibench.core.settings import build, own_settings
from mbtibench.experiment.config import Job
from mbtibench.experiment.studies.base import Study

_STUDIES = {"tree_study": "TreeStudy", "essay_study": "EssayStudy", "leaderboard": "Leaderboard"}


def plan(job: Job) -> list[Job]:
    """The jobs of the study that `job.experiment` names."""
    return _study_of(job).jobs(job)


def overridden(job: Job) -> tuple[str, ...]:
    """The starts of the overrides, such as `model.` or `text.mask=`, that the study would undo."""
    return _study_of(job).overridden(job)


def finish(job: Job, runs: list[RunResult], progress: Progress = silent) -> None:
    """Record which runs make up the study, with what it measures besides them."""
    from mbtibench.data import sources
    from mbtibench.report import records

    assert job.experiment is not None
    output_dir, identities = job.output_folder, [run.identity for run in runs]
    key = digest(job.experiment, identities)
    earlier = None if job.force else records.find(output_dir, job.experiment["name"], key)
    corpus = sources.load(job.data)
    measured = earlier.measured if earlier else _study_of(job).measure(job, corpus, progress)
    # Written even if nothing was measured anew: of one study's versions, the report shows the last one asked for.
    subject = digest(corpus.content_sha256, job.seed, job.protocol.seed)
    records.save(records.StudyRecord(job.experiment["name"], key, subject, identities, measured), output_dir)


def study(name: str, **settings: Any) -> Path:
    """Run a study and return its report. Keywords are the study's settings and the command line's keys:

    `study("tree_study", data={"path": "mbti_1.csv"}, networks=False, output_dir="runs")`
    """
    from mbtibench.experiment import sweep
    from mbtibench.experiment.api import make_job
    from mbtibench.report.page import write_report

    own = {field.name: settings.pop(field.name) for field in fields(_class_of(name)) if field.name in settings}
    experiment = settings.pop("experiment", {}) | own | {"name": name}
    job = make_job(experiment=experiment, **settings)
    finish(job, [sweep.finished(each) or sweep.execute(each, stop_on_bad_input=True) for each in plan(job)])
    return write_report(job.output_folder)


def _class_of(name: object) -> type[Study]:
    if not isinstance(name, str) or name not in _STUDIES:
        raise UserError(f"experiment={name} does not exist; choose from {', '.join(_STUDIES)}")
    return getattr(importlib.import_module(f"{__name__}.{name}"), _STUDIES[name])


def _study_of(job: Job) -> Study:
    settings = job.experiment or {}
    return build(_class_of(settings.get("name")), own_settings(settings), "experiment")
