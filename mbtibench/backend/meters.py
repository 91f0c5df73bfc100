"""Wall time and memory."""

import ctypes
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pyarrow as pa

from mbtibench.core.errors import UserError


class Stopwatch:
    """Seconds per stage. A stage inside another counts for the inner one alone."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def stage(self, name: str, on_gpu: bool = False) -> Iterator[None]:
        """Add a block's time to a stage."""
        if on_gpu:
            wait_for_gpu()  # work queued earlier belongs to the stage before
        started, counted = time.perf_counter(), sum(self.seconds.values())
        yield
        if on_gpu:
            wait_for_gpu()
        inner = sum(self.seconds.values()) - counted
        self.seconds[name] = self.seconds.get(name, 0.0) + time.perf_counter() - started - inner


def wait_for_gpu() -> None:
    # XGBoost returns only when its work is done; CuPy, which RAPIDS loads too, and torch queue theirs.
    if _cupy_holds_memory():
        sys.modules["cupy"].cuda.runtime.deviceSynchronize()
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        torch.cuda.synchronize()


def _cupy_holds_memory() -> bool:
    """If not, it has queued nothing. XGBoost imports CuPy without using it, and it may be broken."""
    try:
        return sys.modules["cupy"].get_default_memory_pool().total_bytes() > 0
    except Exception:
        return False


class PeakMemory:
    """The most memory held during a block, less `leaving_out` bytes. The system's own peak would never fall again."""

    def __init__(self, leaving_out: int = 0) -> None:
        self._leaving_out, self._most = leaving_out, 0
        self._done = threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)

    @property
    def bytes(self) -> int:
        return self._most - self._leaving_out

    def __enter__(self) -> "PeakMemory":
        self._most = held_memory()
        self._watcher.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._done.set()
        self._watcher.join()
        self._most = max(self._most, held_memory())

    def _watch(self) -> None:
        while not self._done.wait(0.02):
            self._most = max(self._most, held_memory())


def held_memory() -> int:
    """This process's resident bytes."""
    return psutil.Process().memory_info().rss


def release_unused_memory() -> None:
    """Hand back to the system what the allocators keep for later."""
    pa.default_memory_pool().release_unused()
    with suppress(OSError):  # only glibc has it
        ctypes.CDLL("libc.so.6").malloc_trim(0)


def free_memory() -> int:
    """The bytes that this process may still take."""
    free = psutil.virtual_memory().available
    limit = Path("/sys/fs/cgroup/memory.max")  # a container's share, which psutil does not see
    if limit.exists() and (text := limit.read_text().strip()).isdigit():
        free = min(free, int(text) - held_memory())
    return free


def free_gpu_memory() -> int:
    """The bytes that CuPy may still take. The driver counts what lies idle in CuPy's pool as used."""
    import cupy

    free, _total = cupy.cuda.Device().mem_info
    return free + cupy.get_default_memory_pool().free_bytes()


def require_memory(needed_bytes: float, work: str, remedy: str, on_gpu: bool = False) -> None:
    """Refuse work before it allocates."""
    if needed_bytes < 2**24:
        return
    free = free_gpu_memory() if on_gpu else free_memory()
    if needed_bytes > free:
        raise UserError(f"{work} needs about {needed_bytes / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB are free; {remedy}")
