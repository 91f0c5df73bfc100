"""Tells by their names which columns hold personality traits."""

import re
from collections.abc import Iterable

_CLEAR = re.compile(
    r"(?:intro|extra|extro)ver[st]|neurotic|agreeable|conscientious|openness|emotional ?(?:stab|ity)|honesty|narcissis"
    r"|machiavell|psychopath|\b[cs] ?(?:ext|neu|agr|con|opn)\b"
)
# These may mean something else, unless several stand together.
_SHORT = re.compile(
    r"\b(?:ext|extra|neu|neuro|agr|agree|con|cons|opn|ope|open|stable|stability|ie|ei|ns|sn|tf|ft|jp|pj"
    r"|intuiti(?:on|ve)|sensing|thinking|feeling|judging|perceiving)\b"
)
_INITIAL = re.compile(r"^[ocean]$")
_DEMOGRAPHIC = re.compile(r"\b(?:gender|sex|male|female|ismale|isfemale|man|woman)\b")


def trait_columns(names: Iterable[str]) -> list[str]:
    """Of lower-cased names, those of traits."""
    words = {name: _words(name) for name in names}
    clear, short, initials = ([n for n in words if kind.search(words[n])] for kind in (_CLEAR, _SHORT, _INITIAL))
    found = clear + (short if clear or len(short) > 1 else []) + (initials if clear or len(initials) > 3 else [])
    return [name for name in words if name in found]


def is_demographic(name: str) -> bool:
    return bool(_DEMOGRAPHIC.search(_words(name)))


def _words(name: str) -> str:
    return re.sub(r"[\W\d_]+", " ", name).strip()
