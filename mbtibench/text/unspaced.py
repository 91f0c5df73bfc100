"""Cuts Chinese, Japanese, Thai and their like, which put no space between words."""

import re
import unicodedata
from collections.abc import Callable, Collection
from operator import add

Cut = Callable[[str], list[str]]  # from a run of such letters to its words

_SOUTHEAST_ASIAN = ((0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF))  # Thai and Lao, Myanmar, Khmer
_KANA = ((0x3040, 0x30FF), (0x31F0, 0x31FF), (0xFF66, 0xFF9F))
_HAN = ((0x3005, 0x3007), (0x3400, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x3FFFF))
LETTER = f"[{''.join(f'{chr(first)}-{chr(last)}' for first, last in _SOUTHEAST_ASIAN + _KANA + _HAN)}]"

_MAY_BE_MARKS = (chr(code) for first, last in _SOUTHEAST_ASIAN + _KANA for code in range(first, last + 1))
_MARKS = "".join(character for character in _MAY_BE_MARKS if unicodedata.category(character).startswith("M"))
_WITH_ITS_MARKS = re.compile(f".[{_MARKS}\uff9e\uff9f]*")
_RUN = re.compile(f"{LETTER}+")


def with_spaces(text: str, cut: Cut) -> str:
    """The text with each run of such letters cut into words."""
    return _RUN.sub(lambda run: f" {' '.join(cut(run[0]))} ", text)


def letters_and_pairs(run: str) -> list[str]:
    """Each letter, then its pair with the next. Most words are one or the other, and this needs no dictionary."""
    letters = _WITH_ITS_MARKS.findall(run)
    words = [""] * (2 * len(letters) - 1)
    words[::2], words[1::2] = letters, map(add, letters, letters[1:])
    return words


def longest_words(known: Collection[str]) -> Cut:
    """A cut that takes the longest known word at each place, and passes over the rest."""
    words = set(filter(_RUN.fullmatch, known))
    lengths = sorted(set(map(len, words)), reverse=True)

    def cut(run: str) -> list[str]:
        found, start = [], 0
        while start < len(run):
            word = next((run[start : start + n] for n in lengths if run[start : start + n] in words), "")
            found.append(word)
            start += len(word) or 1
        return found

    return cut
