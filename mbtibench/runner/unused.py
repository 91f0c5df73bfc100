"""Refuses a setting that would be recorded with a run and change nothing in it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from mbtibench.core.errors import UserError
from mbtibench.core.settings import flatten
from mbtibench.data.files import PARQUET, SPREADSHEETS
from mbtibench.pipeline.candidates import Candidate, candidates, needs_users_code
from mbtibench.spec import compose
from mbtibench.spec.compose import Config
from mbtibench.spec.groups import options
from mbtibench.spec.schema import DEMO_SETTINGS, Spec
from mbtibench.tasks import task_of

Reasons = dict[str, str]  # a setting, and the condition under which it has no effect
_WORD_STEPS = ("text.lowercase", "text.stem", "text.remove_stop_words")
_COLUMNS = ("data.text_column", "data.type_column", "data.author_column", "data.trait_columns", "data.id_column")
_OF_FILES = (*_COLUMNS, "data.encoding", "data.labels_path", "data.max_posts")
_OF_PANDORA = ("data.comments", "data.split")
_SHARES = ("protocol.test_share", "protocol.validation_share")


def refuse_unused(specs: Sequence[Spec], configs: Sequence[Config]) -> None:
    """A setting that is not at its default must have an effect on one or more of a command's jobs."""
    used, ignored = set[str](), Reasons()
    for spec, config in zip(specs, configs, strict=True):
        reasons = _data_reasons(spec) | _model_reasons(spec) | _split_reasons(spec)
        used |= flatten(config).keys() - reasons.keys()
        ignored |= {name: reasons[name] for name in _not_as_in_their_files(config, reasons)}
    for name, condition in ignored.items():
        if name not in used:
            raise no_effect(name, condition)


def no_effect(name: str, condition: str) -> UserError:
    """The error for a setting that would be ignored."""
    return UserError(f"{name.removesuffix('.name')} has no effect {condition}; leave it out")


def differing(config: Config, defaults: Config, names: Iterable[str]) -> list[str]:
    """Of these dotted names, those that the config sets otherwise than the defaults do."""
    given, usual = flatten(config), flatten(defaults)
    return [name for name in names if name in given and given[name] != usual.get(name)]


def set_by_the_user(config: Config, defaults: Config, names: Iterable[str]) -> list[str]:
    """`differing`, but for what the corpus's own file has set."""
    found = differing(config, defaults, names)
    return differing(config, compose.corpus_defaults(config), found) if found else []


def _not_as_in_their_files(config: Config, names: Reasons) -> list[str]:
    """Each group's defaults are composed apart, so that the jobs of a sweep share them."""
    given, found = flatten(config), []
    for group in ("data", "text", "model", "features", "protocol", "task"):
        own = [name for name in names if name.startswith(f"{group}.") and given.get(name) is not None]
        file = config[group].get("name")
        if not own or (group in ("model", "features") and file not in options(group)):  # a class without defaults
            continue
        choice = {group: file} if file in options(group) else {}
        compare = set_by_the_user if group == "protocol" else differing
        found += compare(config, compose.from_keywords(**choice), own)
    return found


def _data_reasons(spec: Spec) -> Reasons:
    data = spec.data
    reasons = {} if data.name == "pandora" else dict.fromkeys(_OF_PANDORA, "without data=pandora")
    if data.name == "demo":
        return reasons if data.test_path else reasons | dict.fromkeys(_OF_FILES, "without data.path")
    reasons |= {f"data.{name}": "on a file, since it describes the synthetic demo" for name in DEMO_SETTINGS}
    if data.name in ("pandora", "pan15"):
        reasons |= dict.fromkeys(_COLUMNS, f"on data={data.name}, whose layout is fixed")
    if data.path and Path(data.path).expanduser().is_dir() and data.name == "file":
        reasons["data.text_column"] = "on a folder of texts"
    paths = [path.lower() for path in (data.path, data.test_path, data.labels_path) if path]
    if paths and all(path.endswith(PARQUET + SPREADSHEETS) for path in paths):
        reasons["data.encoding"] = "on Parquet files and workbooks"
    if data.trait_columns:
        reasons["data.type_column"] = "beside data.trait_columns"
    return reasons


def _model_reasons(spec: Spec) -> Reasons:
    """The settings that none of a search's candidates uses."""
    if needs_users_code(spec.features, spec.model):  # which only a worker imports
        return {}
    first, *others = map(_candidate_reasons, candidates(spec.features, spec.model))
    reasons = {name: condition for name, condition in first.items() if all(name in other for other in others)}
    return reasons | dict.fromkeys(task_of(spec.task).unused_settings, f"under task={spec.task.name}")


def _candidate_reasons(candidate: Candidate) -> Reasons:
    model, features = candidate.new_model(), candidate.new_features()
    reasons = {f"model.{name}": condition for name, condition in model.unused_settings().items()}
    reasons |= {f"features.{name}": condition for name, condition in features.unused_settings().items()}
    if model.answers_as_they_are:
        reasons["task.decision"] = "on this model, whose answers are taken as they are"
    if not features.reads_words:
        reasons |= dict.fromkeys(_WORD_STEPS, "on these features, which split the masked text themselves")
    return reasons


def _split_reasons(spec: Spec) -> Reasons:
    protocol = spec.protocol
    if protocol.split_file:
        return dict.fromkeys((*_SHARES, "protocol.folds"), "beside protocol.split_file")
    by_protocol = {"kfold": _SHARES, "loo": (*_SHARES, "protocol.folds")}.get(protocol.name, ("protocol.folds",))
    reasons = dict.fromkeys(by_protocol, f"under protocol={protocol.name}")
    if spec.data.test_path:
        reasons["protocol.test_share"] = "beside data.test_path"
    if spec.data.split:
        reasons |= dict.fromkeys(_SHARES, "beside data.split")
    return reasons
