"""Keeps MLflow up to date during a command, from a second process.

MLflow takes over a second to load and to create a store. That process does both while this one loads its libraries.
Afterwards the two take turns, so logging never competes with a job that is being timed.
"""

import gc
import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from mbtibench import tracking
from mbtibench.core.display import warn
from mbtibench.core.errors import UserError

Outcome = tuple[list[str], bool]  # warnings, and whether MLflow could be written


class MlflowView:
    """Warns once if MLflow cannot be written, and then leaves it alone: the run folders are what counts."""

    def __init__(self, output_dir: Path) -> None:
        self.output_dir, self.works = output_dir, True
        self._said: set[str] = set()
        self._process: subprocess.Popen[str] | None = None

    def start(self, meanwhile: Callable[[], None]) -> None:
        """Return when the second process is ready. Without this call, `update` works in this process."""
        if self._process:
            return
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, self.output_dir.absolute()],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            start_new_session=True,  # Ctrl-C is for this process, which then calls `close`
        )
        meanwhile()
        assert self._process.stdout is not None
        self._process.stdout.readline()

    def update(self, only: Path | None = None) -> None:
        """Log one run's folder, or all that MLflow lacks."""
        if self.works and self.output_dir.is_dir():
            warnings, self.works = self._ask(only) or _sync(self.output_dir, only)
            for message in warnings:
                if message not in self._said:
                    self._said.add(message)
                    warn(message)

    def close(self) -> None:
        if self._process:
            with suppress(OSError), self._process:
                self._process.terminate()

    def _ask(self, only: Path | None) -> Outcome | None:
        """None if there is no second process, or it has died."""
        with suppress(OSError, ValueError):
            if self._process and self._process.stdin and self._process.stdout:
                print(json.dumps(only and str(only.absolute())), file=self._process.stdin, flush=True)
                return json.loads(self._process.stdout.readline())
        return None


def _sync(output_dir: Path, only: Path | None) -> Outcome:
    warnings: list[str] = []
    try:
        tracking.sync(output_dir, only=only, warn=warnings.append)
    except UserError as error:
        return [*warnings, str(error)], False
    return warnings, True


def _serve(output_dir: Path) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a store in the making is cleared away
    answers, sys.stdout = sys.stdout, sys.stderr
    try:
        gc.disable()  # it would scan MLflow's modules again and again
        tracking.preload(output_dir)
        gc.freeze()
        gc.enable()
        print("ready", file=answers, flush=True)
        for only in map(json.loads, sys.stdin):
            print(json.dumps(_sync(output_dir, only and Path(only))), file=answers, flush=True)
    finally:
        os._exit(0)  # unloading MLflow would keep the command waiting


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
