"""Run folders: the source of truth for every table, report and MLflow store."""

import csv
import json
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from mbtibench.core.errors import UserError
from mbtibench.core.files import atomic_folder
from mbtibench.records.identity import Identity
from mbtibench.records.migrations import migrated
from mbtibench.records.record import FORMAT, Record
from mbtibench.tasks.base import Predictions

RESULT = "result.json"
PREDICTIONS = "predictions.csv"
MODEL = "model"
FIGURE, SCATTER_FIGURE = "confusion.svg", "predicted.svg"  # a run has one: of classes, or of scores
Draw = Callable[[Record, Path], None]  # adds a run's figures to a folder


def folder_for(output_dir: Path, identity: Identity) -> Path:
    """Where the run of this identity is, or will be."""
    model, task = str(identity.model.get("model.name")), identity.task.get("task.name")
    name = re.sub(r"[^\w-]+", "_", f"{model[:60]}-{task}")
    return output_dir / f"{name}-{identity.digest[:12]}"


def save(record: Record, output_dir: Path, draw: Draw | None = None) -> Path:
    """Write a run's folder, whole or not at all."""
    folder = folder_for(output_dir, record.identity_parts)
    with atomic_folder(folder) as draft:
        if record.predictions is not None:
            _write_predictions(record, record.predictions, draft / PREDICTIONS)
        if record.predictor is not None and record.predictor.may_be_saved:
            record.predictor.save(draft / MODEL)
        if draw and record.status == "ok":
            draw(record, draft)
        record.files = {name: (draft / name).stat().st_size for name in _file_names(draft)}
        (draft / RESULT).write_text(json.dumps(record.as_json(), indent=1, allow_nan=False))
        _copy_additions(folder, draft)
    record.folder = folder
    return folder


def load(folder: Path) -> Record:
    """A run without its model, which `Predictor.load(folder / MODEL)` reads. Raises a UserError if it is damaged."""
    if not (folder / RESULT).is_file():
        raise UserError(f"{folder} is not a run folder: it has no {RESULT}")
    try:
        stored = json.loads((folder / RESULT).read_text())
        if stored["format"] > FORMAT:
            raise UserError(f"{folder} was written by a newer mbtibench (format {stored['format']}); upgrade")
        record = Record(**migrated(stored), folder=folder)
        if record.status == "ok":
            record.predictions = _read_predictions(record, folder / PREDICTIONS)
    except ValidationError as error:
        field = ".".join(map(str, error.errors()[0]["loc"]))
        raise UserError(f"the run in {folder} is damaged ({field} in {RESULT}); run it again") from None
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise UserError(f"the run in {folder} is damaged ({type(error).__name__}: {error}); run it again") from None
    return record


def load_success(output_dir: Path, identity: Identity) -> Record | None:
    """The stored run of this identity, if it succeeded and can be read."""
    with suppress(UserError):
        record = load(folder_for(output_dir, identity))
        if record.status == "ok":
            return record
    return None


def is_whole(record: Record) -> bool:
    """Whether every file that the run wrote is still there, at its full size."""
    assert record.folder is not None
    try:
        return all((record.folder / name).stat().st_size == size for name, size in record.files.items())
    except OSError:
        return False


def run_folders(output_dir: Path) -> list[Path]:
    """The runs in a folder and in the folders copied into it, or the folder itself if it is one run."""
    below = _runs_below(output_dir) if output_dir.is_dir() else []
    return [output_dir] if not below and (output_dir / RESULT).is_file() else below


def load_all(output_dir: Path, on_damaged: Callable[[str], None] | None = None) -> list[Record]:
    """One run per identity, oldest first, without the failures that have since been run with success."""
    records = []
    for folder in run_folders(output_dir):
        try:
            records.append(load(folder))
        except UserError as error:
            if on_damaged is None:
                raise
            on_damaged(str(error))
    records.sort(key=lambda record: (record.status == "ok", record.started))  # so that the last copy is the best
    distinct = {record.identity: record for record in records}.values()
    # A retry may have another identity than its failure, as when a file was missing or the code was mended.
    succeeded = {record.identity_parts.request: record.started for record in records if record.status == "ok"}

    def is_current(record: Record) -> bool:
        return record.status == "ok" or succeeded.get(record.identity_parts.request, 0) <= record.started

    return sorted(filter(is_current, distinct), key=lambda record: record.started)


def _runs_below(folder: Path) -> list[Path]:
    found = []
    for child in sorted(folder.glob("[!.]*/")):  # hidden folders are drafts
        if (child / RESULT).is_file():
            found.append(child)
        elif child.name not in ("mlartifacts", "report"):
            found += _runs_below(child)
    return found


def _file_names(folder: Path) -> list[str]:
    files = [path for path in folder.rglob("*") if path.is_symlink() or path.is_file()]
    return sorted(path.relative_to(folder).as_posix() for path in files)


def _copy_additions(earlier: Path, draft: Path) -> None:
    """Whatever a user put into a run's folder outlasts running it again."""
    ours = set(_file_names(draft))
    with suppress(OSError, ValueError, LookupError, TypeError):
        ours |= set(json.loads((earlier / RESULT).read_text())["files"])
    for name in set(_file_names(earlier)) - ours:
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(earlier / name, draft / name, follow_symlinks=False)


def _write_predictions(record: Record, predictions: Predictions, path: Path) -> None:
    ids = np.flatnonzero(predictions.folds >= 0)
    columns = {"id": ids.tolist(), "fold": predictions.folds[ids].tolist()}
    columns |= record.task.columns(predictions, ids, record.traits)
    columns["person"] = predictions.people[ids].tolist()
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])


def _read_predictions(record: Record, path: Path) -> Predictions:
    text = path.read_text(encoding="utf-8")
    if not text.endswith("\n"):
        raise ValueError(f"{PREDICTIONS} is cut short")
    columns = {name: cells for name, *cells in zip(*csv.reader(text.splitlines()), strict=True)}
    ids = np.array(columns["id"], dtype=np.int64)
    predictions = record.task.from_columns(columns, ids, record.traits, record.data["authors"])
    predictions.folds[ids] = np.array(columns["fold"], dtype=np.int64)
    if record.format > 1:
        predictions.people[ids] = np.array(columns["person"], dtype=np.int64)
    totals = record.task.totals(predictions, record.traits)
    differs = [np.sum(totals.get(name, 0)) != np.sum(counts) for name, counts in record.confusion.items()]
    if any(differs) or len(ids) != record.data.get("test_rows", len(ids)):
        raise ValueError(f"{PREDICTIONS} has lost rows")
    return predictions
