"""Puts a report's files into an output folder. It replaces or removes only files that are as it wrote them."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from mbtibench.core.errors import UserError
from mbtibench.core.files import atomic_file, path_digest

PAGE, FOLDER = "report.html", "report"
MANIFEST = ".report-files.json"  # the digests of what we wrote


def our_files(output_dir: Path) -> list[Path]:
    """The report's files that nobody has changed since."""
    try:
        digests = set(json.loads((output_dir / MANIFEST).read_text()))
    except FileNotFoundError:
        return _named_by_the_page(output_dir)
    except (ValueError, TypeError):
        return []
    present = [*output_dir.glob("report*.html"), *(output_dir / FOLDER).glob("*")]
    return [file for file in present if file.is_file() and not file.is_symlink() and _entry(file) in digests]


def publish(draft: Path, output_dir: Path, warn: Callable[[str], None]) -> Path:
    """Move the page and the other files out of a draft folder, and return the page."""
    if (output_dir / FOLDER).is_file():
        raise UserError(f"{output_dir / FOLDER} is a file, where the report needs a folder; rename it")
    (output_dir / FOLDER).mkdir(exist_ok=True)
    with FileLock(output_dir / ".report.lock"):
        ours = set(our_files(output_dir))
        targets = {}
        for file in sorted(draft.iterdir()):
            usual = output_dir / PAGE if file.name == PAGE else output_dir / FOLDER / file.name
            targets[file] = _free_name(usual, ours)
            if targets[file] != usual:
                warn(f"{usual} is your own, or you changed it, so it stays; the new one is {targets[file].name}")
        # Listed first, so that an interruption leaves no file of ours unlisted.
        entries = [*map(_entry, ours), *(f"{target.name} {path_digest(file)}" for file, target in targets.items())]
        with atomic_file(output_dir / MANIFEST) as manifest:
            manifest.write_text(json.dumps(sorted(set(entries)), indent=1))
        for file, target in targets.items():
            file.replace(target)
        for stale in ours - set(targets.values()):
            stale.unlink()
    return targets[draft / PAGE]


def _entry(file: Path) -> str:
    return f"{file.name} {path_digest(file)}"


def _free_name(path: Path, ours: set[Path]) -> Path:
    while (path.exists() or path.is_symlink()) and path not in ours:
        path = path.with_stem(f"{path.stem}.new")
    return path


def _named_by_the_page(output_dir: Path) -> list[Path]:
    """A report of 0.2.0 has no manifest. Its page names its files, and was written after them."""
    page = output_dir / PAGE
    with suppress(OSError, ValueError):
        text = page.read_text(encoding="utf-8")
        if "<title>mbtibench report</title>" in text:
            written = page.stat().st_mtime + 2  # a copy of the folder may have taken the page first
            names = re.findall(r'<b>(Table|Figure) \d+\.</b>[^<]*<span class="file">([\w-]+)</span>', text)
            suffixes = {"Table": ("csv", "md", "tex"), "Figure": ("svg", "png")}
            files = [output_dir / FOLDER / f"{name}.{suffix}" for kind, name in names for suffix in suffixes[kind]]
            return [page, *(file for file in files if file.is_file() and file.stat().st_mtime <= written)]
    return []
