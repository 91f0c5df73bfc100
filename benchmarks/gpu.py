"""The GPU beside our own CPU path, for every model whose library works there. Needs neither Hydra nor MLflow."""

from functools import partial

import mbtibench
from benchmarks import table
from benchmarks.harness import SIZES, Setup, Timing, measure, python
from mbtibench.backend.devices import gpu_names, gpu_problem

LIBRARIES = {"xgboost": "xgboost", "logistic": "cupy", "linear": "cupy", "fusion": "cupy", "forest": "cuml"}


def run(setup: Setup) -> None:
    names = [name for name, library in LIBRARIES.items() if gpu_names() and not gpu_problem(library)]
    if not names:
        print("Skipped for want of a CUDA GPU that XGBoost, CuPy or cuML can use.")
        return
    table.header()
    for name in names:
        for authors in (3045,) if setup.quick else SIZES[2:]:
            on_the_device(setup, name, authors)
        for authors in SIZES[:1] if setup.quick else SIZES[:3]:
            under_auto(setup, name, authors)


def on_the_device(setup: Setup, name: str, authors: int) -> None:
    corpus, size = setup.corpus(authors)
    job = partial(mbtibench.run, model=name)
    job(mbtibench.synthetic(authors=200, posts=4), device="cuda")  # compiles CuPy's kernels
    sides = measure(
        *(partial(job, corpus, device=device) for device in ("cuda", "cpu")), turns=1 if authors > 10_000 else 3
    )
    check = _close(*(side.value.metrics["mean/macro_f1"] for side in sides))
    target = 10 if authors == SIZES[-1] and name in ("xgboost", "fusion") else None
    table.versus(f"{name}, whole job", size, sides[0], "our CPU path", sides[1], target, check)
    fitting = [Timing([result.seconds["fit"] for result in side.values]) for side in sides]
    table.versus(f"{name}, fitting alone", size, fitting[0], "our CPU path", fitting[1], None, check)


def under_auto(setup: Setup, name: str, authors: int) -> None:
    """As whole processes, so that starting the GPU counts."""
    path, size = setup.file(authors)
    auto, cpu = measure(
        *(partial(python, "-m", "benchmarks.one_job", path, name, device) for device in ("auto", "cpu")), turns=2
    )
    check = _close(*(float(side.value.output.split()[-1]) for side in (auto, cpu)))
    table.versus(f"{name}, `device=auto`", size, auto, "`device=cpu`", cpu, 1, check)


def _close(first: float, second: float) -> str:
    return table.agree(abs(first - second) < 0.03, f"macro-F1 {100 * first:.1f}, {100 * second:.1f}")
