"""Digests, and writes that appear whole or not at all."""

import hashlib
import inspect
import json
import os
import shutil
import socket
import sysconfig
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import psutil

SETTLE_SECONDS = 2
PACKAGE = Path(__file__).resolve().parents[1]
CONF = PACKAGE / "conf" if (PACKAGE / "conf").is_dir() else PACKAGE.parent / "conf"  # a wheel, or a checkout


def digest(*parts: Any) -> str:
    """The SHA-256 of any values that JSON or `repr` can spell."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=repr).encode()).hexdigest()


def path_digest(path: Path, pattern: str = "*") -> str:
    """A file's SHA-256, or one digest of the matching files in a folder."""
    if path.is_dir():
        files = sorted(file for file in path.rglob(pattern) if file.is_file())
        return digest([(file.relative_to(path).as_posix(), path_digest(file)) for file in files])
    return _file_digest(path.absolute(), file_version(path) or object())


def file_version(path: Path) -> tuple[int, ...] | None:
    """Changes whenever a file is written. None for a new file, which could change within one tick of its clock."""
    status = path.stat()
    is_settled = time.time() - status.st_ctime > SETTLE_SECONDS
    return (status.st_ino, status.st_size, status.st_ctime_ns, status.st_mtime_ns) if is_settled else None


@lru_cache(256)
def _file_digest(path: Path, version: object) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def class_digest(cls: type) -> str:
    """Of the file that defines a class, and of the user's other files that it builds on.

    A class from a notebook has no file, so it equals no other.
    """
    try:
        files = {Path(inspect.getfile(cls))} | _users_files([inspect.getmodule(base) for base in cls.__mro__])
        return digest(sorted(map(path_digest, files)))
    except (TypeError, OSError):
        return uuid.uuid4().hex


def _is_installed(file: Path) -> bool:
    is_library = not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    return is_library or file.is_relative_to(PACKAGE) or file.is_relative_to(sysconfig.get_path("stdlib"))


def _users_files(modules: list[ModuleType | None]) -> set[Path]:
    """The files of these modules and of all that they import from, as far as those are not installed libraries."""
    files: set[Path] = set()
    while modules:
        module = modules.pop()
        name = getattr(module, "__file__", None)
        if name is None or Path(name) in files or _is_installed(Path(name)):
            continue
        files.add(Path(name))
        imported = [value for value in vars(module).values() if isinstance(value, ModuleType | FunctionType | type)]
        modules += map(inspect.getmodule, imported)
    return files


@cache
def code_digest(*subpackages: str) -> str:
    """Changes with the source of these subpackages, or of the whole package if none is named."""
    return digest([path_digest(PACKAGE / name, "*.py") for name in subpackages or [""]])


@contextmanager
def draft_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder for work in progress, on the same file system as its destination."""
    parent.mkdir(parents=True, exist_ok=True)
    remove_abandoned(parent)
    draft = _draft_name(parent)
    draft.mkdir()
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def atomic_file(target: Path) -> Iterator[Path]:
    """Yield a path to write, which replaces `target` if the block succeeds."""
    with draft_folder(target.parent) as draft:
        yield draft / target.name
        (draft / target.name).replace(target)


@contextmanager
def atomic_folder(target: Path) -> Iterator[Path]:
    """Yield a hidden folder that replaces `target` if the block succeeds."""
    replaced = _draft_name(target.parent)
    try:
        with draft_folder(target.parent) as draft:
            yield draft
            with suppress(FileNotFoundError):
                target.rename(replaced)
            try:
                draft.rename(target)
            except OSError:
                if not target.exists():  # otherwise another process has just written the same thing
                    raise
    finally:
        if replaced.exists() and not target.exists():
            replaced.rename(target)
        shutil.rmtree(replaced, ignore_errors=True)


def remove_abandoned(parent: Path) -> None:
    """Delete the drafts of this machine's dead processes."""
    for draft in parent.glob(f".draft-{socket.gethostname()}-*-*"):
        process = draft.name.split("-")[-2]
        if draft.name.rsplit("-", 2)[0] == f".draft-{socket.gethostname()}" and not psutil.pid_exists(int(process)):
            shutil.rmtree(draft, ignore_errors=True)


def _draft_name(parent: Path) -> Path:
    return parent / f".draft-{socket.gethostname()}-{os.getpid()}-{uuid.uuid4().hex[:8]}"
