"""From whatever a check raises to its verdict."""

import os
import re
import traceback

from mbtibench.backend.devices import on_trial
from mbtibench.backend.driver import gpu_is_taken
from mbtibench.backend.verdicts import Verdict
from mbtibench.tools.checks.libraries import CheckFailed, try_library

NEEDED_GPU_BYTES = 2**29
_PASSING_CONDITION = re.compile(
    r"out.?of.?memory|MemoryError|MemoryAllocation|bad_alloc|ALLOC_FAILED|busy or unavailable|No space left", re.I
)
_FOLDERS = re.compile(r"(?<!\w)(?:~|[A-Za-z]:)?[/\\](?:[^\s/\\]+[/\\])*")


def judge(library: str, check: str | None) -> Verdict:
    """Try a library on the GPU in this process, and then each case of the named check."""
    if gpu_is_taken(NEEDED_GPU_BYTES):
        return Verdict("skipped", "the GPU is full or busy")
    step = f"starting {library}"
    try:
        try_library(library)
        if check:
            from mbtibench.tools.checks.catalogue import CHECKS  # takes seconds, which a broken library need not cost

            with on_trial(check):
                for case in CHECKS[check].cases:
                    step = case.title
                    case.run("cuda")
    except Exception as error:  # each library has its own errors
        traceback.print_exc()
        message = str(error) if isinstance(error, CheckFailed) else f"{type(error).__name__}: {error}"
        may_pass = _PASSING_CONDITION.search(message)
        return Verdict("skipped" if may_pass else "failed", f"{step}: {_fit_to_publish(message)}")
    return Verdict("passed")


def _fit_to_publish(message: str) -> str:
    """One short line, with files named but not their folders. No user's text gets into a check."""
    home = re.escape(os.path.expanduser("~"))  # noqa: PTH111 - raises nothing for a user without a home
    without_home = re.sub(rf"{home}(?!\w)", "~", message)  # first, since it may hold a space
    return " ".join(_FOLDERS.sub("", without_home).split())[:300]
