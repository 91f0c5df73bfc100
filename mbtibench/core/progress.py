"""How long work reports its progress."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]  # (label, done, total); it may be called from any thread
REQUESTS = "requests"  # the label of work that costs money, and is let finish on Ctrl-C


def silent(*_: object) -> None:
    """A callback that does nothing."""
