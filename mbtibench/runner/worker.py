"""The worker process: it does the work that arrives on its input, and answers on its output."""

import gc
import os
import pickle
import sys
import threading
import time

from mbtibench.core.errors import InputError, Unsupported, UserError, show_traceback_if_asked
from mbtibench.runner.executors import Message
from mbtibench.runner.runner import as_job_error
from mbtibench.runner.workspace import Workspace, import_ahead

PROGRESS_SECONDS = 0.1


class Channel:
    """The pipes to the parent. They leave their usual numbers, so that a model's `print` cannot disturb them."""

    def __init__(self) -> None:
        self.requests, self._answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._lock = threading.Lock()
        self._last_progress = 0.0

    def send(self, kind: str, content: object) -> None:
        data = pickle.dumps(Message(kind, content))
        with self._lock:
            self._answers.write(data)
            self._answers.flush()

    def progress(self, label: str, done: int, total: int) -> None:
        if done in (0, total) or time.monotonic() - self._last_progress > PROGRESS_SECONDS:
            self._last_progress = time.monotonic()
            self.send("progress", (label, done, total))


def serve(libraries: list[str]) -> None:
    """Work until the parent closes the pipe."""
    channel = Channel()
    workspace = Workspace(progress=channel.progress, on_job_start=lambda other: channel.send("started", other))
    workspace.lift_limits = lambda: channel.send("unlimited", None)
    gc.disable()  # the libraries make millions of lasting objects, which the collector would scan again and again
    import_ahead(libraries)
    gc.freeze()
    gc.set_threshold(50_000, 10, 2)
    gc.enable()
    while channel.requests.peek(1):
        try:
            answer = "returned", pickle.load(channel.requests)(workspace)
        except BaseException as error:  # a library's sys.exit too
            show_traceback_if_asked(error)
            answer = "raised", error if type(error) in (UserError, InputError, Unsupported) else as_job_error(error)
        sys.stdout.flush()
        channel.send(*answer)


if __name__ == "__main__":
    serve(sys.argv[1:])
