"""Tells whether a data file has changed, without reading a large one twice."""

import time
from pathlib import Path

from mbtibench.core.cache import Cache
from mbtibench.core.files import SETTLE_SECONDS, digest, file_version, path_digest

LARGE_BYTES = 100_000_000


def stamp(file: Path) -> str:
    """Changes whenever the file does. A large one is known by its place, size and times, and is not read."""
    if file.stat().st_size < LARGE_BYTES:
        return path_digest(file)
    if file_version(file) is None:
        time.sleep(SETTLE_SECONDS)
    version = file_version(file)
    return digest(file.resolve(), version) if version else path_digest(file)


def sha256(file: Path) -> str:
    """Of the file's bytes. That of a large one is kept in the cache folder."""
    if file.stat().st_size < LARGE_BYTES:
        return path_digest(file)
    return str(Cache().on_disk("digests", stamp(file), lambda: {"sha256": path_digest(file)})["sha256"])
