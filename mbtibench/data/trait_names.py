"""Tells by their names which columns hold personality traits."""

import re
from collections.abc import Iterable

_CLEAR = re.compile(
    r"(?:intro|extra|extro)ver[st]|neuroti[cz]|agreeable|conscien[tc]i|openness|emotional ?(?:stab|ity)|honesty"
    r"|narcissis|machiavell|psychopath|\b[cs] ?(?:ext|neu|agr|con|opn)\b"
    r"|verträglich|gewissenhaft|offenheit|amabilidad|responsabilidad|apertura|agréabilité|ouverture|névrosisme"
    r"|外向|内向|神经质|开放性|宜人性|尽责性|외향|신경증|개방성|친화성|성실성"
)
# These may mean something else, unless several stand together.
_SHORT = re.compile(
    r"^(?:(?:is|high|trait|label|y) )?"
    r"(?:ext|extra|neu|neuro|agr|agree|con|cons|opn|ope|open|stable|stability|intellect|imagination"
    r"|ie|ei|ns|sn|tf|ft|jp|pj|intuiti(?:on|ve)|sensing|thinking|feeling|judging|perceiving)"
    r"(?: (?:score|label|class|high|bin|binary))?$"
)
_INITIAL = re.compile(r"^[ocean]$")
_DEMOGRAPHIC = re.compile(
    r"\b(?:gender|sex[eo]?|(?:is)?(?:fe)?male|(?:wo)?man|g[eé]nero|geschlecht|пол|性[别別]|성별)\b"
)


def trait_columns(names: Iterable[str]) -> list[str]:
    """Of lower-cased names, those of traits."""
    words = {name: _words(name) for name in names}
    clear, short, initials = ([n for n in words if kind.search(words[n])] for kind in (_CLEAR, _SHORT, _INITIAL))
    found = clear + (short if clear or len(short) > 1 else []) + (initials if clear or len(initials) > 3 else [])
    return [name for name in words if name in found]


def is_demographic(name: str) -> bool:
    """Whether a column is named for sex or gender."""
    return bool(_DEMOGRAPHIC.search(_words(name)))


def _words(name: str) -> str:
    return re.sub(r"[\W\d_]+", " ", name).strip()
