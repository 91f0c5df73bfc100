"""Child processes that cannot outlive this one, even if it is killed.

A tiny guard process reads a pipe from this one. When that closes, it kills every process whose environment has its
mark, which the child passes on to all of its own children.
"""

import os
import subprocess
import sys
import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import psutil


class GuardedProcess:
    """The child has a session of its own, so Ctrl-C reaches this process alone. `options` are Popen's."""

    def __init__(self, command: Sequence[str], env: dict[str, str] | None = None, **options: Any) -> None:
        mark = f"MBTIBENCH_GUARD_{uuid.uuid4().hex.upper()}"
        self._guard = subprocess.Popen(
            [sys.executable, "-P", __file__, mark],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=python_environment(),
            start_new_session=True,
        )
        marked = {**(env or os.environ), mark: "1"}
        self.process: subprocess.Popen[bytes] = subprocess.Popen(command, env=marked, start_new_session=True, **options)

    def wait(self) -> int:
        """The child's exit status. A wait without a timeout would not heed Ctrl-C once polars has been imported."""
        while True:
            with suppress(subprocess.TimeoutExpired):
                return self.process.wait(timeout=1)

    def close(self) -> None:
        """Kill the child and whatever it started, and wait for that."""
        self.process.kill()
        self.process.wait()
        if self.process.stdin:
            with suppress(OSError):
                self.process.stdin.close()
        self._guard.communicate()


def python_environment() -> dict[str, str]:
    """An environment in which another Python process imports what this one would."""
    return {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}


def _kill_marked(mark: str) -> int:
    killed = 0
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if mark in process.environ():
                process.kill()
                killed += 1
    return killed


if __name__ == "__main__":
    sys.stdin.read()
    for _ in range(100):  # one may have started another meanwhile
        if not _kill_marked(sys.argv[1]):
            break
