"""What a study leaves beside its runs, under `studies/`."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from mbtibench.core.errors import UserError
from mbtibench.core.files import atomic_file

FORMAT = 1
FOLDER, FILE = "studies", "study.json"


@dataclass(frozen=True)
class StudyRecord:
    """Which runs make up a study, and what it measured besides them."""

    name: str
    key: str  # of the settings and the runs
    subject: str  # of the data and the seeds
    runs: list[str]  # identities
    measured: dict[str, Any]
    written: float = field(default_factory=time.time)
    format: int = FORMAT


def save(record: StudyRecord, output_dir: Path) -> None:
    """Write a record, in place of an earlier one with its key."""
    with atomic_file(_folder(output_dir, record.name, record.key) / FILE) as draft:
        draft.write_text(json.dumps(asdict(record), allow_nan=False))


def find(output_dir: Path, name: str, key: str) -> StudyRecord | None:
    """The record with this key, if it can be read."""
    with suppress(UserError):
        return _load(_folder(output_dir, name, key) / FILE)
    return None


def load_all(output_dir: Path, on_damaged: Callable[[str], None]) -> list[StudyRecord]:
    """The newest record of each study on each corpus and seed, also from folders that were copied in."""
    records = []
    for path in output_dir.glob(f"**/{FOLDER}/[!.]*/{FILE}"):
        try:
            records.append(_load(path))
        except UserError as error:
            on_damaged(str(error))
    return list({(r.name, r.subject): r for r in sorted(records, key=lambda record: record.written)}.values())


def _folder(output_dir: Path, name: str, key: str) -> Path:
    return output_dir / FOLDER / f"{name}-{key[:12]}"


def _load(path: Path) -> StudyRecord:
    try:
        values = json.loads(path.read_text())
        if values["format"] > FORMAT:
            raise UserError(f"the study {path.parent.name} was written by a newer mbtibench; upgrade")
        return StudyRecord(**values)
    except (OSError, ValueError, LookupError, TypeError):
        raise UserError(f"the record of the study {path.parent.name} is damaged; run the study again") from None
