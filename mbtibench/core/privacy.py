"""Keeps users' text out of what is stored: error messages without their quotations, and rare words as hashes."""

import hashlib
import re
import traceback

import pyarrow as pa
import pyarrow.compute as pc

from mbtibench.core.arrays import as_numpy, string_array
from mbtibench.core.errors import UserError

LEFT_OUT = "[…]"
HIDDEN = "#"  # starts a hashed word. No real word holds it
_QUOTED = re.compile(r"""(?<!\w)\[?['"].*['"]\]?""", re.DOTALL)
_WORD = re.compile(r"\w+")


def without_quotations(message: str) -> str:
    """Our messages put every cell in quotation marks. A cell may hold such marks, so all between the outer two goes."""
    return _QUOTED.sub(LEFT_OUT, message)


def storable_reason(error: BaseException) -> str:
    """Of another library's message, only the words that its own code spells out are sure not to be the user's."""
    if isinstance(error, UserError):
        return without_quotations(str(error))
    if isinstance(error, OSError) and error.strerror:
        return f"{type(error).__name__}: {error.strerror}"
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    literals = [value for frame in frames[-2:] for value in frame.f_code.co_consts if isinstance(value, str)]
    known = set(_WORD.findall(" ".join(literals)))
    pieces = [piece if _is_known(piece, known) else LEFT_OUT for piece in str(error).split()[:100]]
    message = re.sub(rf"(?:{re.escape(LEFT_OUT)} )+(?={re.escape(LEFT_OUT)})", "", " ".join(pieces))
    return f"{type(error).__name__}: {message}"


def _is_known(piece: str, known: set[str]) -> bool:
    return piece.isascii() and all(word in known or (word.isdigit() and len(word) < 7) for word in _WORD.findall(piece))


def hashed(word: str) -> str:
    """What is saved in place of a private word."""
    return HIDDEN + hashlib.blake2s(word.encode(), digest_size=8).hexdigest()


def hide_words(words: pa.Array, private: pa.Array | None) -> pa.Array:
    """With the private words hashed; None stands for all."""
    if private is None:
        return string_array(map(hashed, words.to_pylist()))
    is_private = pc.is_in(words, private)
    return pc.replace_with_mask(words, is_private, hide_words(words.filter(is_private), None))


class Unhider:
    """Spells out the hashed words that a text has, since those are the only ones that can matter to it."""

    def __init__(self, text_words: pa.Array) -> None:
        self._text_words = text_words
        self._by_hash: dict[str, str] = {}

    def __call__(self, words: pa.Array) -> pa.Array:
        is_hidden = pc.starts_with(words, HIDDEN)
        if not as_numpy(is_hidden).any():
            return words
        self._by_hash = self._by_hash or {hashed(word): word for word in self._text_words.to_pylist()}
        hidden = words.filter(is_hidden).to_pylist()
        return pc.replace_with_mask(words, is_hidden, string_array(self._by_hash.get(word, word) for word in hidden))
