"""Exports masked posts for a model that runs elsewhere, and scores what it sends back."""

import csv
import json
import time
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from mbtibench.core.corpus import Corpus
from mbtibench.core.display import spreadsheet_cell
from mbtibench.core.errors import UserError
from mbtibench.core.files import atomic_file, digest, path_digest
from mbtibench.core.result import Predictions, RunResult
from mbtibench.data.files import Table, existing_file, read_table
from mbtibench.data.posts import SEPARATOR
from mbtibench.evaluation.splits import Fold, split_digest
from mbtibench.experiment import answers, scoring
from mbtibench.experiment.config import Job
from mbtibench.experiment.folds import Split, fold_names, read_ids
from mbtibench.experiment.job import prepare
from mbtibench.text import tokenize
from mbtibench.text.mask import MASK_VERSION


def fingerprint(job: Job, corpus: Corpus, folds: list[Fold], version: int = MASK_VERSION) -> str:
    """Names the masked text and the split. It starts with letters, so a spreadsheet never reads it as a number."""
    return f"{job.text.mask}-{digest(tokenize.fingerprint(corpus, job.text, version), split_digest(folds))[:12]}"


def export(job: Job, path: Path) -> str:
    """Write the file, and say how many rows it has. It holds no labels, and serves as a split file too."""
    if path.suffix.lower() not in (".csv", ".jsonl"):
        raise UserError(f"{path.name} must end in .csv or .jsonl")
    if path.exists():
        raise UserError(f"{path} exists; name a new file")
    inputs = prepare(job)
    corpus, split, posts = inputs.corpus, inputs.split, inputs.tokens.masked_posts().to_pylist()
    mark, folds = fingerprint(job, corpus, split.folds), fold_names(split, len(corpus))
    rows = [
        {"id": i, "fold": folds[i], "fingerprint": mark, "posts": list(filter(None, posts[start:end]))}
        for i, (start, end) in enumerate(pairwise(corpus.post_offsets))
        if folds[i] is not None
    ]
    with atomic_file(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        if path.suffix.lower() == ".jsonl":
            file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
        else:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(row | {"posts": spreadsheet_cell(SEPARATOR.join(row["posts"]))} for row in rows)
    return f"{len(rows):,} {corpus.unit}"


def score(job: Job, path: Path, name: str | None = None, column: str | None = None) -> RunResult:
    inputs = prepare(job)
    corpus, split, kept = inputs.corpus, inputs.split, inputs.kept
    table = read_table(path, lambda cells: "id" in cells and len(cells) > 1, "an id column and the predictions")
    predictions = Predictions.empty(corpus.labels)
    predictions.folds[:] = split.held_out_by
    version, authors = _answered_export(table, job, corpus, split)
    try:
        ids = authors[read_ids(table, np.flatnonzero(split.held_out_by[authors] >= 0))]
    except UserError as error:
        raise UserError(f"{error}. Expected are the test authors of protocol={job.protocol.name}") from None
    predictions.decisions[ids] = answers.read_decisions(table, corpus, corpus.labels[ids], column)
    predictions.probabilities[ids] = answers.read_probabilities(table, corpus)
    predictions.decisions[~kept], predictions.probabilities[~kept] = -1, np.nan

    config = {key: value for key, value in job.config().items() if key != "features"}
    config["model"] = {"name": name or path.stem, "file": path_digest(existing_file(path))[:12]}
    if column:
        config["model"]["column"] = column
    if version is None:
        config["text"] = {"mask": "unknown"}
    data = scoring.describe_data(corpus, split)
    identity = digest(config["model"], config["text"], config["task"], config["seed"], data)
    result = RunResult(config, identity, started=time.time(), data=data)
    result.versions["mask"] = str(version or MASK_VERSION)
    scoring.score(result, predictions, corpus, split, kept)
    return result


def _answered_export(table: Table, job: Job, corpus: Corpus, split: Split) -> tuple[int | None, np.ndarray]:
    """The version of its mask, if the file has a fingerprint, and the author whom each of its ids stands for."""
    marks = set(table.texts("fingerprint")) - {""} if "fingerprint" in table.columns else set()
    everyone = np.arange(len(corpus))
    if marks <= {fingerprint(job, corpus, split.folds)}:
        return MASK_VERSION if marks else None, everyone
    # Exports of version 1 numbered the authors anew after leaving some out of a test file.
    kept = np.delete(everyone, list(corpus.left_out))
    folds = [replace(fold, test=np.searchsorted(kept, fold.test)) for fold in split.folds]
    if marks == {fingerprint(job, corpus.subset(kept), folds, version=1)}:
        return 1, kept
    raise UserError(
        f"{table.file_name}: its fingerprint is of other data, masking or splits; "
        "give `score` the same file and settings that `export` had"
    )
