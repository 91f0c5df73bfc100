"""Inputs of each size, and the timing of several sides in turn."""

import csv
import gc
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from threading import Event, Thread
from typing import Any
from unittest import mock

import numpy as np
import psutil

import mbtibench
from mbtibench.api import WORKSPACE
from mbtibench.backend.meters import PeakMemory, release_unused_memory, wait_for_gpu
from mbtibench.core import files
from mbtibench.core.cache import private_folder
from mbtibench.core.corpus import Corpus
from mbtibench.core.traits import TYPES, type_indices

ROOT = Path(__file__).parents[1]
SIZES = (40, 3045, 8675, 87_000)
SETTLE_SECONDS = 0.2  # for the last side's threads to stop spinning
SCORED_TRAITS = ("extraversion", "openness", "agreeableness", "conscientiousness")
REAL_FILES = {286: "softlabels_286.jsonl", 3045: "kaggle_3045.csv"}


@dataclass(frozen=True)
class Setup:
    data: Path
    scratch: Path
    quick: bool
    seed: int

    def corpus(self, authors: int) -> tuple[Corpus, str]:
        """Real posts where there are enough, otherwise synthetic ones; and which it is."""
        size = next((size for size in REAL_FILES if size >= authors), None)
        if size is None or not (self.data / REAL_FILES[size]).exists():
            return _synthetic(authors, self.seed), f"{authors:,} synthetic"
        return mbtibench.load(self.data / REAL_FILES[size]).subset(np.arange(authors)), f"{authors:,}"

    def file(self, authors: int) -> tuple[Path, str]:
        corpus, label = self.corpus(authors)
        path = self.scratch / f"{authors}.csv"
        if not path.exists():
            write_columns(path, type=[TYPES[index] for index in type_indices(corpus.labels)], posts=texts_of(corpus))
        return path, label

    def scores_file(self, authors: int) -> tuple[Path, str]:
        """The same posts, with a synthetic score for each axis: its letter, plus noise."""
        corpus, label = self.corpus(authors)
        path = self.scratch / f"{authors}-scores.csv"
        if not path.exists():
            scores = 3 + corpus.labels + np.random.default_rng(self.seed).normal(0, 0.3, corpus.labels.shape)
            write_columns(path, **dict(zip(SCORED_TRAITS, scores.round(2).T, strict=True)), posts=texts_of(corpus))
        return path, label

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))


@dataclass
class Timing:
    seconds: list[float] = field(default_factory=list)
    megabytes: float | None = None
    values: list[Any] = field(default_factory=list)  # what each turn returned

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    @property
    def value(self) -> Any:
        return self.values[-1]

    def scaled(self, factor: float) -> "Timing":
        """From a part of the work to the whole."""
        return replace(self, seconds=[seconds * factor for seconds in self.seconds])


@dataclass(frozen=True)
class Finished:
    output: str
    megabytes: float


def _synthetic(authors: int, seed: int) -> Corpus:
    return replace(_generated(authors, seed))  # a copy, which has not yet hashed its text


@lru_cache(1)
def _generated(authors: int, seed: int) -> Corpus:
    return mbtibench.synthetic(authors=authors, posts=50, seed=seed)


def write_columns(path: Path, **columns: Iterable[object]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    time.sleep(files.SETTLE_SECONDS)  # or the first reader would wait to be sure that the file is finished
    return path


def texts_of(corpus: Corpus) -> list[str]:
    return ["|||".join(corpus.posts[start:end].to_pylist()) for start, end in pairwise(corpus.post_offsets)]


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    wait_for_gpu()
    started = time.perf_counter()
    value = work(*arguments)
    wait_for_gpu()
    return time.perf_counter() - started, value


def measure(*sides: Callable[[], Any], turns: int = 3, warm_up: bool = False) -> list[Timing]:
    """Each side in turn, from a cold cache. Memory is a process's peak, or the most that a call adds to this one."""
    timings = [Timing() for _ in sides]
    for turn in range(-warm_up, turns):
        for side, timing in zip(sides, timings, strict=True):
            with _cold_cache():
                if timing.megabytes is None:
                    _release_memory()
                time.sleep(SETTLE_SECONDS)
                before = psutil.Process().memory_info().rss
                with PeakMemory() as memory:
                    seconds, value = timed(side)
            used = value.megabytes if isinstance(value, Finished) else (memory.bytes - before) / 1e6
            timing.megabytes = max(timing.megabytes or 0, used)
            if turn >= 0:
                timing.seconds.append(seconds)
                timing.values.append(value)
    return timings


def python(*arguments: object, status: int = 0) -> Finished:
    """Run a process. Its memory, with its children's, is sampled: the kernel's own peak would include ours."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    pipes: Any = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    child = psutil.Popen([sys.executable, *map(str, arguments)], cwd=ROOT, env=environment, **pipes)
    samples, done = [0], Event()

    def watch() -> None:
        while not done.wait(0.04):
            with suppress(psutil.Error):
                samples.append(sum(each.memory_info().rss for each in [child, *child.children(recursive=True)]))

    Thread(target=watch, daemon=True).start()
    output = child.communicate()[0]
    done.set()
    if child.returncode != status:
        raise RuntimeError(output)
    return Finished(output, max(samples) / 1e6)


def through_python(**keywords: Any) -> Finished:
    """`mbtibench.run` in a new process, which prints the headline score."""
    return python("-m", "benchmarks.one_job", json.dumps(keywords, default=str))


def command(*arguments: object, status: int = 0) -> Finished:
    return python("-m", "mbtibench", *arguments, status=status)


def _release_memory() -> None:
    """Or a side would reuse what the allocators kept from the last one, and seem to need none."""
    gc.collect()
    release_unused_memory()


@contextmanager
def _cold_cache() -> Iterator[None]:
    """Empty but for the verdicts of the GPU's checks, which a machine pays for once."""
    WORKSPACE.cache.clear()
    verdicts = private_folder("checks")
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, MBTIBENCH_CACHE=folder):
        (Path(folder) / verdicts.name).symlink_to(verdicts)
        yield
