"""Runs specs, of which some may be studies, and writes the report with the studies' sections."""

import importlib
from collections.abc import Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path

from mbtibench.core.errors import JobError, UserError
from mbtibench.core.files import digest
from mbtibench.core.settings import build
from mbtibench.data import sources
from mbtibench.records import studies as study_records
from mbtibench.records.record import Record
from mbtibench.records.studies import StudyRecord
from mbtibench.report.blocks import Section, Table
from mbtibench.runner.job import Job
from mbtibench.runner.runner import Runner
from mbtibench.runner.workspace import Workspace
from mbtibench.spec.schema import Spec
from mbtibench.studies.base import Study

_CLASSES = {
    "tree_study": "tree.study.TreeStudy",
    "essay_study": "essay.study.EssayStudy",
    "leaderboard": "leaderboard.Leaderboard",
    "controls": "controls.Controls",
}


def run(specs: Sequence[Spec], runner: Runner) -> list[Record]:
    """The records of all jobs. A study also leaves a record of its own, with what it measures besides them."""
    plans = [jobs_of(spec, runner.executor.workspace) for spec in specs]
    records = runner.run([job for jobs in plans for job in jobs])
    remaining = iter(records)
    for spec, jobs in zip(specs, plans, strict=True):
        own = [next(remaining) for _ in jobs]
        if spec.experiment:
            _record_study(spec, own, runner)
    return records


def summary(specs: Sequence[Spec], records: Sequence[Record]) -> Table | None:
    """The table that stands for a command's runs, if it ran one study and that has one."""
    if len(specs) > 1 or not specs[0].experiment:
        return None
    return _study_of(specs[0]).summary([record for record in records if record.status == "ok"])


def jobs_of(spec: Spec, workspace: Workspace) -> list[Job]:
    """The spec's own job, or its study's."""
    if not spec.experiment:
        return [Job(spec)]
    study = _study_of(spec)
    study.refuse_overridden(spec)
    return [Job(each) for each in study.specs(spec, workspace.cache)]


def write_report(output_dir: Path) -> Path:
    """Write the report of an output folder, and return its page."""
    from mbtibench.report import page

    return page.write_report(output_dir, _section)


def setting_names(name: str) -> list[str]:
    """A study's own settings."""
    return [field.name for field in fields(_class_of(name))]


def _record_study(spec: Spec, runs: list[Record], runner: Runner) -> None:
    assert spec.experiment is not None
    name, identities = spec.experiment.name, [run.identity for run in runs]
    key = digest(spec.experiment.config(), identities)
    earlier = None if spec.force else study_records.find(spec.output_folder, name, key)
    try:
        measured = earlier.measured if earlier else runner.executor.call(partial(_study_of(spec).measure, spec))
    except (JobError, UserError) as error:
        raise UserError(f"the runs are saved, but the study's own measurements failed: {error}") from None
    corpus = sources.load(spec.data, runner.executor.workspace.cache)
    subject = digest(corpus.content_sha256, spec.seed, spec.protocol.seed)
    # Written even if nothing was measured anew: of one study's versions, the report shows the last one asked for.
    study_records.save(StudyRecord(name, key, subject, identities, measured), spec.output_folder)


def _section(record: StudyRecord, runs: Sequence[Record]) -> Section | None:
    if record.name not in _CLASSES:
        return None
    study = _class_of(record.name)
    return Section(record.name, study.title, study.blocks(runs, record.measured), study.controls(runs))


def _class_of(name: object) -> type[Study]:
    if not isinstance(name, str) or name not in _CLASSES:
        raise UserError(f"experiment={name} does not exist; choose from {', '.join(_CLASSES)}")
    module, _, cls = _CLASSES[name].rpartition(".")
    return getattr(importlib.import_module(f"{__name__}.{module}"), cls)


def _study_of(spec: Spec) -> Study:
    assert spec.experiment is not None
    return build(_class_of(spec.experiment.name), spec.experiment.settings, "experiment")
