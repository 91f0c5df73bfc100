"""Run folders: the source of truth for every table, report and MLflow store."""

import csv
import json
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from mbtibench.core.errors import UserError
from mbtibench.core.files import atomic_folder
from mbtibench.core.privacy import without_quotations
from mbtibench.core.result import FORMAT, Predictions, RunResult

RESULT = "result.json"
PREDICTIONS = "predictions.csv"
MODEL = "model"
FIGURE = "confusion.svg"


def folder_for(output_dir: Path, result: RunResult) -> Path:
    name = re.sub(r"[^\w-]+", "_", f"{result.model_name[:60]}-{result.task_name}")
    return output_dir / f"{name}-{result.identity[:12]}"


def save(result: RunResult, output_dir: Path, draw: Callable[[RunResult, Path], None] | None = None) -> Path:
    """Write a run's folder, whole or not at all. `draw` adds figures to it."""
    folder = folder_for(output_dir, result)
    with atomic_folder(folder) as draft:
        if result.predictions is not None:
            _write_predictions(result, result.predictions, draft / PREDICTIONS)
        if result.predictor is not None:
            result.predictor.save(draft / MODEL)
        if draw and result.status == "ok":
            draw(result, draft)
        result.files = {name: (draft / name).stat().st_size for name in _file_names(draft)}
        (draft / RESULT).write_text(json.dumps(result.record(), indent=1, allow_nan=False))
        _copy_additions(folder, draft)
    result.folder = folder
    return folder


def load(folder: Path) -> RunResult:
    """A run without its model, which `Predictor.load(folder / MODEL)` reads."""
    if not (folder / RESULT).is_file():
        raise UserError(f"{folder} is not a run folder: it has no {RESULT}")
    try:
        record = json.loads((folder / RESULT).read_text())
        if record["format"] > FORMAT:
            raise UserError(f"{folder} was written by a newer mbtibench (format {record['format']}); upgrade")
        if record["format"] == 1:
            _migrate_format_1(record)
        known = {field.name for field in fields(RunResult)}
        result = RunResult(**{name: value for name, value in record.items() if name in known}, folder=folder)
        if result.status == "ok":
            result.predictions = _read_predictions(result, folder / PREDICTIONS)
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise UserError(f"the run in {folder} is damaged ({type(error).__name__}: {error}); run it again") from None
    return result


def is_whole(result: RunResult) -> bool:
    """Whether every file that the run wrote is still there, at its full size."""
    assert result.folder is not None
    try:
        return all((result.folder / name).stat().st_size == size for name, size in result.files.items())
    except OSError:
        return False


def run_folders(output_dir: Path) -> list[Path]:
    """The runs in a folder and in the folders copied into it. Hidden folders are drafts."""
    below = _runs_below(output_dir) if output_dir.is_dir() else []
    return [output_dir] if not below and (output_dir / RESULT).is_file() else below


def _runs_below(folder: Path) -> list[Path]:
    found = []
    for child in sorted(folder.glob("[!.]*/")):
        if (child / RESULT).is_file():
            found.append(child)
        elif child.name not in ("mlartifacts", "report"):
            found += _runs_below(child)
    return found


def load_all(output_dir: Path, on_damaged: Callable[[str], None] | None = None) -> list[RunResult]:
    """One run per identity, oldest first: of two copies, a success beats a failure, and the newer the older."""
    runs = []
    for folder in run_folders(output_dir):
        try:
            runs.append(load(folder))
        except UserError as error:
            if on_damaged is None:
                raise
            on_damaged(str(error))
    best = {run.identity: run for run in sorted(runs, key=lambda run: (run.status == "ok", run.started))}
    # A failure may have another identity than its retry, as when a file was missing or the code was mended.
    succeeded = {run.settings_digest: run.started for run in best.values() if run.status == "ok"}
    current = [r for r in best.values() if r.status == "ok" or succeeded.get(r.settings_digest, 0) <= r.started]
    return sorted(current, key=lambda run: run.started)


def _migrate_format_1(record: dict[str, Any]) -> None:
    """It told of single posts in a note alone, and its errors could quote a cell."""
    if record["status"] == "ok":
        are_posts = any(note.startswith("rows look like single posts") for note in record["notes"])
        record["data"] |= {"unit": "posts" if are_posts else "authors", "duplicates_apart": False}
    else:
        record["error"] = without_quotations(record["error"])


def _file_names(folder: Path) -> list[str]:
    return sorted(
        path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_symlink() or path.is_file()
    )


def _copy_additions(earlier: Path, draft: Path) -> None:
    """Whatever a user put into a run's folder outlasts running it again."""
    ours = set(_file_names(draft))
    with suppress(OSError, ValueError, LookupError, TypeError):
        ours |= set(json.loads((earlier / RESULT).read_text())["files"])
    for name in set(_file_names(earlier)) - ours:
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(earlier / name, draft / name, follow_symlinks=False)


def _write_predictions(result: RunResult, predictions: Predictions, path: Path) -> None:
    ids = np.flatnonzero(predictions.folds >= 0)
    columns: dict[str, list[Any]] = {"id": ids.tolist(), "fold": predictions.folds[ids].tolist()}
    for index, trait in enumerate(result.traits):
        poles = np.array([*trait.poles, ""])  # -1, not scored, picks the last
        columns[f"{trait.name}/true"] = poles[predictions.labels[ids, index]].tolist()
        columns[f"{trait.name}/predicted"] = poles[predictions.decisions[ids, index]].tolist()
        values = predictions.probabilities[ids, index].round(8).tolist()
        columns[f"{trait.name}/p_{trait.poles[1]}"] = [value if value == value else "" for value in values]
    columns["person"] = predictions.people[ids].tolist()
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])


def _read_predictions(result: RunResult, path: Path) -> Predictions:
    text = path.read_text(encoding="utf-8")
    columns = {name: cells for name, *cells in zip(*csv.reader(text.splitlines()), strict=True)}
    ids = np.array(columns["id"], dtype=np.int64)
    predictions = Predictions.empty(np.zeros((result.data["authors"], len(result.traits)), np.int8))
    predictions.folds[ids] = np.array(columns["fold"], dtype=np.int64)
    predictions.people[ids] = np.array(columns["person" if result.format > 1 else "id"], dtype=np.int64)
    for index, trait in enumerate(result.traits):
        label = {trait.poles[0]: 0, trait.poles[1]: 1, "": -1}
        predictions.labels[ids, index] = [label[cell] for cell in columns[f"{trait.name}/true"]]
        predictions.decisions[ids, index] = [label[cell] for cell in columns[f"{trait.name}/predicted"]]
        predictions.probabilities[ids, index] = [float(c or "nan") for c in columns[f"{trait.name}/p_{trait.poles[1]}"]]
        if (predictions.decisions[:, index] >= 0).sum() != np.sum(result.confusion[trait.name]):
            raise ValueError(f"{PREDICTIONS} has lost rows")
    if not text.endswith("\n"):
        raise ValueError(f"{PREDICTIONS} is cut short")
    return predictions
