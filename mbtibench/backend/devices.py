"""Finds out which libraries can really use a GPU, and places each stage."""

import ctypes
import importlib
import importlib.util
import json
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal, TypeVar

from mbtibench.core.errors import UserError
from mbtibench.core.privacy import without_quotations

T = TypeVar("T")
Request = Literal["auto", "cpu", "cuda"]
NO_GPU_VERSION = "this stage has no GPU version"


@dataclass(frozen=True)
class Placement:
    """Where a stage runs, and why."""

    device: Literal["cpu", "cuda"]
    library: str  # a module's name
    reason: str = ""

    @property
    def on_gpu(self) -> bool:
        return self.device == "cuda"


HOST = Placement("cpu", "numpy")


@dataclass(frozen=True)
class Stage:
    """The libraries that can run a piece of work."""

    cpu: str
    gpu: str | None = None
    gpu_from_authors: int = 0  # below this size `auto` stays on the CPU, since starting the GPU takes longer

    def place(self, request: Request, authors: int) -> Placement:
        """The GPU if it is asked for or pays at this size, and works; otherwise the CPU, with the reason."""
        if request == "cpu":
            return Placement("cpu", self.cpu, "device=cpu")
        if self.gpu is None:
            return Placement("cpu", self.cpu, NO_GPU_VERSION)
        if not gpu_names():
            return Placement("cpu", self.cpu, "no CUDA GPU was found")
        if request == "auto" and authors < self.gpu_from_authors:
            return Placement("cpu", self.cpu, f"the GPU is used from {self.gpu_from_authors:,} authors")
        if problem := gpu_problem(self.gpu):
            return Placement("cpu", self.cpu, problem)
        return Placement("cuda", self.gpu, f"{self.gpu} works on {gpu_names()[0]}")


def attempt(
    work: Callable[[Placement], T], place: Callable[[Request], Placement], request: Request
) -> tuple[T, Placement]:
    """Do a stage's work where it is placed. Under `auto`, a failure on the GPU moves it to the CPU."""
    placement = place(request)
    if request == "auto" and placement.on_gpu:
        try:
            return work(placement), placement
        except Exception as error:  # out of memory, above all; a fault of the input will recur on the CPU
            placement = replace(place("cpu"), reason=f"{placement.library} failed on the GPU: {_first_line(error)}")
    return work(placement), placement


def _first_line(error: Exception) -> str:
    return without_quotations(str(error).strip() or repr(error)).splitlines()[0][:200]  # a run stores it


def require(request: Request) -> None:
    """Raise a UserError if a GPU is demanded and there is none."""
    if request == "cuda" and not gpu_names():
        raise UserError("device=cuda, but no CUDA GPU was found; use device=auto, or run `mbtibench doctor`")


@cache
def gpu_names() -> tuple[str, ...]:
    """Asks the driver itself: that takes no import, and RAPIDS imports even without a GPU."""
    for library in ("libcuda.so.1", "nvcuda.dll"):
        try:
            driver = ctypes.CDLL(library)
        except OSError:
            continue
        count = ctypes.c_int()
        if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)):
            break
        names = [ctypes.create_string_buffer(256) for _ in range(count.value)]
        for index, name in enumerate(names):
            driver.cuDeviceGetName(name, len(name), index)
        return tuple(name.value.decode() for name in names)
    return ()


def xgboost_device(booster: Any) -> str:
    """Asked for CUDA, XGBoost may train on the CPU with only a warning; its saved config tells."""
    return json.loads(booster.save_config())["learner"]["generic_param"]["device"].split(":")[0]


def _try_cupy(cupy: Any) -> bool:
    return int(cupy.arange(3).sum()) == 3


def _try_xgboost(xgboost: Any) -> bool:
    data = xgboost.DMatrix([[0.0], [1.0]], label=[0, 1])
    return xgboost_device(xgboost.train({"device": "cuda", "verbosity": 0}, data, 1)) == "cuda"


_TRIALS: dict[str, Callable[[Any], bool]] = {
    "cupy": _try_cupy,
    "cudf": lambda cudf: len(cudf.Series(["a b"]).str.split().explode()) == 2,
    "cuml": lambda cuml: _try_cupy(importlib.import_module("cupy")),
    "xgboost": _try_xgboost,
    "torch": lambda torch: int(torch.arange(3, device="cuda").sum()) == 3,
}


@cache
def gpu_problem(library: str) -> str | None:
    """Why a library cannot use the GPU, found by running something on it."""
    if importlib.util.find_spec(library) is None:
        return f"{library} is not installed"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            works = _TRIALS[library](importlib.import_module(library))
    except Exception as error:  # each library has its own errors for a driver that does not suit it
        return f"{library} cannot use the GPU: {_first_line(error)}"
    return None if works else f"{library} cannot use the GPU"
