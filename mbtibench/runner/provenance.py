"""The code, libraries and machine behind a run."""

import platform
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib import metadata
from pathlib import Path

import psutil

from mbtibench.backend.devices import Placement, gpu_names
from mbtibench.core.files import class_digest, code_digest
from mbtibench.core.parallel import threads
from mbtibench.core.settings import is_ours
from mbtibench.records.identity import Identity
from mbtibench.records.record import Hardware, Record, StageDevice
from mbtibench.text.mask import MASK_VERSION

Placements = dict[str, set[Placement]]  # by stage. A search over several models may use several libraries in one
ALWAYS_USED = ("mbtibench", "numpy", "scipy", "pyarrow")
_WORD_LIBRARIES = ("PyStemmer", "bm25s")
_DISTRIBUTIONS = {
    "sklearn": ("scikit-learn",),
    "torch": ("torch", "pytorch-lightning", "transformers"),
    "xgboost": ("xgboost", "xgboost-cpu", "xgboost-cu13"),
    "cupy": ("cupy", "cupy-cuda12x", "cupy-cuda13x"),
    "cudf": ("cudf", "cudf-cu12", "cudf-cu13"),
    "cuml": ("cuml", "cuml-cu12", "cuml-cu13"),
}


def code(classes: Iterable[type] = ()) -> dict[str, str]:
    """The digest of our source, and of the file of each of these classes that is the user's."""
    users = {cls.__name__: class_digest(cls) for cls in classes if not is_ours(cls.__module__)}
    return users | {"mbtibench": code_digest()}


def placed(identity: Identity, placements: Placements, also_used: Iterable[str] = ()) -> Identity:
    """The identity with the libraries and devices of these placements."""
    described = {stage: _describe(own) for stage, own in placements.items()}
    on_gpu = {stage: f"{ran['device']} {ran['library']}" for stage, ran in described.items() if ran["device"] != "cpu"}
    libraries = versions([*_libraries(placements), *also_used, *_WORD_LIBRARIES])
    return replace(identity, libraries=libraries, devices=on_gpu)


def describe_machine(record: Record, ran: Placements, also_used: Iterable[str] = ()) -> None:
    """Fill in where a run's stages ran."""
    record.devices = {stage: _describe(placements) for stage, placements in ran.items()}
    record.hardware = hardware()
    record.versions = versions([*_libraries(ran), *also_used]) | {"mask": str(MASK_VERSION)}


def versions(libraries: Iterable[str]) -> dict[str, str]:
    """Of Python, and of the installed distributions behind these modules."""
    names = {name for library in (*ALWAYS_USED, *libraries) for name in _DISTRIBUTIONS.get(library, (library,))}
    installed = {name: version for name in sorted(names) if (version := _version(name))}
    return {"python": platform.python_version()} | installed


def hardware() -> Hardware:
    """This machine, as far as this process may use it."""
    processor = platform.machine()
    with suppress(OSError, StopIteration), Path("/proc/cpuinfo").open() as lines:
        processor = next(line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    memory_gb = round(psutil.virtual_memory().total / 1e9)
    return Hardware(cpu=processor, threads=threads(), memory_gb=memory_gb, gpus=list(gpu_names()))


def _libraries(placements: Placements) -> list[str]:
    return [placement.library for own in placements.values() for placement in own]


def _describe(placements: set[Placement]) -> StageDevice:
    def joined(attribute: str) -> str:
        return "+".join(sorted({getattr(placement, attribute) for placement in placements} - {""}))

    return StageDevice(device=joined("device"), library=joined("library"), reason=joined("reason"))


@cache
def _version(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None
