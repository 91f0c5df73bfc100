"""Where a job's code runs: in this process, or in a supervised worker."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Any, NamedTuple, Protocol, TypeVar

import psutil

from mbtibench.core.errors import JobError
from mbtibench.core.guard import GuardedProcess, python_environment
from mbtibench.core.progress import REQUESTS
from mbtibench.runner.workspace import Workspace
from mbtibench.spec.schema import Limits

T = TypeVar("T")
Work = Callable[[Workspace], T]  # for a worker, it must be something that pickle can send
NO_LIMITS = Limits()
WATCH_SECONDS = 0.05


class Executor(Protocol):
    """What a runner needs of the place where its jobs run."""

    workspace: Workspace  # this process's own

    def start(self, libraries: Iterable[str]) -> None:
        """Get ready for work that needs these libraries."""

    def call(self, work: Work[T], limits: Limits = NO_LIMITS) -> T:
        """Do the work, and return or raise what it does."""


class InProcess:
    """Runs work in the caller's process, so that a notebook's own classes work."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    def start(self, libraries: Iterable[str]) -> None:
        """Each job imports its own."""

    def call(self, work: Work[T], limits: Limits = NO_LIMITS) -> T:
        """Limits cannot be kept here; the Python API refuses them."""
        return work(self.workspace)


class Message(NamedTuple):
    """From the worker. `kind` is progress, started, unlimited, returned or raised."""

    kind: str
    content: Any


class Worker:
    """Runs work in a second process that keeps its cache. A crash or a passed limit costs one job and a new process."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._child: GuardedProcess | None = None
        self._awaits_replies = False
        self._messages: SimpleQueue[Message | None] = SimpleQueue()

    def start(self, libraries: Iterable[str]) -> None:
        """Return at once; the process imports the libraries while this one goes on."""
        if self._child and self._child.process.poll() is None:
            return
        self.close()
        command = [sys.executable, "-P", "-m", "mbtibench.runner.worker", *libraries]
        self._child = GuardedProcess(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=python_environment())
        self._messages = SimpleQueue()
        threading.Thread(target=_relay, args=(self._child.process.stdout, self._messages), daemon=True).start()

    def call(self, work: Work[T], limits: Limits = NO_LIMITS) -> T:
        """Raises the work's own UserError. Any other failure, a crash or a passed limit is a JobError."""
        self.start(())
        assert self._child is not None and self._child.process.stdin is not None
        process, requests = self._child.process, self._child.process.stdin
        try:
            with suppress(BrokenPipeError):  # it has died already, which waiting for it will show
                requests.write(pickle.dumps(work))
                requests.flush()
            answer = self._supervise(process, limits)
        except BaseException as error:
            try:
                if isinstance(error, KeyboardInterrupt) and self._awaits_replies:
                    process.send_signal(signal.SIGINT)
                    self._supervise(process, NO_LIMITS)
            finally:
                self.close()
            raise
        if answer.kind == "raised":
            raise answer.content
        return answer.content

    def close(self) -> None:
        """End the process, and any that it started."""
        if self._child:
            self._child.close()
            self._child, self._awaits_replies = None, False

    def _supervise(self, process: subprocess.Popen[bytes], limits: Limits) -> Message:
        started, left_behind = None, 0
        while True:
            try:
                message = self._messages.get(timeout=WATCH_SECONDS)
            except Empty:  # a process that it forked may hold the pipe open after its death
                message = Message("silence", None) if process.poll() is None else None
            if message is None:
                raise _death(process.wait())
            if message.kind in ("returned", "raised"):
                self._awaits_replies = False
                return message
            if message.kind == "progress":
                label, done, total = message.content
                self._awaits_replies = label == REQUESTS and done < total
                self.workspace.progress(label, done, total)
            if message.kind == "started":
                started, left_behind = time.monotonic(), message.content
            if message.kind == "unlimited":
                started = None
            if started is not None:
                megabytes = (_memory_with_children(process.pid) - left_behind) / 1e6 if limits.memory_gb else 0
                enforce(limits, time.monotonic() - started, megabytes)


def enforce(limits: Limits, seconds: float, megabytes: float) -> None:
    """Raise a JobError if a job has passed a limit."""
    if limits.seconds and seconds > limits.seconds:
        raise JobError(f"stopped at limits.seconds={limits.seconds:g}")
    if limits.memory_gb and megabytes > 1000 * limits.memory_gb:
        raise JobError(f"stopped at limits.memory_gb={limits.memory_gb:g}, holding {megabytes / 1000:.2f} GB")


def _relay(stream: IO[bytes], messages: "SimpleQueue[Message | None]") -> None:
    """Pass on the worker's messages, and None at its end."""
    with suppress(Exception), stream:  # a dying process may stop in the middle of one
        while True:
            messages.put(pickle.load(stream))
    messages.put(None)


def _memory_with_children(pid: int) -> int:
    total = 0
    with suppress(psutil.Error):
        worker = psutil.Process(pid)
        total = worker.memory_info().rss
        for child in worker.children(recursive=True):
            total += child.memory_full_info().uss  # without the pages that a fork shares with the worker
    return total


def _death(status: int) -> JobError:
    if status >= 0:
        reason = f"the process running the job exited with status {status}"
    elif os.name == "posix" and -status == signal.SIGKILL:
        reason = "the process running the job was killed, most likely by the system for want of memory"
    else:
        reason = f"the process running the job crashed: {signal.strsignal(-status)}"
    return JobError(reason)
