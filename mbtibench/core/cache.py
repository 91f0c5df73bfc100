"""Reuses work by content, in memory and on disk, and remembers what that work first cost."""

import os
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import platformdirs

from mbtibench.core.arrays import load_arrays, save_arrays
from mbtibench.core.files import atomic_folder

T = TypeVar("T")
Seconds = dict[str, float]  # by entry


@dataclass
class Usage:
    """The entries that a block of code relied on, and those of them that it computed itself."""

    used: Seconds = field(default_factory=dict)
    computed: Seconds = field(default_factory=dict)

    @property
    def saved_seconds(self) -> float:
        """What the cache hits had cost when they were computed."""
        return sum(seconds for entry, seconds in self.used.items() if entry not in self.computed)


class _Entry(NamedTuple):
    value: Any
    costs: Seconds  # its own, and those of the entries that it was made from


class Cache:
    """The entries in memory belong to this object. Those on disk are shared by all of a user's processes."""

    def __init__(self, most_kept: int | None = None) -> None:
        """`most_kept` caps the entries of each kind in memory, for work that will not come back to earlier ones."""
        self._most_kept = most_kept
        self._entries: dict[str, dict[str, _Entry]] = {}  # by kind, then by key, the least recently used first
        self._usages: list[Usage] = []

    def in_memory(self, kind: str, key: str, compute: Callable[[], T], keep: int = 4) -> T:
        """The value under a key, computed if it is not among the last `keep` of its kind."""
        entries = self._entries.setdefault(kind, {})
        entry = entries.pop(key, None)
        while len(entries) >= min(keep, self._most_kept or keep):  # first, so that old and new are never both held
            del entries[next(iter(entries))]
        entries[key] = entry = entry or self._compute(f"{kind}/{key}", compute)
        for usage in self._usages:
            usage.used |= entry.costs
        return entry.value

    def on_disk(self, kind: str, key: str, compute: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """Named arrays from the user's cache folder, computed if they are missing or damaged."""
        arrays = self.read(kind, key)
        if arrays is None:
            name = _name_on_disk(kind, key)
            arrays, costs = self._compute(name, compute)
            self.write(kind, key, arrays, costs[name])
        return arrays

    def read(self, kind: str, key: str) -> dict[str, Any] | None:
        """What `write` stored, or None if it is missing or damaged."""
        try:
            stored = load_arrays(private_folder(kind) / key)
            seconds = float(stored["_seconds"])
            arrays = {str(array): stored[array] for array in stored["_names"]}
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return None
        for usage in self._usages:
            usage.used[_name_on_disk(kind, key)] = seconds
        return arrays

    def write(self, kind: str, key: str, arrays: dict[str, Any], seconds: float) -> None:
        """Store named arrays on disk, with what they took to compute."""
        with suppress(OSError), atomic_folder(private_folder(kind) / key) as draft:  # a full disk costs time only
            save_arrays(draft, arrays | {"_seconds": seconds, "_names": list(arrays)})
        name = _name_on_disk(kind, key)
        for usage in self._usages:
            usage.used[name] = usage.computed[name] = seconds

    @contextmanager
    def usage(self) -> Iterator[Usage]:
        """Note which entries a block relies on."""
        self._usages.append(Usage())
        try:
            yield self._usages[-1]
        finally:
            self._usages.pop()

    def clear(self) -> None:
        """Drop everything held in memory."""
        self._entries.clear()

    def _compute(self, name: str, compute: Callable[[], Any]) -> _Entry:
        started = time.perf_counter()
        with self.usage() as inner:
            value = compute()
        own_seconds = time.perf_counter() - started - sum(inner.computed.values())
        for usage in self._usages:
            usage.computed[name] = own_seconds
        return _Entry(value, inner.used | {name: own_seconds})


def _name_on_disk(kind: str, key: str) -> str:
    return f"disk/{kind}/{key}"


def private_folder(kind: str) -> Path:
    """Closed to other users, since entries can rebuild the text. The folder above it may be the user's own."""
    root = Path(os.environ.get("MBTIBENCH_CACHE") or platformdirs.user_cache_dir("mbtibench"))
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = root / kind
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.stat().st_mode & 0o077:
        folder.chmod(0o700)
    return folder
