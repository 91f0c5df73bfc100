"""The GPU beside our own CPU path, for every model whose library works there. Needs no MLflow."""

from dataclasses import replace
from functools import partial

import mbtibench
from benchmarks import table
from benchmarks.harness import SIZES, Setup, Timing, measure, through_python
from mbtibench.pipeline.candidates import candidates_of

MODELS = ("xgboost", "fusion", "logistic", "linear", "forest")
STAGES = ("load", "tokenize", "vectorize", "fit", "predict", "score")


def place(name: str, request: str, authors: int) -> str:
    """The device on which a model would be fitted."""
    return candidates_of(model=name)[0].new_model().place(request, authors).device


def run(setup: Setup) -> None:
    names = [name for name in MODELS if place(name, "cuda", 0) == "cuda"]
    if not names:
        print("Skipped for want of a CUDA GPU that XGBoost, CuPy or cuML can use.")
        return
    table.header()
    sizes = (3045,) if setup.quick else SIZES[2:]
    profiles = [row for name in names for row in on_the_device(setup, name, sizes[-1])]
    print()
    table.header([f"seconds at {sizes[-1]:,} authors", *STAGES])
    for row in profiles:
        table.row(*row)
    print()
    table.header()
    for authors in sizes:
        for name in names:
            as_processes(setup, name, authors)


def on_the_device(setup: Setup, name: str, authors: int) -> list[list[str]]:
    """In this process, whose GPU has started. Returns each side's seconds by stage."""
    corpus, size = setup.corpus(authors)
    job, devices = partial(mbtibench.run, model=name), ("cuda", "cpu")
    job(mbtibench.synthetic(authors=200, posts=4), device="cuda")

    def job_on(device: str) -> mbtibench.Run:
        return job(replace(corpus), device=device)  # a copy, so that each side hashes the text

    sides = measure(*(partial(job_on, device) for device in devices), turns=1 if authors > 10_000 else 3)
    check = close(*(side.value.headline for side in sides))
    table.versus(f"{name}, whole job", size, sides[0], "our CPU path", sides[1], check)
    fitting = [Timing([result.seconds["fit"] for result in side.values]) for side in sides]
    table.versus(f"{name}, fitting alone", size, fitting[0], "our CPU path", fitting[1], check)
    return [
        [f"{name}, {device}", *(f"{side.value.seconds[stage]:.2f}" for stage in STAGES)]
        for device, side in zip(devices, sides, strict=True)
    ]


def as_processes(setup: Setup, name: str, authors: int) -> None:
    """Starting the GPU counts here, so these rows show from which size it pays."""
    path, size = setup.file(authors)
    # Where `auto` would stay on the CPU, it has nothing to show.
    request = "auto" if place(name, "auto", authors) == "cuda" else "cuda"
    job = partial(through_python, data={"path": path}, model=name)
    gpu, cpu = measure(partial(job, device=request), partial(job, device="cpu"), turns=1)
    check = close(*(float(side.value.output.split()[-1]) for side in (gpu, cpu)))
    table.versus(f"{name}, a process, `device={request}`", size, gpu, "`device=cpu`", cpu, check)


def close(first: float, second: float) -> str:
    return table.agree(abs(first - second) < 0.03, f"macro-F1 {100 * first:.1f}, {100 * second:.1f}")
