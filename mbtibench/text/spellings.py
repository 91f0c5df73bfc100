"""The ways to write a type other than in plain Latin letters."""

import re
import unicodedata
from functools import cache

# Marks that show as nothing, or as a line or a frame on the letter before them.
_DECORATION = "\u00ad\u0305\u0332-\u0338\u035f\u0488\u0489\u200c-\u200f\u2060-\u2064\u20d0-\u20ff\ufe0e\ufe0f"
_STYLED_LETTERS = (
    "\u00aa\u00b2\u00b3\u00b9\u00ba\u017f\u0262\u026a\u0274\u0280\u028f\u0299\u029c\u029f\u02b0-\u02b8\u02e1-\u02e3"
    "\u1d00-\u1dbf\u2070-\u209c\u2102-\u217f\u2460-\u24ea\u2c7c\u2c7d\ua730\ua731\ua7f2-\ua7f4\U000107a5"
    "\uff07-\uff0b\uff0d-\uff19\uff21-\uff5a\U0001d400-\U0001d7ff\U0001f110-\U0001f1ff\U0001fbf0-\U0001fbf9"
)
STYLED = f"[{_DECORATION}{_STYLED_LETTERS}]"
_IS_STYLED, _IS_DECORATION = re.compile(STYLED), re.compile(f"[{_DECORATION}]")
_LETTER_NAME = re.compile(r"(?:LATIN (?:CAPITAL |SMALL )?LETTER(?: SMALL CAPITAL)?|SYMBOL LETTER) ([A-Z])$")

_ALPHABETS = "A-Za-z\u00c0-\u024f\u0370-\u052f"  # Latin, Greek and Cyrillic
_SYLLABLE = "[가-힣]"
# Hangul spells a type by sound, in two halves or letter by letter.
_FIRST_HALF = "인|잉|엔|앤|엥|잇|엣|이스|에스|씹"
_SECOND_HALF = "프피|푸피|픞|프제|프재|푸제|티제|티재|티피"
_LETTER_NAMES = "(?:아이|이)(?:엔|에스)(?:에프|티)(?:제이|피)"
_HANGUL = f"{_LETTER_NAMES}|(?:{_FIRST_HALF})(?:{_SECOND_HALF})|(?:잇|엣)팁"
_HANGUL_AT_A_START = "(?:인|잉|엔|앤|엥|이스|에스)팁"  # inside a word, this is "tip" after an ordinary syllable
_KATAKANA = "(?:アイ|イー)・?(?:エヌ|エス)・?(?:エフ|ティー?)・?(?:ジェ[ーイ]|ピー)"
_CYRILLIC = "[иэеі][нс][фт](?:п|дж|ж)[а-я]{0,3}"
_LOOK_ALIKES = "[EIЕІΕΙ][NSΝЅ][TFТΤϜғ][JPЈРΡϳ]s?"
_CHINESE = "[IETFJP]人"  # an "I person"

NATIVE_HINT = "|".join([_HANGUL, _HANGUL_AT_A_START, _KATAKANA, _CYRILLIC, _LOOK_ALIKES, _CHINESE])
# A Korean particle goes too, since its form shows how the type ended.
NATIVE = (
    f"(?:{_HANGUL}|(?<!{_SYLLABLE}){_HANGUL_AT_A_START})(?:{_SYLLABLE}{{1,5}}(?!{_SYLLABLE}))?|{_KATAKANA}"
    f"|(?<![{_ALPHABETS}])(?:(?:{_CYRILLIC}|{_LOOK_ALIKES})(?![{_ALPHABETS}])|{_CHINESE})"
)


def unstyled(chunk: str) -> tuple[str, list[int] | range]:
    """The chunk in plain letters, and where each of its characters, and its end, stand in the original."""
    if chunk.isascii() or not _IS_STYLED.search(chunk):
        return chunk, range(len(chunk) + 1)
    places = [place for place, character in enumerate(chunk) if not _IS_DECORATION.match(character)]
    return "".join(_plain(chunk[place]) for place in places), [*places, len(chunk)]


@cache
def _plain(character: str) -> str:
    if not _IS_STYLED.match(character):
        return character
    compatible = unicodedata.normalize("NFKC", character)
    if len(compatible) == 1 and compatible.isascii():
        return compatible
    named = _LETTER_NAME.search(unicodedata.name(character, ""))
    if named is None:
        return character
    return named[1].lower() if "SMALL" in named[0] else named[1]
