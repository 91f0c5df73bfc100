"""Repeats a stored run from its record, and says what has changed since."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import UserError
from mbtibench.core.settings import foreign_classes
from mbtibench.pipeline.migrations import todays_settings
from mbtibench.records import store
from mbtibench.records.record import Record
from mbtibench.runner.job import Job
from mbtibench.runner.runner import Runner
from mbtibench.spec.schema import Spec

MOVABLE = ("data.path", "data.labels_path", "data.test_path", "protocol.split_file", "features.path", "text.mask_words")
TAKEN = (*MOVABLE, "device", "model.url", "model.key_env")
TOLERANCE = 1e-6
_TITLES = {"resources": "encoders, dictionaries or settings"}


@dataclass(frozen=True)
class Rerun:
    """A stored run beside its repetition."""

    stored: Record
    repeated: Record

    @property
    def changed_scores(self) -> list[str]:
        """Of the metrics that both have, those that differ."""
        before, after = self.stored.metrics, self.repeated.metrics
        return [name for name in before if name in after and not _are_close(before[name], after[name])]

    @property
    def matches(self) -> bool:
        """Whether the scores are the same."""
        return not self.changed_scores

    @property
    def differences(self) -> dict[str, str]:
        """By part of the identity, such as data, code or libraries: how the two runs differ."""
        before, after = asdict(self.stored.identity_parts), asdict(self.repeated.identity_parts)
        found = {}
        if before["data"] != after["data"] or self.stored.data["split_sha256"] != self.repeated.data["split_sha256"]:
            counts = [f"{run.data['authors']:,}" for run in (self.stored, self.repeated)]
            is_split = before["data"].get("content") == after["data"].get("content")
            found["data"] = (
                "other folds" if is_split else f"other texts or labels: {' then, '.join(counts)} authors now"
            )
        for part in ("masking", "code", "libraries", "devices", "resources"):
            names = [name for name in before[part] | after[part] if before[part].get(name) != after[part].get(name)]
            if names:
                changes = [
                    f"{name} {_short(before[part].get(name))} -> {_short(after[part].get(name))}" for name in names
                ]
                found[_TITLES.get(part, part)] = ", ".join(changes)
        return found

    def __str__(self) -> str:
        task = self.stored.task
        before, after = (task.text(run.headline) + task.unit for run in (self.stored, self.repeated))
        if self.matches:
            verdict = f"The scores match: {task.headline_title} {before}."
        else:
            verdict = f"The scores differ: {task.headline_title} was {before}, and is {after} now."
        lines = [f"Changed since: {part} ({how})" for part, how in self.differences.items()]
        return "\n".join([verdict, *(lines or ["The data, the code and the libraries are the same."])])

    __repr__ = __str__


def rerun(
    folder: Path,
    runner: Runner,
    changes: Mapping[str, Any],
    trust_code: bool,
    corpus: Corpus | None = None,
    table: Any = None,
) -> Rerun:
    """Nothing is saved. `changes` are dotted settings, such as the path of a file that has moved."""
    stored = store.load(folder)
    if stored.status != "ok" or "features" not in stored.config:
        why = f"it failed: {stored.error}" if stored.error else "its predictions were made elsewhere"
        raise UserError(f"{folder} has nothing to repeat; {why}")
    if not trust_code:
        _refuse_foreign(stored.config, changes)
    spec = _spec_of(stored, changes)
    spec = replace(spec, features=replace(spec.features, instance=table))
    if corpus is None and spec.data.name == "file" and spec.data.path is None:
        raise UserError("this run was given its corpus in Python; give it again, or save it and set data.path")
    try:
        return Rerun(stored, runner.run_or_raise(Job(spec, corpus, saves=False, resumes=False)))
    except UserError as error:
        if str(error).startswith("no such file"):
            raise UserError(f"{error}. If it has moved, say where to, with one of {', '.join(MOVABLE)}") from None
        raise


def _refuse_foreign(config: dict[str, Any], changes: Mapping[str, Any]) -> None:
    """A run folder may come from anyone, and must not choose what is imported, or where posts and keys are sent."""
    if foreign := foreign_classes(config):
        raise UserError(f"this run needs the code of {foreign[0]}; pass --trust-code to import it")
    if (address := config["model"].get("url")) and "model.url" not in changes:
        raise UserError(f"this run sends posts to {address}; pass --trust-code to do so again")


def _spec_of(stored: Record, changes: Mapping[str, Any]) -> Spec:
    had_embeddings = (stored.features_label or "").startswith("with ")
    config: dict[str, Any] = stored.config | {"experiment": None, "limits": stored.config.get("limits", {})}
    if stored.format < 3:
        config = todays_settings(config, had_embeddings)
    if "model.url" in changes:  # a new address gets no key that was not named with it
        changes = {"model.key_env": None, **changes}
    for name, value in changes.items():
        group, _, setting = name.partition(".")
        if name not in TAKEN or (group in ("model", "features") and setting not in config[group]):
            raise UserError(f"{name} would make it another run; rerun takes {', '.join(MOVABLE)} and device")
        if not isinstance(value, str | None):
            raise UserError(f"{name} takes text, such as a path")
        config[group] = config[group] | {setting: value} if setting else value
    return replace(Spec.from_config(config), refit=False)  # that model has no scores


def _are_close(before: float, after: float) -> bool:
    return math.isclose(before, after, rel_tol=TOLERANCE, abs_tol=TOLERANCE)


def _short(value: object) -> str:
    text = "none" if value is None else str(value)
    return text[:8] if len(text) >= 32 else text
