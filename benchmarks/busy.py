"""Each model while other work keeps half of the cores busy, beside itself on an idle machine."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import mbtibench
from benchmarks import table
from benchmarks.harness import Setup, Timing, measure
from mbtibench.core.corpus import Corpus
from mbtibench.core.parallel import threads
from mbtibench.features.hub import has_neural

COLUMNS = ("model", "authors", "idle, s", "busy, s", "times as long (range)", "check")
CLASSICAL = ("tree", "forest", "xgboost", "linear", "logistic", "naive_bayes", "nbsvm", "svm", "fusion")
NETWORK_AUTHORS = {"cnn": 286, "bilstm": 286, "bert": 40}
BRIEF_TRAINING = {"epochs": 2, "patience": None}


@contextmanager
def half_the_cores_busy() -> Iterator[None]:
    with ExitStack() as spinners:
        for _ in range(max(1, threads() // 2)):
            spinner = spinners.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            spinners.callback(spinner.kill)
        yield


def compare(corpus: Corpus, size: str, model: dict[str, Any], task: str, turns: int) -> None:
    job = partial(mbtibench.run, corpus, model=model, task=task, device="cpu")

    def beside_other_work() -> mbtibench.Run:
        with half_the_cores_busy():
            return job()

    sides = measure(job, beside_other_work, turns=turns)
    # The jobs' own times, which leave out imports.
    idle, busy = (Timing([run.seconds["total"] for run in side.values]) for side in sides)
    check = table.agree(sides[0].value.headline == sides[1].value.headline, "same score")
    seconds = table.short(idle.median), table.short(busy.median)
    table.row(f"{model['name']}, {task}", size, *seconds, table.ratio(busy, idle), check)


def run(setup: Setup) -> None:
    table.header(COLUMNS)
    corpus, size = setup.corpus(286 if setup.quick else 3045)
    turns = 1 if setup.quick else 3
    for name, task in [*((name, "axes") for name in CLASSICAL), ("xgboost", "types")]:
        compare(corpus, size, {"name": name}, task, turns)
    if has_neural() and not setup.quick:
        for name, authors in NETWORK_AUTHORS.items():
            compare(*setup.corpus(authors), {"name": name, **BRIEF_TRAINING}, "axes", turns)
