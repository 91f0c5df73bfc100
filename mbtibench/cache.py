"""Reuses work by content, in memory and on disk, and remembers what that work first cost."""

import os
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import platformdirs

from mbtibench.core.arrays import load_arrays, save_arrays
from mbtibench.core.files import atomic_folder

T = TypeVar("T")
ENTRIES_PER_KIND = 4


@dataclass
class Bill:
    """The cached work that a block relied on: seconds by key, and the keys that it computed itself."""

    used: dict[str, float] = field(default_factory=dict)
    paid: dict[str, float] = field(default_factory=dict)

    @property
    def saved_seconds(self) -> float:
        return sum(seconds for key, seconds in self.used.items() if key not in self.paid)


_open_bills: list[Bill] = []
_memory: dict[str, dict[str, tuple[Any, dict[str, float]]]] = {}


@contextmanager
def billing() -> Iterator[Bill]:
    _open_bills.append(Bill())
    try:
        yield _open_bills[-1]
    finally:
        _open_bills.pop()


def remembered(kind: str, key: str, compute: Callable[[], T], entries: int = ENTRIES_PER_KIND) -> T:
    """Keep the most recently used values of each kind in memory."""
    shelf = _memory.setdefault(kind, {})
    value, costs = shelf.pop(key) if key in shelf else _compute(f"{kind}/{key}", compute)
    shelf[key] = value, costs
    while len(shelf) > entries:
        del shelf[next(iter(shelf))]
    for bill in _open_bills:
        bill.used |= costs
    return value


def stored(kind: str, key: str, compute: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Keep named arrays in the user's cache folder. A damaged entry is computed again."""
    name = f"disk/{kind}/{key}"
    try:
        arrays = load_arrays(private_folder(kind) / key)
        seconds = float(arrays.pop("_seconds"))
        arrays = {str(array): arrays[array] for array in arrays.pop("_names")}
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        arrays, costs = _compute(name, compute)
        seconds = costs[name]
        with suppress(OSError), atomic_folder(private_folder(kind) / key) as draft:  # a full cache costs time only
            save_arrays(draft, arrays | {"_seconds": seconds, "_names": list(arrays)})
    for bill in _open_bills:
        bill.used[name] = seconds
    return arrays


def cache_folder() -> Path:
    return Path(os.environ.get("MBTIBENCH_CACHE") or platformdirs.user_cache_dir("mbtibench"))


def private_folder(kind: str) -> Path:
    """Closed to other users, since entries can rebuild the text. The folder above it may be the user's own."""
    cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = cache_folder() / kind
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.stat().st_mode & 0o077:
        folder.chmod(0o700)
    return folder


def forget() -> None:
    """Drop everything held in memory."""
    _memory.clear()


def _compute(name: str, compute: Callable[[], T]) -> tuple[T, dict[str, float]]:
    started = time.perf_counter()
    with billing() as inner:
        value = compute()
    own_seconds = time.perf_counter() - started - sum(inner.paid.values())
    for bill in _open_bills:
        bill.paid[name] = own_seconds
    return value, inner.used | {name: own_seconds}
