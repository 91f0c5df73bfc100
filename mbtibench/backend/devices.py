"""Places each stage on the CPU, or on a GPU where it has passed its check."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal, TypeVar

from mbtibench.backend import verdicts
from mbtibench.backend.driver import gpu_names
from mbtibench.core.errors import UserError
from mbtibench.core.privacy import without_quotations

T = TypeVar("T")
Request = Literal["auto", "cpu", "cuda"]
NO_GPU = "no CUDA GPU was found"
NO_GPU_VERSION = "this stage has no GPU version"
NO_GAIN = "starting the GPU would take longer than this stage"
_check_on_trial: str | None = None


class UnsuitedToGpu(Exception):
    """The GPU's library would get this input wrong. The stage then runs on the CPU, under device=cuda too."""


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
    gpu_from_authors: int | None = 0  # below it, starting the GPU takes longer, so `auto` does not. None: at any size
    check: str | None = None  # its name in tools/checks/catalogue.py. Without one, only the library is tried
    gpu_up_to_authors: int | None = None  # the library's own limit, so device=cuda keeps it too

    def place(self, request: Request, authors: int) -> Placement:
        """The GPU if it is asked for or pays at this size, and works; otherwise the CPU, with the reason."""
        if request == "cpu":
            return Placement("cpu", self.cpu, "device=cpu")
        if self.gpu is None:
            return Placement("cpu", self.cpu, NO_GPU_VERSION)
        if _check_on_trial:
            return Placement("cuda", self.gpu) if self.check == _check_on_trial else Placement("cpu", self.cpu)
        if not gpu_names():
            return Placement("cpu", self.cpu, NO_GPU)
        if request == "auto" and self.gpu_from_authors is None:
            return Placement("cpu", self.cpu, NO_GAIN)
        if request == "auto" and authors < (self.gpu_from_authors or 0):
            return Placement("cpu", self.cpu, f"the GPU is used from {self.gpu_from_authors:,} authors")
        if self.gpu_up_to_authors is not None and authors > self.gpu_up_to_authors:
            return Placement("cpu", self.cpu, f"{self.gpu} takes at most {self.gpu_up_to_authors:,} authors here")
        if problem := gpu_problem(self.gpu, self.check):
            return Placement("cpu", self.cpu, problem)
        return Placement("cuda", self.gpu, f"{self.gpu} works on {gpu_names()[0]}")


def attempt(
    work: Callable[[Placement], T], place: Callable[[Request], Placement], request: Request
) -> tuple[T, Placement]:
    """Do a stage's work where it is placed. Under `auto`, a failure on the GPU moves it to the CPU."""
    placement = place(request)
    if placement.on_gpu:
        try:
            return work(placement), placement
        except UnsuitedToGpu as error:
            placement = replace(place("cpu"), reason=str(error))
        except Exception as error:  # out of memory, above all; a fault of the input will recur on the CPU
            if request != "auto":
                raise
            placement = replace(place("cpu"), reason=f"{placement.library} failed on the GPU: {_first_line(error)}")
    return work(placement), placement


def _first_line(error: Exception) -> str:
    return without_quotations(str(error).strip() or repr(error)).splitlines()[0][:200]  # a run stores it


def require(request: Request) -> None:
    """Raise a UserError if a GPU is demanded and there is none."""
    if request == "cuda" and not gpu_names():
        raise UserError("device=cuda, but no CUDA GPU was found; use device=auto, or run `mbtibench doctor`")


def xgboost_device(booster: Any) -> str:
    """Asked for CUDA, XGBoost may train on the CPU with only a warning; its saved config tells."""
    return json.loads(booster.save_config())["learner"]["generic_param"]["device"].split(":")[0]


@cache
def gpu_problem(library: str, check: str | None = None) -> str | None:
    """Why a stage with this check, or else the library as such, cannot be trusted with the GPU."""
    if missing := verdicts.missing_library([library]):
        return missing
    verdict = verdicts.stored_or_new(library, check)
    if verdict.outcome == "failed":
        return f"{library} failed its check on the GPU: {verdict.reason}; `mbtibench doctor --check` tries again"
    if verdict.outcome == "skipped":
        return f"{library} could not be checked on the GPU: {verdict.reason}"
    return None


@contextmanager
def on_trial(check: str) -> Iterator[None]:
    """Within the block, stages with this check get the GPU unchecked. No others do, so none is blamed for another."""
    global _check_on_trial
    _check_on_trial = check
    try:
        yield
    finally:
        _check_on_trial = None
