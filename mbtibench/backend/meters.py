"""Wall time and memory."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from mbtibench.core.errors import UserError


class Stopwatch:
    """Seconds per stage. A stage inside another counts for the inner one alone."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def stage(self, name: str, on_gpu: bool = False) -> Iterator[None]:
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
    if cupy := sys.modules.get("cupy"):
        cupy.cuda.runtime.deviceSynchronize()
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        torch.cuda.synchronize()


class PeakMemory:
    """The most memory held during a block. The system's own peak would include earlier jobs of a sweep."""

    def __init__(self) -> None:
        self.bytes = 0
        self._done = threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> "PeakMemory":
        self._watcher.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._done.set()
        self._watcher.join()
        self.bytes = max(self.bytes, psutil.Process().memory_info().rss)

    def _watch(self) -> None:
        process = psutil.Process()
        self.bytes = process.memory_info().rss
        while not self._done.wait(0.02):
            self.bytes = max(self.bytes, process.memory_info().rss)


def free_memory() -> int:
    free = psutil.virtual_memory().available
    limit = Path("/sys/fs/cgroup/memory.max")  # a container's share, which psutil does not see
    if limit.exists() and (text := limit.read_text().strip()).isdigit():
        free = min(free, int(text) - psutil.Process().memory_info().rss)
    return free


def require_memory(needed_bytes: float, work: str, remedy: str, on_gpu: bool = False) -> None:
    """Refuse work before it allocates."""
    if needed_bytes < 2**24:
        return
    free = sys.modules["cupy"].cuda.Device().mem_info[1] if on_gpu and "cupy" in sys.modules else free_memory()
    if needed_bytes > free:
        raise UserError(f"{work} needs about {needed_bytes / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB are free; {remedy}")
