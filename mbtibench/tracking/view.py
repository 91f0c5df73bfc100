"""Brings MLflow up to date with an output folder."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from mbtibench.core.display import warn
from mbtibench.core.errors import UserError
from mbtibench.core.files import digest, path_digest
from mbtibench.records import report_folder, store
from mbtibench.records.record import Record
from mbtibench.tracking import choices, server, sweep_log
from mbtibench.tracking.choices import Rank
from mbtibench.tracking.contents import Standing
from mbtibench.tracking.differences import varied_settings
from mbtibench.tracking.logger import Logger

LEDGER = ".mlflow-logged"
_MOST_RECENT = 50  # while a sweep is under way, a run is named apart from this many before it

Warn = Callable[[str], None]


class MlflowView:
    """Warns once if MLflow cannot be written, and then leaves it alone: the run folders are what counts.

    `sweep` names the command's sweep, if it is one. Without `rank`, what validation chose is left as it was tagged.
    """

    def __init__(self, output_dir: Path, rank: Rank | None = None, sweep: str | None = None) -> None:
        self.output_dir, self.rank, self.sweep = output_dir, rank, sweep
        self._works, self._is_loaded, self._warnings = True, False, set[str]()
        self._recent = deque[Record](maxlen=_MOST_RECENT)

    def load_ahead(self) -> None:
        """Do the slow part of the first `update` now, such as while a worker starts."""
        if not self._is_loaded:
            self._is_loaded = True
            server.load_ahead(self.output_dir)

    def note_in_sweep(self, records: Sequence[Record]) -> None:
        """Keep that these runs are the sweep's, whether or not MLflow can be reached."""
        if self.sweep and self.output_dir.is_dir():
            with self._warning_of_errors(), _locked(self.output_dir):
                sweep_log.note(self.output_dir, self.sweep, [record.identity for record in records])

    def update(self, only: Record | None = None) -> None:
        """Log one saved run, or all that MLflow lacks."""
        if not self._works or not self.output_dir.is_dir():
            return
        with self._warning_of_errors():
            if only:
                self._log_new(only)
            else:
                sync(self.output_dir, warn=self._warn_once, rank=self.rank)

    def _log_new(self, record: Record) -> None:
        assert record.folder is not None
        self._recent.append(record)
        standing = Standing(varied_settings(self._recent)[record], _sweep_tag(self.sweep))
        with _locked(self.output_dir):
            ledger = _Ledger(self.output_dir)
            Logger(self.output_dir).log_run(record, standing)
            ledger.add(ledger.mark_of(record.folder / store.RESULT))

    @contextmanager
    def _warning_of_errors(self) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            if self._works:
                warn(str(error))
            self._works = False

    def _warn_once(self, message: str) -> None:
        if message not in self._warnings:
            self._warnings.add(message)
            warn(message)


def sync(output_dir: Path, *, warn: Warn, rank: Rank | None = None, recheck: bool = False) -> int:
    """Log the runs and the report that MLflow lacks, and return how many. `recheck` asks MLflow, not the ledger."""
    with _locked(output_dir):
        ledger, folders = _Ledger(output_dir), store.run_folders(output_dir)
        pages = [file for file in report_folder.our_files(output_dir) if file.suffix == ".html"]
        marks = {folder: ledger.mark_of(folder / store.RESULT) for folder in folders}
        marks |= {page: ledger.mark_of(page) for page in pages}
        sweeps = sweep_log.read({folder.parent for folder in folders})
        # Last in the ledger, it says that nothing has changed since the names and tags were revised.
        closing_mark = digest(sorted(marks.values()), sweeps)
        logged = [] if recheck else ledger.marks()
        if not marks or logged[-1:] == [closing_mark]:
            return 0

        records = _readable(folders, warn)
        standings = _standings(list(records.values()), sweeps, rank)
        logger, known, added = Logger(output_dir), set(logged), 0
        for path in [path for path in [*records, *pages] if marks[path] not in known]:
            record = records.get(path)
            added += logger.log_run(record, standings[record]) if record else logger.log_report(path)
            ledger.add(marks[path])
        logger.revise(standings, revisable_tags=(choices.VERDICT, choices.WINNER) if rank else ())
        if rank and len(records) == len(folders):
            ledger.add(closing_mark)
        return added


class _Ledger:
    """What each store has been given, so that a finished sweep need not import MLflow."""

    def __init__(self, output_dir: Path) -> None:
        self.file, self.store_uri = output_dir / LEDGER, server.tracking_uri(output_dir)
        if server.lacks_store(output_dir):
            self.file.unlink(missing_ok=True)

    def mark_of(self, file: Path) -> str:
        return digest(self.store_uri, path_digest(file))

    def marks(self) -> list[str]:
        return self.file.read_text().split() if self.file.exists() else []

    def add(self, mark: str) -> None:
        with self.file.open("a") as lines:
            lines.write(f"\n{mark}")


@contextmanager
def _locked(output_dir: Path) -> Iterator[None]:
    """The lock also keeps processes from racing to create the store."""
    with server.reporting_errors(output_dir), FileLock(output_dir / ".mlflow.lock"):
        yield


def _readable(folders: Sequence[Path], warn: Warn) -> dict[Path, Record]:
    records = {}
    for folder in folders:
        try:
            records[folder] = store.load(folder)
        except UserError as error:
            warn(str(error))
    return records


def _standings(records: list[Record], sweeps: dict[str, str], rank: Rank | None) -> dict[Record, Standing]:
    verdicts = choices.choice_tags(records, rank) if rank else {}
    return {
        record: Standing(varied, _sweep_tag(sweeps.get(record.identity)) | verdicts.get(record.identity, {}))
        for record, varied in varied_settings(records).items()
    }


def _sweep_tag(sweep: str | None) -> dict[str, str]:
    return {"sweep": sweep} if sweep else {}
