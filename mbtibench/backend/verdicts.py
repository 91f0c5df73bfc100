"""Runs a check of the GPU in a child process, and remembers its verdict for this machine and these versions."""

import json
import platform
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from mbtibench.backend.driver import driver_version, gpu_names
from mbtibench.core.cache import private_folder
from mbtibench.core.display import say
from mbtibench.core.files import atomic_file, code_digest, digest
from mbtibench.core.guard import GuardedProcess, python_environment

CHECKER = "mbtibench.tools.checks"  # a program, since it runs the code of the layers above this one
TIME_LIMIT = 300  # seconds. A first import from a network drive, and CuPy's compiling, can take minutes
_ALWAYS_INVOLVED = ("numpy", "scipy", "pyarrow", "cuda", "nvidia")
_ALSO_INVOLVED = {
    "cudf": ("cupy", "pandas", "rmm"),
    "cuml": ("cupy", "rmm", "scikit_learn", "treelite"),
    "torch": ("pytorch_lightning", "safetensors", "tokenizers", "transformers"),
}


@dataclass(frozen=True)
class Verdict:
    """A check is skipped for a reason that may pass, such as a full card, so that outcome is never stored."""

    outcome: Literal["passed", "failed", "skipped"]
    reason: str = ""
    seconds: float | None = None

    def write(self, file: Path) -> None:
        """As JSON, whole or not at all."""
        with atomic_file(file) as draft:
            draft.write_text(json.dumps(asdict(self)))

    @classmethod
    def read(cls, file: Path) -> "Verdict | None":
        """What `write` wrote, or None if it is missing or damaged."""
        try:
            return cls(**json.loads(file.read_text()))
        except (OSError, ValueError, TypeError):
            return None


def missing_library(libraries: Iterable[str]) -> str | None:
    """Names the first that is not installed. None is imported."""
    return next((f"{name} is not installed" for name in libraries if find_spec(name) is None), None)


def stored_or_new(library: str, check: str | None) -> Verdict:
    """The verdict of a stage's check. Without a check's name, the library alone is tried."""
    with suppress(OSError):  # a cache that cannot be written costs time only
        if stored := Verdict.read(_file(library, check)):
            return stored
    say(f"Checking {check or library} on the GPU, once for this machine and these versions")
    return renew(library, check)


def renew(library: str, check: str | None) -> Verdict:
    """Run a check, and store its verdict in place of any earlier one."""
    started = time.perf_counter()
    verdict = replace(_run_in_child(library, check), seconds=time.perf_counter() - started)
    if verdict.outcome != "skipped":
        with suppress(OSError):
            verdict.write(_file(library, check))
    return verdict


def involved_versions(libraries: Iterable[str]) -> dict[str, str]:
    """Of the distributions behind these libraries, and of those that they work with, such as CUDA's wheels."""
    families = {*_ALWAYS_INVOLVED, *(name for each in libraries for name in (each, *_ALSO_INVOLVED.get(each, ())))}
    prefixes = tuple(f"{family}_" for family in families)  # cupy is also cupy_cuda13x
    versions: dict[str, str] = {}
    # The folders' names tell enough. Reading each distribution's metadata would slow every process down.
    for folder in (found for entry in sys.path for found in Path(entry).glob("*-*.*-info")):
        name, version, *_ = folder.stem.lower().split("-")
        if name in families or name.startswith(prefixes):
            versions.setdefault(name.replace("_", "-"), version)
    return dict(sorted(versions.items()))


def _file(library: str, check: str | None) -> Path:
    machine = (gpu_names()[:1], driver_version())
    versions = (platform.python_version(), involved_versions([library]), code_digest())
    return private_folder("checks") / f"{digest(library, check, machine, versions)}.json"


def _run_in_child(library: str, check: str | None) -> Verdict:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        answer = Path(scratch) / "verdict.json"
        command = [sys.executable, "-P", "-m", CHECKER, library, check or "", str(answer)]
        environment = python_environment() | {"TMPDIR": scratch}  # so that a crash leaves no files behind
        silenced = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        with closing(GuardedProcess(command, environment, **silenced)) as child:
            try:
                status = child.process.wait(TIME_LIMIT)
            except subprocess.TimeoutExpired:
                return Verdict("failed", f"it did not end within {TIME_LIMIT} seconds")
        return Verdict.read(answer) or _without_an_answer(status)


def _without_an_answer(status: int) -> Verdict:
    if status >= 0:
        return Verdict("failed", f"its process exited with status {status}")
    if -status in (signal.SIGKILL, signal.SIGTERM):
        return Verdict("skipped", "its process was killed, perhaps for want of memory")
    return Verdict("failed", f"its process crashed: {signal.strsignal(-status)}")
