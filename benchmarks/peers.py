"""Fusion beside FLAML and fastText, each of which gets ten times its time: one holdout, with published masking."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from unittest import mock

import mbtibench
from benchmarks import table
from benchmarks.harness import ROOT, Setup, Timing, measure
from mbtibench.core.corpus import Corpus
from mbtibench.evaluation.metrics import HEADLINE
from mbtibench.evaluation.statistics import interval
from mbtibench.records.record import Record
from mbtibench.report.cells import score_cell
from mbtibench.report.measures import measure_of
from mbtibench.report.terminal import headline_cell
from mbtibench.spec.groups import CONFIG_DIR

FILES = ("kaggle_1586.csv", "kaggle_3045.csv")
PEERS = ("flaml", "fasttext")
TIMES_AS_LONG = 10
COLUMNS = ("data", "model", "macro-F1 [95%]", "fusion's lead [95%]", "mean AUC", "seconds", "times fusion's")


@contextmanager
def examples_at_hand() -> Iterator[None]:
    """As `PYTHONPATH=examples` and `--config-dir examples/conf` have it."""
    folder = ROOT / "examples"
    on_the_path = mock.patch.object(sys, "path", [*sys.path, str(folder)])
    with on_the_path, mock.patch.dict(os.environ, {CONFIG_DIR: str(folder / "conf")}):
        yield


def job(corpus: Corpus, model: Any) -> Record:
    return mbtibench.run(corpus, model=model, text={"mask": "published"}, device="cpu")


def seconds_of(timing: Timing) -> float:
    """The median of the jobs' own times, which leave out imports."""
    return Timing([record.seconds["total"] for record in timing.values]).median


def lead_cell(ours: Record, theirs: Record) -> str:
    """Both are scored on the same resamples of the test authors."""
    first, second = ours.task.resample([[ours.predictions], [theirs.predictions]], ours.traits)
    lead_interval = interval(first[HEADLINE] - second[HEADLINE])
    return score_cell(measure_of(ours.task, HEADLINE), ours.headline - theirs.headline, lead_interval)


def compare(corpus: Corpus, name: str, turns: int) -> None:
    [ours] = measure(partial(job, corpus, "fusion"), turns=turns, warm_up=True)
    timings = {"fusion": ours}
    stages = ours.value.seconds
    allowed = TIMES_AS_LONG * seconds_of(ours) - stages["load"] - stages["tokenize"] - stages["score"]
    for peer in PEERS:
        [timings[peer]] = measure(partial(job, corpus, {"name": peer, "seconds": allowed}), turns=1)
    for model, timing in timings.items():
        record, seconds = timing.value, seconds_of(timing)
        lead = "" if timing is ours else lead_cell(ours.value, record)
        cost = table.short(seconds), f"{seconds / seconds_of(ours):.1f}"
        table.row(name, model, headline_cell(record), lead, f"{record.metrics['mean/auc']:.3f}", *cost)


def run(setup: Setup) -> None:
    table.header(COLUMNS)
    with examples_at_hand():
        for file in FILES[:1] if setup.quick else FILES:
            if (setup.data / file).exists():
                compare(mbtibench.load(setup.data / file), file, turns=1 if setup.quick else 3)
            else:
                table.row(file, f"skipped: it is not in {setup.data}", *[""] * (len(COLUMNS) - 2))
