"""Where an output folder's MLflow store is, how it is created, and how it is served."""

import gc
import importlib
import logging
import os
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

from mbtibench.core.errors import UserError
from mbtibench.core.files import atomic_file

DATABASE, ARTIFACTS = "mlflow.db", "mlartifacts"
_DEFAULTS = {  # MLflow retries a dead server for minutes by default
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_DISABLE_AGENT_HINT": "1",
}


def tracking_uri(output_dir: Path) -> str:
    """The user's own server or store, or else the folder's."""
    return os.environ.get("MLFLOW_TRACKING_URI") or _local_uri(output_dir)


def is_remote(output_dir: Path) -> bool:
    """Whether a server holds the store, and decides where its artifacts go."""
    return tracking_uri(output_dir).startswith(("http", "databricks"))


def users_server(output_dir: Path) -> str | None:
    """The address of the server that MLFLOW_TRACKING_URI names, without any password in it."""
    parts = urlsplit(tracking_uri(output_dir))
    if parts.scheme not in ("http", "https"):
        return None
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"


def lacks_store(output_dir: Path) -> bool:
    """Whether the folder's own store is the one in use, and is yet to be created."""
    return _uses_own_store(output_dir) and not (output_dir / DATABASE).exists()


def client_for(output_dir: Path) -> Any:
    """An MlflowClient, after creating the store if need be."""
    if lacks_store(output_dir):
        # Moved into place whole: a kill during MLflow's migrations would leave a store that never opens.
        with atomic_file(output_dir / DATABASE) as draft:
            draft.write_bytes(_empty_store())
    return _mlflow().MlflowClient(tracking_uri(output_dir))


def load_ahead(output_dir: Path) -> None:
    """Do the slow part of `client_for` without writing to the folder."""
    gc.disable()  # it would scan MLflow's modules again and again
    try:
        with suppress(Exception):  # `client_for` will meet the same error, and report it
            _mlflow()
            if lacks_store(output_dir):
                _empty_store()
    finally:
        gc.enable()


def server_command(output_dir: Path, port: int) -> list[str]:
    """The command that serves the MLflow UI on this machine alone."""
    _set_environment()
    os.environ.setdefault("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")  # spares half a dozen idle workers
    options = {
        "--backend-store-uri": tracking_uri(output_dir),
        "--artifacts-destination": str(output_dir.resolve() / ARTIFACTS),
        "--host": "127.0.0.1",
        "--port": str(port),
        "--workers": "1",
    }
    return [sys.executable, "-m", "mlflow", "server", *(word for pair in options.items() for word in pair)]


@contextmanager
def reporting_errors(output_dir: Path) -> Iterator[None]:
    """Turn any error of MLflow, SQLAlchemy, the HTTP client or the disk into a UserError."""
    try:
        yield
    except Exception as error:
        reason, remedy = _explained(error, output_dir)
        raise UserError(
            f"MLflow was not updated ({reason}). The run folders are safe; `mbtibench sync` catches up. {remedy}"
        ) from None


def _explained(error: Exception, output_dir: Path) -> tuple[str, str]:
    """The reason in one line, and what to do about it."""
    if "MLFLOW_ALLOW_FILE_STORE" in str(error):  # MLflow's way of refusing a `file:` address, or a plain path
        return (
            "MLFLOW_TRACKING_URI names a folder, and MLflow now needs a database or a server",
            f"First unset MLFLOW_TRACKING_URI to use {output_dir / DATABASE}, or set it to sqlite:///PATH/{DATABASE}.",
        )
    reason = textwrap.shorten((str(error) or repr(error)).splitlines()[0], 300)  # between words, so no link is cut
    if _uses_own_store(output_dir):
        return reason, f"If {DATABASE} is damaged, delete it first."
    return reason, f"First check the address in MLFLOW_TRACKING_URI, or unset it to use {output_dir / DATABASE}."


def _uses_own_store(output_dir: Path) -> bool:
    return tracking_uri(output_dir) == _local_uri(output_dir)


def _local_uri(output_dir: Path) -> str:
    path = (output_dir.resolve() / DATABASE).as_posix()
    return "sqlite:///" + path.replace("%", "%25").replace("?", "%3F")


def _mlflow() -> Any:
    _set_environment()
    return importlib.import_module("mlflow")


def _set_environment() -> None:
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)
    logging.getLogger("alembic").setLevel(logging.ERROR)


@cache
def _empty_store() -> bytes:
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        _mlflow().MlflowClient(_local_uri(Path(folder))).search_experiments()
        return (Path(folder) / DATABASE).read_bytes()
