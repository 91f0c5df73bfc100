"""What the jobs of one process share."""

import importlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from mbtibench.backend.meters import PeakMemory, held_memory, release_unused_memory
from mbtibench.core.cache import Cache
from mbtibench.core.progress import Progress, silent

_SLOW_PARTS = {"sklearn": "sklearn.ensemble", "scipy": "scipy.optimize", "torch": "pytorch_lightning"}


@dataclass
class Workspace:
    """The cache, and where progress is reported."""

    cache: Cache = field(default_factory=Cache)
    progress: Progress = silent
    on_job_start: Callable[[int], None] = silent  # gets the bytes that are not the job's own
    lift_limits: Callable[[], None] = silent  # for the rest of a call, whose work is not the job's own
    first_bytes: int = field(default_factory=held_memory)

    @contextmanager
    def job_memory(self) -> Iterator[PeakMemory]:
        """Measure a job's memory, without the libraries and whatever earlier jobs left in this process."""
        release_unused_memory()  # or the job would reuse it, and seem to need less
        left_behind = max(0, held_memory() - self.first_bytes)
        self.on_job_start(left_behind)
        with PeakMemory(leaving_out=left_behind) as memory:
            yield memory


def import_ahead(libraries: Iterable[str]) -> None:
    """Import libraries before a job's clock starts, or a sweep's first job would pay for all."""
    for name in libraries:
        with suppress(Exception):  # a broken library fails the jobs that use it, and no others
            importlib.import_module(_SLOW_PARTS.get(name, name))
