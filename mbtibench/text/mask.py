"""Removes the words that give a type away."""

import re
import string
from functools import cache

from mbtibench.core.traits import TYPES
from mbtibench.spec.schema import MaskLevel
from mbtibench.text import spellings

MASK_VERSION = 2  # raise it with any change to what is removed. A stored model goes on with the version that it had

# Arrow (RE2) finds the chunks that need masking and Python edits them, so the shared parts use no lookaround.
CODE = "|".join(TYPES)
TRAIT_WORD = r"(?:intro|extra|extro|ambi)ver[st][a-z]*|(?:sensor|feeler|thinker|judger|perceiver|intuitive|intuitor)s?"

_LATIN = "0-9A-Za-z\u00c0-\u024f\u0300-\u036f\u1e00-\u1eff"  # other scripts end a code, as a space does
_APOSTROPHE = "['\u2019`\u00b4]"
_FUNCTION = "[NSTF][ie]"
_INSTINCT = "(?:sx|sp|so)"


def _slots(*axes: str) -> str:
    """One letter per axis, as people write an uncertain one: x, (N), T/F, or with dots or dashes between."""
    return "[._-]?".join(rf"\(?[{axis}x](?:/[{axis}])?\)?" for axis in axes)


_FORMS = (
    _slots("EI", "NS", "TF", "JP") + f"(?:[/-][AT]|{_APOSTROPHE}?s)?",
    "[EI][NS*?_-][TF*?_-][JP]|[EI][NS*?_][TF][*?_]|[*?_][NS][*?_][JP]",
    "(?:[EI][NS][TF]|[NS][TF][JP]|x[NS][TF]|x[TF][JP]|[EI][NS]x|[NS]x[JP]|[NS][TF]x)s?",
    "(?-i:[EI][NSTF][JP]s|(?:[EI][TF]|[EI]N)[JP])",  # an axis skipped; capitals only, for "its" and "esp"
    f"(?:so[/-]?)?(?:sx|sp)(?:[/-]?{_INSTINCT}){{0,2}}",  # before the pairs, which would take its "sp" alone
    "(?:[NS][TFJP]|[TF][JP])s?|[EI]Js?|(?-i:[EI]Ps?)",
    f"(?:{_FUNCTION}){{1,4}}(?:dom|aux|user)?|(?-i:(?:N[ie]|F[ie]|Te|Se)s)|{_FUNCTION}(?:dom|user)s",
    rf"(?:[1-9]w[1-9](?:/?w[1-9])?){{1,3}}(?:s|{_INSTINCT}{{1,2}})?",
    "(?-i:(?:ILE|SEI|ESE|LII|EIE|LSI|SLE|IEI|SEE|ILI|LIE|ESI|LSE|EII|IEE|SLI)s?)",
)
_SUFFIX = rf"(?:/[EINSTFJP])*(?:{_APOSTROPHE}s|\(s\)|-?(?:ness|ish|like|esque|doms?|aux))?"
_ORDINARY = "fine|site|nine|nite|tine|sine|fete|tite|nene|fifi|finite|sense"  # also spell a run of functions
# Two words of which the second looks like a function.
PHRASES = {"se": ("per",), "fi": ("sci", "wi", "hi", "lo", "semper")}
_KEPT = "|".join(
    [
        f"(?-i:{_ORDINARY}|{_ORDINARY.upper()}|{_ORDINARY.title()})(?:-?(?:ness|ish))?",
        *(rf"(?:{'|'.join(firsts)})[\s-]{second}" for second, firsts in PHRASES.items()),
        f"[A-Za-z]+{_APOSTROPHE}(?:nt|est|st)",  # did'nt, c'est
    ]
)
_PUNCTUATION = string.punctuation + "\u2018\u2019\u201c\u201d\u2026\u2013\u2014\u00b4 "
_WIDE_PUNCTUATION = "（）「」『』【】《》，、。！？：；／－＇・"
_SPACED_CODE = "[EI] [NS] [TF] [JP]"
_PUBLISHED = re.compile(CODE, re.IGNORECASE)


def _body(level: MaskLevel, trait_words: bool, version: int) -> str:
    forms = [f"(?:[EI]/)?(?:{'|'.join(_FORMS)}){_SUFFIX}"] if level == "strict" else []
    if level == "strict" and version > 1:
        forms.append(_SPACED_CODE)
    return "|".join([*forms, TRAIT_WORD] if trait_words else forms)


def suspect_pattern(level: MaskLevel, trait_words: bool, version: int = MASK_VERSION) -> str | None:
    """An RE2 pattern that matches every chunk that `mask` would change, and a few more."""
    parts = [] if level == "none" else [CODE]
    if body := _body(level, trait_words, version):
        parts.append(f"(?:^|[^0-9A-Za-z])(?:{body})(?:$|[^0-9A-Za-z])")
    if body and version > 1:
        parts.append(f"(?-i:{spellings.STYLED})")  # in any case, it would match a plain s or k
    if level == "strict" and version > 1:
        parts.append(spellings.NATIVE_HINT)
    return f"(?i){'|'.join(parts)}" if parts else None


@cache
def _pattern(level: MaskLevel, trait_words: bool, version: int, is_ascii: bool) -> re.Pattern[str]:
    body = _body(level, trait_words, version)
    if level == "strict":
        body = f"(?:[EI]/)?[{_LATIN}]*?(?:{CODE})[{_LATIN}]*(?:-[AT])?{_SUFFIX}|{body}"
    pattern = f"(?<![{_LATIN}])(?:(?P<kept>{_KEPT})|{body})(?![{_LATIN}])"
    if level == "strict" and version > 1 and not is_ascii:
        pattern += f"|{spellings.NATIVE}"
    return re.compile(pattern, re.IGNORECASE)


def mask(chunk: str, level: MaskLevel, trait_words: bool = False, version: int = MASK_VERSION) -> str:
    """Mask one chunk. `trait_words` also removes words such as introvert."""
    if level == "published":
        chunk = _PUBLISHED.sub("", chunk)
    if level != "strict" and not trait_words:
        return chunk
    plain, places = spellings.unstyled(chunk) if version > 1 else (chunk, range(len(chunk) + 1))
    pieces, position = [], 0
    for match in _pattern(level, trait_words, version, plain.isascii()).finditer(plain):
        if match["kept"] is None:
            pieces.append(chunk[position : places[match.start()]])
            position = places[match.end()]
    if not pieces:
        return chunk
    # The punctuation around a gap goes too: a slash or an apostrophe would hint at what stood there.
    punctuation = _PUNCTUATION + _WIDE_PUNCTUATION if version > 1 else _PUNCTUATION
    pieces = [piece.strip(punctuation) for piece in (*pieces, chunk[position:])]
    return " ".join(filter(None, (mask(piece, level, trait_words, version) for piece in pieces if piece)))
