"""MLflow as a view of the run folders. It is written after a run is safe on disk, and can be rebuilt."""

import importlib
import json
import logging
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote, urlencode

from filelock import FileLock

from mbtibench import report_folder, store
from mbtibench.core.errors import UserError
from mbtibench.core.files import digest, path_digest
from mbtibench.core.result import RunResult
from mbtibench.core.settings import flatten

EXPERIMENT = "mbtibench"
REPORTS = "mbtibench reports"
LEDGER = ".mlflow-logged"  # what each store has, so that a finished sweep need not import MLflow
MOST_COMPARED = 50
_DEFAULTS = {  # MLflow retries a dead server for minutes by default
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_DISABLE_AGENT_HINT": "1",
}


def local_uri(output_dir: Path) -> str:
    path = (output_dir.resolve() / "mlflow.db").as_posix()
    return "sqlite:///" + path.replace("%", "%25").replace("?", "%3F")


def tracking_uri(output_dir: Path) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or local_uri(output_dir)


def preload(output_dir: Path) -> None:
    """Do the slow part of the first `sync` ahead of it, without writing to the folder."""
    _set_environment()
    with suppress(Exception):  # `sync` will meet the same error, and report it
        importlib.import_module("mlflow")
        if _lacks_store(output_dir):
            _empty_store(output_dir.resolve())


def sync(output_dir: Path, *, warn: Callable[[str], None], only: Path | None = None, recheck: bool = False) -> int:
    """Log the run folders that MLflow lacks, and return how many. `recheck` asks MLflow instead of the ledger."""
    uri = tracking_uri(output_dir)
    # The lock also keeps processes from racing to create the store.
    with _reporting_errors(), FileLock(output_dir / ".mlflow.lock"):
        ledger = output_dir / LEDGER
        if _lacks_store(output_dir):
            ledger.unlink(missing_ok=True)
        known = set(ledger.read_text().split()) if ledger.exists() and not recheck else set()
        items = [folder / store.RESULT for folder in store.run_folders(only or output_dir)]
        if not only:
            items += [file for file in report_folder.our_files(output_dir) if file.suffix == ".html"]
        marks = {item: digest(uri, path_digest(item)) for item in items}
        if not (pending := [item for item in items if marks[item] not in known]):
            return 0
        view, logged = _View(uri, output_dir), 0
        for item in pending:
            try:
                logged += view.log_run(store.load(item.parent)) if item.name == store.RESULT else view.log_report(item)
            except UserError as error:
                warn(str(error))
                continue
            with ledger.open("a") as file:
                file.write(f"\n{marks[item]}")
        return logged


def comparison_link(output_dir: Path) -> str:
    """The path of MLflow's compare view for the finished runs."""
    with _reporting_errors():
        view = _View(tracking_uri(output_dir), output_dir)
        experiment_id = view.experiment(EXPERIMENT)
        runs = view.client.search_runs([experiment_id], "attributes.status = 'FINISHED'", max_results=MOST_COMPARED)
    ids = [run.info.run_id for run in runs]
    query = {"runs": json.dumps(ids), "experiments": json.dumps([experiment_id])}
    return f"/#/compare-runs?{urlencode(query, quote_via=quote)}"


def server_command(output_dir: Path, port: int) -> list[str]:
    _set_environment()
    os.environ.setdefault("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")  # spares half a dozen idle workers
    options = {
        "--backend-store-uri": tracking_uri(output_dir),
        "--artifacts-destination": str(output_dir.resolve() / "mlartifacts"),
        "--host": "127.0.0.1",
        "--port": str(port),
        "--workers": "1",
    }
    return [sys.executable, "-m", "mlflow", "server", *(word for pair in options.items() for word in pair)]


def _set_environment() -> None:
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)
    logging.getLogger("alembic").setLevel(logging.ERROR)


def _lacks_store(output_dir: Path) -> bool:
    return tracking_uri(output_dir) == local_uri(output_dir) and not (output_dir / "mlflow.db").exists()


@cache
def _empty_store(output_dir: Path) -> bytes:
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    with TemporaryDirectory() as folder:
        SqlAlchemyStore(local_uri(Path(folder)), (output_dir / "mlartifacts").as_uri()).engine.dispose()
        return (Path(folder) / "mlflow.db").read_bytes()


@contextmanager
def _reporting_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # from MLflow, SQLAlchemy, the HTTP client or the disk
        reason = (str(error) or repr(error)).splitlines()[0][:300]
        raise UserError(
            f"MLflow was not updated ({reason}). The run folders are safe; `mbtibench sync` catches up. "
            "If mlflow.db is damaged, delete it first."
        ) from None


