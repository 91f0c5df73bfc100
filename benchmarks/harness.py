"""Times two sides in turn, and prints a row of the results table."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil

import mbtibench
from mbtibench import cache
from mbtibench.backend.meters import PeakMemory
from mbtibench.core.corpus import Corpus
from mbtibench.core.traits import TYPES, type_indices

ROOT = Path(__file__).parents[1]
SETTLE_SECONDS = 0.5  # for the last side's threads to stop spinning and freeing memory
REAL_FILES = {286: "softlabels_286.jsonl", 1586: "kaggle_1586.csv", 3045: "kaggle_3045.csv"}


@dataclass(frozen=True)
class Setup:
    data: Path
    scratch: Path
    quick: bool

    def corpus(self, authors: int) -> tuple[Corpus, str]:
        """Real posts where there are enough, otherwise synthetic ones; and which it is."""
        size = next((size for size in REAL_FILES if size >= authors), None)
        if size is None or not (self.data / REAL_FILES[size]).exists():
            return mbtibench.synthetic(authors=authors, posts=50, seed=authors), f"{authors:,} synthetic"
        return mbtibench.load(self.data / REAL_FILES[size]).subset(np.arange(authors)), f"{authors:,} real"

    def file(self, authors: int) -> tuple[Path, str]:
        corpus, label = self.corpus(authors)
        path = self.scratch / f"{authors}.csv"
        if not path.exists():
            types = [TYPES[index] for index in type_indices(corpus.labels)]
            pd.DataFrame({"type": types, "posts": texts_of(corpus)}).to_csv(path, index=False)
        return path, label


@dataclass
class Timing:
    seconds: list[float] = field(default_factory=list)
    megabytes: float = 0.0
    value: Any = None

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


@dataclass(frozen=True)
class Finished:
    output: str
    megabytes: float


def texts_of(corpus: Corpus) -> list[str]:
    posts, offsets = corpus.posts, corpus.post_offsets
    return ["|||".join(posts[offsets[i] : offsets[i + 1]].to_pylist()) for i in range(len(corpus))]


@contextmanager
def cold_cache() -> Iterator[None]:
    cache.forget()
    before = os.environ.get("MBTIBENCH_CACHE", "")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MBTIBENCH_CACHE"] = folder
        try:
            yield
        finally:
            os.environ["MBTIBENCH_CACHE"] = before


def process(*arguments: object, status: int = 0) -> Finished:
    """Run Python with these arguments. Memory is sampled, since the kernel's peak for a child includes its parent's."""
    with tempfile.TemporaryFile("w+") as output:
        child = psutil.Popen([sys.executable, *map(str, arguments)], cwd=ROOT, stdout=output, stderr=subprocess.STDOUT)
        peak = 0
        while child.poll() is None:
            peak = max(peak, child.memory_info().rss)
            time.sleep(0.005)
        output.seek(0)
        text = output.read()
    if child.returncode != status:
        raise RuntimeError(text)
    return Finished(text, peak / 1e6)


def measure(*sides: Callable[[], Any], repeats: int = 3) -> list[Timing]:
    """Each side in turn, from a cold cache. Memory is a process's peak, or what a call adds to this one."""
    timings = [Timing() for _ in sides]
    for _ in range(repeats):
        for side, timing in zip(sides, timings, strict=True):
            time.sleep(SETTLE_SECONDS)
            with cold_cache():
                before = psutil.Process().memory_info().rss
                with PeakMemory() as memory:
                    started = time.perf_counter()
                    timing.value = side()
                    timing.seconds.append(time.perf_counter() - started)
            used = timing.value.megabytes if isinstance(timing.value, Finished) else (memory.bytes - before) / 1e6
            timing.megabytes = max(timing.megabytes, used)
    return timings


def print_header() -> None:
    print("| work | authors | ours, s | peer, s | ratio (spread) | target | our MB | check |\n" + "|---" * 8 + "|")


def report(work: str, size: str, ours: Timing, peer: Timing | None = None, target: float = 0, check: str = "") -> None:
    """`target` is a ratio when there is a peer, and otherwise a limit in seconds."""
    cells = ["", "", f"under {target:g} s: {'met' if ours.median < target else 'MISSED'}" if target else ""]
    if peer is not None:
        ratios = [theirs / mine for theirs, mine in zip(peer.seconds, ours.seconds, strict=True)]
        ratio = statistics.median(ratios)
        spread = f" ({_short(min(ratios))} to {_short(max(ratios))})" if len(ratios) > 1 else ""
        verdict = f"{target:g}×: {'met' if ratio >= target else 'MISSED'}" if target else ""
        cells = [_short(peer.median), f"{_short(ratio)}×{spread}", verdict]
    print(
        "| " + " | ".join([work, size, _short(ours.median), *cells, f"{ours.megabytes:,.0f}", check]) + " |", flush=True
    )


def agree(holds: bool, what: str) -> str:
    return what if holds else f"FAILED: {what}"


def _short(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"
