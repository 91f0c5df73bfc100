"""What a run depends on, and where it ran."""

import platform
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import psutil

from mbtibench.backend.devices import gpu_names
from mbtibench.core.corpus import Corpus
from mbtibench.core.files import class_digest, code_digest, digest, path_digest
from mbtibench.core.parallel import threads
from mbtibench.data import sources
from mbtibench.data.files import existing_file
from mbtibench.experiment.config import Job
from mbtibench.pipeline.recipe import candidates
from mbtibench.text import tokenize

ALWAYS_USED = ("mbtibench", "numpy", "scipy", "pyarrow")
_DISTRIBUTIONS = {
    "sklearn": ("scikit-learn",),
    "torch": ("torch", "pytorch-lightning", "transformers"),
    "xgboost": ("xgboost", "xgboost-cpu", "xgboost-cu13"),
    "cupy": ("cupy", "cupy-cuda12x", "cupy-cuda13x"),
    "cudf": ("cudf", "cudf-cu12", "cudf-cu13"),
    "cuml": ("cuml", "cuml-cu12", "cuml-cu13"),
}


def identity(job: Job, corpus: Corpus | None = None) -> str:
    """Equal for two jobs only if one's result can stand for the other's. Files count by content, not by path."""
    config = {name: value for name, value in job.config().items() if name not in ("output_dir", "force", "experiment")}
    config["data"] = sources.data_digest(job.data) if corpus is None else corpus.content_sha256
    if job.protocol.split_file:
        config["protocol"]["split_file"] = path_digest(existing_file(job.protocol.split_file))
    # Only a GPU makes the choice of library depend on the size, so a finished CPU sweep never parses its data.
    authors = len(corpus or sources.load(job.data)) if job.device == "auto" and gpu_names() else 0
    placements, parts = [tokenize.STAGE.place(job.device, authors)], []
    for recipe in candidates(job.features, job.model):
        features, model = recipe.new_features(), recipe.new_model()
        placements += [features.place(job.device, authors), model.place(job.device, authors)]
        files = [class_digest(type(part)) for part in (features, model)]
        parts.append((recipe.features, recipe.model, features.sources(), model.sources(), files))
    libraries = [placement.library for placement in placements] + ["PyStemmer", "bm25s"]
    return digest(config, parts, [(p.device, p.library) for p in placements], versions(libraries), code_digest())


def versions(libraries: Iterable[str]) -> dict[str, str]:
    names = {name for library in (*ALWAYS_USED, *libraries) for name in _DISTRIBUTIONS.get(library, (library,))}
    return {"python": platform.python_version()} | {name: v for name in sorted(names) if (v := _version(name))}


def hardware() -> dict[str, Any]:
    processor = platform.machine()
    with suppress(OSError, StopIteration), Path("/proc/cpuinfo").open() as lines:
        processor = next(line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    memory = round(psutil.virtual_memory().total / 1e9)
    return {"cpu": processor, "threads": threads(), "memory_gb": memory, "gpus": list(gpu_names())}


@cache
def _version(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None
