"""The errors that users see."""

import os
import traceback


class UserError(Exception):
    """A problem that the user can fix. The command line prints its message, with no traceback."""


class Unsupported(UserError):
    """A model has no form for a task. In a sweep, that fails its own job alone."""


class InputError(UserError):
    """The data or its split is at fault, so every model would fail alike."""


class JobError(Exception):
    """Why a job failed, in a form that can pass from one process to another."""

    def __init__(self, storable: str, in_full: str | None = None) -> None:
        super().__init__(storable, in_full)
        self.storable = storable  # without any of the user's text
        self.in_full = in_full or storable

    def __str__(self) -> str:
        return self.in_full


def show_traceback_if_asked(error: BaseException) -> None:
    """With MBTIBENCH_DEBUG set, print where an error came from."""
    if os.environ.get("MBTIBENCH_DEBUG") and not isinstance(error, JobError):
        traceback.print_exception(error)
