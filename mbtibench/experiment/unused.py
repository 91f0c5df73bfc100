"""Refuses a setting that would be recorded with a run and change nothing in it."""

from collections.abc import Sequence
from typing import Any

from mbtibench.core import presets
from mbtibench.core.errors import UserError
from mbtibench.core.settings import flatten
from mbtibench.data.files import PARQUET, SPREADSHEETS
from mbtibench.experiment.config import Job
from mbtibench.pipeline.recipe import candidates

Reasons = dict[str, str]  # a setting, and the condition under which it has no effect
WORD_STEPS = ("text.lowercase", "text.stem", "text.remove_stop_words")
_OF_THE_DEMO = ("data.authors", "data.posts", "data.signal", "data.seed")
_OF_FILES = ("data.encoding", "data.text_column", "data.type_column", "data.author_column", "data.trait_columns")
_SHARES = ("protocol.test_share", "protocol.validation_share")


def checked_jobs(configs: Sequence[dict[str, Any]]) -> list[Job]:
    """A command's jobs. A setting that is not at its default must have an effect on one of them."""
    jobs = [Job.from_config(config) for config in configs]
    used, ignored = set[str](), Reasons()
    for job, config in zip(jobs, configs, strict=True):
        reasons = _data_reasons(job) | (_study_reasons(job, config) if job.experiment else _run_reasons(job))
        used |= flatten(config).keys() - reasons.keys()
        ignored |= {name: reasons[name] for name in _changed(config, list(reasons))}
    for name in (name for name in ignored if name not in used):
        raise UserError(f"{name.removesuffix('.name')} has no effect {ignored[name]}; leave it out")
    return jobs


def _changed(config: dict[str, Any], names: list[str]) -> list[str]:
    """Of these settings, those that differ from the files in conf."""
    groups = ("data",) if config.get("experiment") else ("data", "model", "features", "protocol")
    files = {group: config[group].get("name") for group in groups}
    without_a_file = {group for group in groups if files[group] not in presets.options(group)}
    defaults = flatten(presets.compose(**{group: files[group] for group in groups if group not in without_a_file}))
    given = flatten(config)
    comparable = [name for name in names if name.partition(".")[0] not in without_a_file - {"data"}]
    return [name for name in comparable if name in given and given[name] != defaults.get(name)]


def _data_reasons(job: Job) -> Reasons:
    if job.data.name == "demo":
        return {} if job.data.test_path else dict.fromkeys(_OF_FILES, "without data.path")
    reasons = dict.fromkeys(_OF_THE_DEMO, "on a file, since it describes the synthetic demo")
    paths = [path.lower() for path in (job.data.path, job.data.test_path) if path]
    if paths and all(path.endswith(PARQUET + SPREADSHEETS) for path in paths):
        reasons["data.encoding"] = "on Parquet files and workbooks"
    if job.data.trait_columns:
        reasons["data.type_column"] = "beside data.trait_columns"
    return reasons


def _study_reasons(job: Job, config: dict[str, Any]) -> Reasons:
    from mbtibench.experiment import studies

    assert job.experiment is not None
    overridden = studies.overridden(job)
    names = [name for name in flatten(config) if f"{name}=".startswith(overridden)]
    return dict.fromkeys(names, f"on experiment={job.experiment['name']}, which sets it itself (see `experiment.`)")


def _run_reasons(job: Job) -> Reasons:
    recipes = candidates(job.features, job.model)
    each = [_part_reasons(recipe.new_model(), recipe.new_features()) for recipe in recipes]
    return {name: why for name, why in each[0].items() if all(name in other for other in each)} | _split_reasons(job)


def _part_reasons(model: Any, features: Any) -> Reasons:
    reasons = {f"model.{name}": why for name, why in model.unused_settings().items()}
    reasons |= {f"features.{name}": why for name, why in features.unused_settings().items()}
    if not features.reads_words:
        reasons |= dict.fromkeys(WORD_STEPS, "on these features, which split the masked text themselves")
    return reasons


def _split_reasons(job: Job) -> Reasons:
    protocol = job.protocol
    if protocol.split_file:
        return dict.fromkeys((*_SHARES, "protocol.folds"), "beside protocol.split_file")
    by_protocol = {"kfold": _SHARES, "loo": (*_SHARES, "protocol.folds")}.get(protocol.name, ("protocol.folds",))
    reasons = dict.fromkeys(by_protocol, f"under protocol={protocol.name}")
    if job.data.test_path:
        reasons["protocol.test_share"] = "beside data.test_path"
    return reasons
