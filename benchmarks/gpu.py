"""Every GPU test and benchmark whose libraries are present. Needs neither Hydra nor MLflow."""

import argparse
import subprocess
import sys
from functools import partial
from importlib.util import find_spec

import mbtibench
from benchmarks.harness import ROOT, agree, measure, print_header, report
from mbtibench.backend.devices import gpu_names, gpu_problem
from mbtibench.experiment.provenance import hardware

LIBRARIES = {"xgboost": "xgboost", "logistic": "cupy", "linear": "cupy", "fusion": "cupy", "forest": "cuml"}


def models(sizes: list[int], names: list[str]) -> None:
    print_header()
    for authors in sizes:
        corpus = mbtibench.synthetic(authors=authors, posts=50, seed=authors)
        for name in (name for name in names if not gpu_problem(LIBRARIES[name])):
            job = partial(mbtibench.run, model=name, features={"embeddings": False} if name == "fusion" else {})
            job(mbtibench.synthetic(authors=200, posts=4), device="cuda")  # compiles CuPy's kernels
            on_gpu, on_cpu = measure(partial(job, corpus, device="cuda"), partial(job, corpus, device="cpu"), repeats=1)
            scores = [timing.value.metrics["mean/macro_f1"] for timing in (on_gpu, on_cpu)]
            stages = ", ".join(
                f"{s} {on_gpu.value.seconds[s]:.2f} against {on_cpu.value.seconds[s]:.2f} s"
                for s in ("vectorize", "fit")
            )
            check = agree(abs(scores[0] - scores[1]) < 0.03, f"macro-F1 {scores[0]:.3f} and {scores[1]:.3f}; {stages}")
            target = 10 * (authors >= 87_000 and name in ("xgboost", "fusion"))
            report(f"{name}, whole job; our CPU path", f"{authors:,} synthetic", on_gpu, on_cpu, target, check)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[3045, 8675, 87_000])
    parser.add_argument("--models", nargs="+", choices=list(LIBRARIES), default=list(LIBRARIES))
    parser.add_argument("--skip", nargs="+", choices=["tests", "models", "networks"], default=[])
    options = parser.parse_args()
    if not gpu_names():
        parser.error("no CUDA GPU was found")
    print(hardware(), flush=True)
    python, status = partial(subprocess.call, cwd=ROOT), 0
    if "tests" not in options.skip:
        files = [path for path in (ROOT / "tests").glob("test_*.py") if "mark.gpu" in path.read_text()]
        status |= python([sys.executable, "-m", "pytest", "-q", "--tb=short", "-m", "gpu", *files])
    if "models" not in options.skip:
        models(options.sizes, options.models)
    if "networks" not in options.skip and find_spec("torch"):
        status |= python([sys.executable, "-m", "benchmarks.neural", "--device", "cuda"])
    return status


if __name__ == "__main__":
    sys.exit(main())