class _View:
    def __init__(self, uri: str, output_dir: Path) -> None:
        _set_environment()
        from mlflow import MlflowClient

        self.output_dir, self.is_local = output_dir.resolve(), not uri.startswith(("http", "databricks"))
        if _lacks_store(output_dir):
            # Moved into place whole: a kill during MLflow's migrations would leave a store that never opens.
            (output_dir / ".mlflow-new.db").write_bytes(_empty_store(self.output_dir))
            (output_dir / ".mlflow-new.db").rename(output_dir / "mlflow.db")
        self.client = MlflowClient(uri)

    def log_run(self, run: RunResult) -> bool:
        from mlflow.entities import Metric, Param

        assert run.folder is not None
        tags = {"model": run.model_name, "task": run.task_name, "mask": run.config["text"]["mask"]}
        tags |= {f"device.{stage}": f"{ran['device']} {ran['library']}" for stage, ran in run.devices.items()}
        tags |= flatten({"data": {k: run.data.get(k) for k in ("name", "unit", "sha256", "split_sha256", "synthetic")}})
        tags |= flatten({"hardware": run.hardware, "version": run.versions})
        tags |= {"one_class": ", ".join(run.one_class), "error": run.error, "features": run.features_label}
        tags |= {"converged": run.converged if run.status == "ok" else None}
        tags["mlflow.note.content"] = "\n\n".join(f"    {line}" for line in [*run.notes, run.error] if line)
        name = f"{run.model_name} {run.task_name} seed {run.config['seed']}" + (
            " synthetic" if tags["data.synthetic"] else ""
        )
        run_id = self._start(EXPERIMENT, f"{name} {run.identity[:4]}", run.identity, run.started, tags)
        if run_id is None:
            return False
        values = run.metrics | flatten({"seconds": run.seconds}) | {"peak_memory_mb": run.peak_memory_mb}
        # MLflow's compare view plots the first metric against the first parameters, and capitals sort first.
        for alias, key in (("Accuracy", "mean/accuracy"), ("F1_macro", "mean/macro_f1")):
            values |= {alias: values.get(key), f"{alias}_baseline": values.get(f"baseline/{key}")}
        cost = {"Cost_seconds": round(run.seconds["cold_total"], 2)} if run.seconds else {}
        settings = cost | {"Model": run.model_name, "Task": run.task_name} | flatten(run.config)
        now = int(run.started * 1000)
        points = [Metric(_key(name), value, now, 0) for name, value in values.items() if value is not None]
        points += [
            Metric(_key(f"curve/{name}"), v, now, step) for name, curve in run.curves.items() for step, v in curve
        ]
        params = [Param(_key(name), str(value)[:6000]) for name, value in settings.items()]
        self.client.log_batch(run_id, metrics=points, params=params)
        # The model stays in the run folder, as does whatever a user put there. A failure's reason is in its tags.
        for file in (run.folder / name for name in (store.RESULT, store.PREDICTIONS, store.FIGURE)):
            if run.status == "ok" and file.is_file():
                self.client.log_artifact(run_id, str(file))
        ended = now + int(run.seconds.get("total", 0) * 1000)
        self.client.set_terminated(run_id, "FINISHED" if run.status == "ok" else "FAILED", ended)
        return True

    def log_report(self, page: Path) -> bool:
        run_id = self._start(
            REPORTS, f"report of {self.output_dir.name}", digest(self.output_dir), page.stat().st_mtime, {}
        )
        if run_id is None:
            return False
        for file in report_folder.our_files(self.output_dir):
            self.client.log_artifact(run_id, str(file))
        self.client.set_terminated(run_id)
        return True

    def _start(self, experiment: str, name: str, identity: str, started: float, tags: dict[str, Any]) -> str | None:
        """A new MLflow run in place of older or half-logged ones of this identity; None if one is as new."""
        experiment_id = self.experiment(experiment)
        start_time = int(started * 1000)
        same = self.client.search_runs([experiment_id], f"tags.identity = '{_key(identity)}'")
        if any(run.info.status == "FINISHED" and tags.get("error") for run in same):
            return None
        if any(run.info.status in ("FINISHED", "FAILED") and run.info.start_time >= start_time for run in same):
            return None
        for run in same:
            if run.info.status == "RUNNING":
                self.client.set_terminated(run.info.run_id, "KILLED")
            self.client.delete_run(run.info.run_id)
        texts = {_key(key): str(value)[:5000] for key, value in tags.items() if value not in (None, "")}
        return self.client.create_run(experiment_id, start_time, texts | {"identity": identity}, name).info.run_id

    def experiment(self, name: str) -> str:
        if found := self.client.get_experiment_by_name(name):
            return found.experiment_id
        location = (self.output_dir / "mlartifacts").as_uri() if self.is_local else None
        tags = {"mlflow.experimentKind": "custom_model_development"}  # opens on the runs, not on LLM traces
        return self.client.create_experiment(name, location, tags)


def _key(name: str) -> str:
    return re.sub(r"[^\w./ -]", "_", name)[:250]
