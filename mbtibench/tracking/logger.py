"""Writes records and reports as MLflow runs."""

import json
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from mbtibench.core.files import digest
from mbtibench.core.settings import flatten
from mbtibench.records import report_folder, store
from mbtibench.records.record import Record
from mbtibench.tracking import server

EXPERIMENT = "mbtibench"
REPORTS = "mbtibench reports"
MOST_COMPARED = 50
# MLflow's compare view plots the first metric against the first parameters, and capitals sort first.
_ALIASES = {"Accuracy": "mean/accuracy", "Accuracy_likeliest": "likeliest/mean/accuracy", "F1_macro": "mean/macro_f1"}


class Logger:
    """A client of one output folder's store."""

    def __init__(self, output_dir: Path) -> None:
        self.output_dir = output_dir.resolve()
        self.client = server.client_for(output_dir)

    def log_run(self, record: Record) -> bool:
        """Add a run, unless MLflow has one as new with its identity. Says whether it did."""
        from mlflow.entities import Metric, Param

        run_id = self._start(EXPERIMENT, _run_name(record), record.identity, record.started, _tags(record))
        if run_id is None:
            return False
        now = int(record.started * 1000)
        points = [Metric(_key(name), value, now, 0) for name, value in _metrics(record).items() if value is not None]
        for name, curve in record.curves.items():
            points += [Metric(_key(f"curve/{name}"), value, now, step) for step, value in curve]
        params = [Param(_key(name), str(value)[:6000]) for name, value in _parameters(record).items()]
        self.client.log_batch(run_id, metrics=points, params=params)
        for file in _artifacts(record):
            self.client.log_artifact(run_id, str(file))
        ended = now + int(record.seconds.get("total", 0) * 1000)
        self.client.set_terminated(run_id, "FINISHED" if record.status == "ok" else "FAILED", ended)
        return True

    def log_report(self, page: Path) -> bool:
        """Add the report's files in place of the last report's. Says whether it did."""
        name = f"report of {self.output_dir.name}"
        run_id = self._start(REPORTS, name, digest(self.output_dir), page.stat().st_mtime, {})
        if run_id is None:
            return False
        for file in report_folder.our_files(self.output_dir):
            self.client.log_artifact(run_id, str(file))
        self.client.set_terminated(run_id)
        return True

    def comparison_link(self) -> str:
        """The path of MLflow's compare view for the finished runs."""
        experiment_id = self._experiment(EXPERIMENT)
        runs = self.client.search_runs([experiment_id], "attributes.status = 'FINISHED'", max_results=MOST_COMPARED)
        query = {"runs": json.dumps([run.info.run_id for run in runs]), "experiments": json.dumps([experiment_id])}
        return f"/#/compare-runs?{urlencode(query, quote_via=quote)}"

    def _start(self, experiment: str, name: str, identity: str, started: float, tags: dict[str, Any]) -> str | None:
        """A new MLflow run in place of older or half-logged ones of this identity; None if one is as new."""
        experiment_id, start_time = self._experiment(experiment), int(started * 1000)
        same = self.client.search_runs([experiment_id], f"tags.identity = '{_key(identity)}'")
        if tags.get("error") and any(run.info.status == "FINISHED" for run in same):
            return None
        if any(run.info.status in ("FINISHED", "FAILED") and run.info.start_time >= start_time for run in same):
            return None
        for run in same:
            if run.info.status == "RUNNING":
                self.client.set_terminated(run.info.run_id, "KILLED")
            self.client.delete_run(run.info.run_id)
        texts = {_key(key): str(value)[:5000] for key, value in tags.items() if value not in (None, "")}
        return self.client.create_run(experiment_id, start_time, texts | {"identity": identity}, name).info.run_id

    def _experiment(self, name: str) -> str:
        if found := self.client.get_experiment_by_name(name):
            return found.experiment_id
        is_remote = server.tracking_uri(self.output_dir).startswith(("http", "databricks"))
        location = None if is_remote else (self.output_dir / server.ARTIFACTS).as_uri()
        tags = {"mlflow.experimentKind": "custom_model_development"}  # opens on the runs, not on LLM traces
        return self.client.create_experiment(name, location, tags)


def _run_name(record: Record) -> str:
    synthetic = " synthetic" if record.data.get("synthetic") else ""
    return f"{record.model_name} {record.task_name} seed {record.seed}{synthetic} {record.identity[:4]}"


def _tags(record: Record) -> dict[str, Any]:
    tags: dict[str, Any] = {"model": record.model_name, "task": record.task_name, "mask": record.mask}
    tags |= {f"device.{stage}": f"{ran['device']} {ran['library']}" for stage, ran in record.devices.items()}
    tags |= {f"data.{key}": record.data.get(key) for key in ("name", "unit", "sha256", "split_sha256", "synthetic")}
    tags |= flatten({"hardware": record.hardware, "version": record.versions})
    tags |= {"one_class": ", ".join(record.one_class), "error": record.error, "features": record.features_label}
    if record.status == "ok":
        tags["converged"] = record.converged
    tags["mlflow.note.content"] = "\n\n".join(f"    {line}" for line in [*record.notes, record.error] if line)
    return tags


def _metrics(record: Record) -> dict[str, float | None]:
    values = record.metrics | flatten({"seconds": record.seconds}) | {"peak_memory_mb": record.peak_memory_mb}
    for alias, name in _ALIASES.items():
        values |= {
            alias: values.get(name),
            f"{alias}_baseline": values.get(f"baseline/{name.removeprefix('likeliest/')}"),
        }
    return values


def _parameters(record: Record) -> dict[str, Any]:
    cost = {"Cost_seconds": round(record.seconds["cold_total"], 2)} if record.seconds else {}
    return cost | {"Model": record.model_name, "Task": record.task_name} | flatten(record.config)


def _artifacts(record: Record) -> list[Path]:
    """The model stays in the run folder, as does whatever a user put there. A failure's reason is in its tags."""
    if record.status != "ok" or record.folder is None:
        return []
    files = [record.folder / name for name in (store.RESULT, store.PREDICTIONS, store.FIGURE)]
    return [file for file in files if file.is_file()]


def _key(name: str) -> str:
    return re.sub(r"[^\w./ -]", "_", name)[:250]
