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
# A number that is about a trait's test, and is not its result.
_NO_SCORE = re.compile(r"\b(?:id|age|date|time|year|duration|seconds|count|items?|sd|se|rank|order|version)\b")
_DEMOGRAPHIC = re.compile(
    r"\b(?:gender|sex[eo]?|(?:is)?(?:fe)?male|(?:wo)?man|g[eé]nero|geschlecht|пол|性[别別]|성별)\b"
)


def trait_columns(names: Iterable[str]) -> list[str]:
    """Of lower-cased names, those of traits."""
    words = {name: _words(name) for name in names}
    clear, short, initials = ([n for n in words if kind.search(words[n])] for kind in (_CLEAR, _SHORT, _INITIAL))
    found = clear + (short if clear or len(short) > 1 else []) + (initials if clear or len(initials) > 3 else [])
    return [name for name in words if name in found]


def clear_columns(names: Iterable[str]) -> list[str]:
    """Those that can name nothing but a trait."""
    return [name for name in names if _CLEAR.search(_words(name))]


def score_columns(names: Iterable[str]) -> list[str]:
    """Those that may hold a trait's scores. Alone among numbers, `n` is a count and not neuroticism."""
    found = [name for name in trait_columns(names) if not _NO_SCORE.search(_words(name))]
    initials = [name for name in found if _INITIAL.search(_words(name))]
    return found if len(initials) > 3 else [name for name in found if name not in initials]


def of_one_trait(names: Iterable[str]) -> list[str]:
    """Of traits' columns, some that name the same one, as the items of a scale do; or none."""
    by_trait: dict[str, list[str]] = {}
    for name in names:
        by_trait.setdefault(_trait_of(name), []).append(name)
    return next((columns for columns in by_trait.values() if len(columns) > 1), [])


def has_namesake(name: str, others: Iterable[str]) -> bool:
    """Whether another column names the same trait, as `cEXT` does beside `sEXT` or `extraversion`."""
    return _short_form(name) in map(_short_form, others)


def is_demographic(name: str) -> bool:
    """Whether a column is named for sex or gender."""
    return bool(_DEMOGRAPHIC.search(_words(name)))


def _trait_of(name: str) -> str:
    stem = _CLEAR.search(_words(name))
    return stem[0] if stem else _words(name)


def _short_form(name: str) -> str:
    trait = re.sub("^[cs] ?(?=(?:ext|neu|agr|con|opn)$)", "", _trait_of(name))
    return trait[:3].replace("opn", "ope") if _CLEAR.search(_words(name)) else trait


def _words(name: str) -> str:
    words = re.sub(r"[\W\d_]+", " ", name).strip()
    return re.sub(r"^(?:bfi|neo|tipi|ipip|big five|big) (?=[ocean]$)", "", words)  # a questionnaire's name
