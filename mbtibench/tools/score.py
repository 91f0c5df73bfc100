"""Scores predictions that were made elsewhere, as a job like any other."""

import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mbtibench.core.errors import UserError
from mbtibench.core.files import path_digest
from mbtibench.data.files import Table, existing_file, read_table
from mbtibench.records.identity import Identity
from mbtibench.records.record import Record
from mbtibench.runner import provenance
from mbtibench.runner.evaluate import enter_scores
from mbtibench.runner.folds import id_column, read_ids
from mbtibench.runner.inputs import Inputs, prepare
from mbtibench.runner.job import Job
from mbtibench.runner.workspace import Workspace
from mbtibench.tasks import task_of
from mbtibench.tasks.base import Predictions
from mbtibench.text.mask import MASK_VERSION
from mbtibench.tools import answers
from mbtibench.tools.export import fingerprint


class Export(NamedTuple):
    """The export that a file answers."""

    mask_version: int | None  # None if the file has no fingerprint
    authors: np.ndarray  # whom each of its ids stands for


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoreJob(Job):
    """Its model is a file of predictions."""

    path: Path
    name: str | None = None  # in the table; by default the file's
    column: str | None = None
    resumes: bool = False  # only the file's fingerprint tells which masking its identity has

    def perform(self, workspace: Workspace, identity: Identity) -> Record:
        """Read the file and score it."""
        inputs = prepare(self.spec, workspace.cache, self.corpus)

        def is_header(cells: list[str]) -> bool:
            return bool(id_column(cells, inputs.corpus)) and len(cells) > 1

        table = read_table(self.path, is_header, "an id column and the predictions")
        export = _answered_export(table, inputs)
        config, version = self._config(export), export.mask_version or MASK_VERSION
        own = Identity.from_config(config, version).with_word_list(identity.masking.get("text.mask_words", ""))
        identity = replace(own, files=identity.files, code=provenance.code())
        record = Record(config, identity.digest, inputs.complete(identity), started=time.time())
        record.versions["mask"] = str(version)
        tested, ids = self._test_rows(table, export, inputs)
        predictions, refusals = self._predictions(tested, ids, inputs)
        enter_scores(record, predictions, inputs)
        record.metrics["refusals"] = refusals
        if others := len(table.row_numbers) - len(ids):
            record.notes.append(f"{record.model_name}: {others:,} rows are not of test authors, and were passed over")
        return record

    def _config(self, export: Export) -> dict[str, Any]:
        config = {group: values for group, values in self.spec.config().items() if group != "features"}
        config["model"] = {"name": self.name or self.path.stem, "file": path_digest(existing_file(self.path))[:12]}
        if "decision" in config["task"]:
            config["task"]["decision"] = "plain"  # the file's answers are scored as they are
        if self.column:
            config["model"]["column"] = self.column
        if export.mask_version is None:
            config["text"] = {"mask": "unknown"}
        return config

    def _test_rows(self, table: Table, export: Export, inputs: Inputs) -> tuple[Table, np.ndarray]:
        """The rows of the test authors, and whom each is about."""
        is_tested = inputs.split.held_out_by[export.authors] >= 0
        try:
            ids = read_ids(table, np.flatnonzero(is_tested), inputs.corpus, optional=np.flatnonzero(~is_tested))
        except UserError as error:
            raise UserError(f"{error}. Expected are the test authors of protocol={self.spec.protocol.name}") from None
        rows = np.flatnonzero(is_tested[ids])
        return table.only(rows.tolist()), export.authors[ids[rows]]

    def _predictions(self, table: Table, ids: np.ndarray, inputs: Inputs) -> tuple[Predictions, int]:
        """With the baseline's guess in place of each refusal; and how many authors had one."""
        corpus, task = inputs.corpus, task_of(self.spec.task)
        predictions, unscored = Predictions.empty(task.truth(corpus)), Predictions.empty(task.truth(corpus))
        if task.targets(corpus).has_classes:
            predictions.decisions[ids] = answers.read_decisions(table, corpus, corpus.labels[ids], self.column)
            predictions.probabilities[ids] = answers.read_probabilities(table, corpus, ~predictions.is_scored[ids])
        else:
            predictions.decisions[ids] = answers.read_scores(table, corpus, predictions.labels[ids], self.column)
        is_kept = task.kept_authors(corpus)
        predictions.decisions[~is_kept], predictions.probabilities[~is_kept] = unscored.decisions[~is_kept], np.nan
        refusals = _guess_for_refusals(predictions, task.baseline(corpus, inputs.split))
        has_probability = ~np.isnan(predictions.probabilities)
        predictions.likeliest[has_probability] = predictions.probabilities[has_probability] > 0.5
        return predictions, refusals


def _guess_for_refusals(predictions: Predictions, baseline: Predictions) -> int:
    is_refused = baseline.is_scored & ~predictions.is_scored
    needs_probability = is_refused & ~np.isnan(predictions.probabilities).all(axis=0)
    predictions.decisions[is_refused] = baseline.decisions[is_refused]
    predictions.probabilities[needs_probability] = baseline.probabilities[needs_probability]
    return int(is_refused.any(axis=1).sum())


def _answered_export(table: Table, inputs: Inputs) -> Export:
    corpus, text, folds = inputs.corpus, inputs.spec.text, inputs.split.folds
    marks = set(table.texts("fingerprint")) - {""} if "fingerprint" in table.columns else set()
    everyone = np.arange(len(corpus))
    if not marks:
        return Export(None, everyone)
    if marks == {fingerprint(corpus, text, folds)}:
        return Export(MASK_VERSION, everyone)
    # Exports of version 1 numbered the authors anew after leaving some out of a test file.
    kept = np.delete(everyone, list(corpus.left_out))
    renumbered = [replace(fold, test=np.searchsorted(kept, fold.test)) for fold in folds]
    if marks == {fingerprint(corpus.subset(kept), text, renumbered, version=1)}:
        return Export(1, kept)
    raise UserError(
        f"{table.file_name}: its fingerprint is of other data, masking or splits; "
        "give `score` the same file and settings that `export` had"
    )
