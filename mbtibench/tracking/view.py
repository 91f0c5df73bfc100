"""Brings MLflow up to date with an output folder."""

from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from mbtibench.core.display import warn
from mbtibench.core.errors import UserError
from mbtibench.core.files import digest, path_digest
from mbtibench.records import report_folder, store
from mbtibench.records.record import Record
from mbtibench.tracking import server
from mbtibench.tracking.logger import Logger

LEDGER = ".mlflow-logged"  # what each store has, so that a finished sweep need not import MLflow


class MlflowView:
    """Warns once if MLflow cannot be written, and then leaves it alone: the run folders are what counts."""

    def __init__(self, output_dir: Path) -> None:
        self.output_dir = output_dir
        self._works, self._is_loaded, self._warnings = True, False, set[str]()

    def load_ahead(self) -> None:
        """Do the slow part of the first `update` now, such as while a worker starts."""
        if not self._is_loaded:
            self._is_loaded = True
            server.load_ahead(self.output_dir)

    def update(self, only: Record | None = None) -> None:
        """Log one saved run, or all that MLflow lacks."""
        if not self._works or not self.output_dir.is_dir():
            return
        try:
            sync(self.output_dir, only=only, warn=self._warn_once)
        except UserError as error:
            self._works = False
            warn(str(error))

    def _warn_once(self, message: str) -> None:
        if message not in self._warnings:
            self._warnings.add(message)
            warn(message)


def sync(output_dir: Path, *, warn: Callable[[str], None], only: Record | None = None, recheck: bool = False) -> int:
    """Log the runs and the report that MLflow lacks, and return how many. `recheck` asks MLflow, not the ledger."""
    # The lock also keeps processes from racing to create the store.
    with server.reporting_errors(), FileLock(output_dir / ".mlflow.lock"):
        ledger = output_dir / LEDGER
        if server.lacks_store(output_dir):
            ledger.unlink(missing_ok=True)
        known = set(ledger.read_text().split()) if ledger.exists() and not recheck else set()
        files = [only.folder / store.RESULT] if only and only.folder else _results_and_pages(output_dir)
        marks = {file: digest(server.tracking_uri(output_dir), path_digest(file)) for file in files}
        pending = [file for file in files if marks[file] not in known]
        if not pending:
            return 0
        logger, added = Logger(output_dir), 0
        for file in pending:
            try:
                if file.name == store.RESULT:
                    added += logger.log_run(only or store.load(file.parent))
                else:
                    added += logger.log_report(file)
            except UserError as error:
                warn(str(error))
                continue
            with ledger.open("a") as lines:
                lines.write(f"\n{marks[file]}")
        return added


def _results_and_pages(output_dir: Path) -> list[Path]:
    results = [folder / store.RESULT for folder in store.run_folders(output_dir)]
    return results + [file for file in report_folder.our_files(output_dir) if file.suffix == ".html"]
