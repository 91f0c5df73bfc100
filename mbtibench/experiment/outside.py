"""Exports masked posts for a model that runs elsewhere, and scores what it sends back."""

import csv
import json
import time
from pathlib import Path

import numpy as np

from mbtibench.core.corpus import Corpus
from mbtibench.core.display import spreadsheet_cell
from mbtibench.core.errors import UserError
from mbtibench.core.files import digest, path_digest
from mbtibench.core.result import Predictions, RunResult
from mbtibench.data import labels
from mbtibench.data.files import Table, column_key, existing_file, read_table
from mbtibench.data.posts import SEPARATOR
from mbtibench.evaluation.splits import split_digest
from mbtibench.experiment import scoring
from mbtibench.experiment.config import Job
from mbtibench.experiment.folds import Split, fold_names, read_ids
from mbtibench.experiment.job import prepare
from mbtibench.text import tokenize
from mbtibench.text.mask import MASK_VERSION

PREDICTION_COLUMNS = ("prediction", "predicted", "predicted_type", "pred", *labels.TYPE_COLUMNS)


def fingerprint(job: Job, corpus: Corpus, split: Split) -> str:
    """Names the masked text and the split. It starts with letters, so a spreadsheet never reads it as a number."""
    return f"{job.text.mask}-{digest(tokenize.fingerprint(corpus, job.text), split_digest(split.folds))[:12]}"


def export(job: Job, path: Path) -> int:
    """The file holds no labels, and serves as a split file too."""
    if path.suffix.lower() not in (".csv", ".jsonl"):
        raise UserError(f"{path.name} must end in .csv or .jsonl")
    if path.exists():
        raise UserError(f"{path} exists; name a new file")
    inputs = prepare(job)
    corpus, split, posts = inputs.corpus, inputs.split, inputs.tokens.masked_posts().to_pylist()
    mark, folds = fingerprint(job, corpus, split), fold_names(split, len(corpus))
    rows = [
        {"id": i, "fold": folds[i], "fingerprint": mark, "posts": list(filter(None, posts[start:end]))}
        for i, (start, end) in enumerate(zip(corpus.post_offsets, corpus.post_offsets[1:], strict=False))
    ]
    with path.open("w", newline="", encoding="utf-8") as file:
        if path.suffix.lower() == ".jsonl":
            file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
        else:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(row | {"posts": spreadsheet_cell(SEPARATOR.join(row["posts"]))} for row in rows)
    return len(rows)


def score(job: Job, path: Path, name: str | None = None) -> RunResult:
    inputs = prepare(job)
    corpus, split, kept = inputs.corpus, inputs.split, inputs.kept
    table = read_table(path, lambda cells: "id" in cells and len(cells) > 1, "an id column and the predictions")
    predictions = Predictions.empty(corpus.labels)
    for number, fold in enumerate(split.folds):
        predictions.folds[fold.test] = number
    marks = set(table.texts("fingerprint")) - {""} if "fingerprint" in table.columns else set()
    if marks - {fingerprint(job, corpus, split)}:
        raise UserError(
            f"{table.file_name}: its fingerprint is of other data, masking or splits; "
            "give `score` the same file and settings that `export` had"
        )
    try:
        ids = read_ids(table, np.flatnonzero(predictions.folds >= 0))
    except UserError as error:
        raise UserError(f"{error}. Expected are the test authors of protocol={job.protocol.name}") from None
    predictions.decisions[ids] = _decisions(table, corpus)
    for index, trait in enumerate(corpus.traits):
        for label, pole in enumerate(trait.poles):
            if column := _first(table, f"{trait.name}/p_{pole}", f"p_{pole}" if corpus.has_types else ""):
                chance = labels.read_numbers(table, column, 1)
                predictions.probabilities[ids, index] = chance if label else 1 - chance
    predictions.decisions[~kept], predictions.probabilities[~kept] = -1, np.nan

    config = {key: value for key, value in job.config().items() if key != "features"}
    config["model"] = {"name": name or path.stem, "file": path_digest(existing_file(path))[:12]}
    if not marks:
        config["text"] = {"mask": "unknown"}
    data = scoring.describe_data(corpus, split)
    identity = digest(config["model"], config["text"], config["task"], config["seed"], data)
    result = RunResult(config, identity, started=time.time(), data=data)
    result.versions["mask"] = str(MASK_VERSION)
    scoring.score(result, predictions, corpus, split, kept)
    return result


def _decisions(table: Table, corpus: Corpus) -> np.ndarray:
    by_trait = [_first(table, f"{trait.name}/predicted", trait.name) for trait in corpus.traits]
    if all(by_trait):
        pairs = zip(by_trait, corpus.traits, strict=True)
        return np.stack([labels.read_poles(table, column, trait) for column, trait in pairs], axis=1)
    if corpus.has_types and (column := _first(table, *PREDICTION_COLUMNS)):
        return labels.read_types(table, column)
    if corpus.has_types and (columns := labels.axis_columns(table.columns)):
        return labels.read_axes(table, columns)
    names = ", ".join(trait.name for trait in corpus.traits)
    either = "a column named type, or " if corpus.has_types else ""
    raise UserError(f"{table.file_name} needs {either}the columns {names}")


def _first(table: Table, *names: str) -> str:
    return next((key for key in map(column_key, names) if key in table.columns), "")
