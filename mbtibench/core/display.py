"""Keeps users' text from acting as anything but text."""

import re
import sys
from collections.abc import Sequence

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """With terminal escapes and other control characters spelled out."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(text))


def some_ids(ids: Sequence[object], shown: int = 20) -> str:
    """The first few, for a message."""
    return ", ".join(map(str, [*ids[:shown], "..."] if len(ids) > shown else ids))


def say(message: str) -> None:
    """Print to standard error, with control characters spelled out."""
    print(printable(message), file=sys.stderr, flush=True)


def warn(message: str) -> None:
    """`say`, as a warning."""
    say(f"Warning: {message}")


def spreadsheet_cell(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
