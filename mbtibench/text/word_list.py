"""Removes the words of a user's own list, such as topics or names."""

import re
from collections.abc import Collection, Iterator
from functools import cache
from unicodedata import normalize

import pyarrow as pa

from mbtibench.core.arrays import string_array
from mbtibench.core.errors import UserError
from mbtibench.core.files import digest
from mbtibench.core.privacy import hashed
from mbtibench.data.files import existing_file, read_text

LONGEST_UNSPACED = 12  # letters
_UNSPACED = "\u0e00-\u0e7f\u3005\u3040-\u30ff\u3400-\u9fff"  # Thai, kana and Chinese characters
_MARKS = "\u0300-\u036f\u0900-\u0963\u0966-\u0dff"  # accents, and the Indic scripts with their vowel signs
_LETTERS = rf"(?:[^\W_{_UNSPACED}]|[{_MARKS}])+"
_WORD = re.compile(rf"[{_UNSPACED}]+|{_LETTERS}(?:['\u2019]{_LETTERS})*")
_AROUND_AN_ENTRY = " \"'[]-•"
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").match


def read_word_list(path: str | None) -> frozenset[str]:
    """The hashes of a file's words. A list may hold names, so this is all that a saved model keeps of it."""
    if path is None:
        return frozenset()
    lines = [line for line in read_text(existing_file(path)).splitlines() if not line.lstrip().startswith("#")]
    entries = [entry.strip(_AROUND_AN_ENTRY) for line in lines for entry in re.split("[,;\t、，]", line)]
    entries = [normalize("NFKC", entry) for entry in entries if entry]
    words = [_plain(word) for word in (entries[0].split() if len(entries) == 1 else entries)]
    if odd := [word for word in words if not _WORD.fullmatch(word) or word.isdecimal()]:
        raise UserError(
            f"text.mask_words takes single words, with no phrases, wildcards or counts, and {path} has {odd[0][:40]!r}"
        )
    if not words:
        raise UserError(f"text.mask_words: {path} has no words")
    if any(_IS_UNSPACED(word) and len(word) > LONGEST_UNSPACED for word in words):
        raise UserError(f"text.mask_words: {path} has a run of over {LONGEST_UNSPACED} letters; put a word on a line")
    return frozenset(map(hashed, words))


def list_digest(listed: Collection[str]) -> str:
    """Equal for lists of the same words, however they were saved."""
    return digest(sorted(listed))


def without_words(chunks: pa.Array, listed: Collection[str]) -> pa.Array:
    """Chunks without the listed words, in any case and also before 's. One that keeps no word goes whole."""

    @cache
    def kept(word: str) -> str:
        if _IS_UNSPACED(word):
            return "".join(_unlisted_letters(word, listed))
        forms = _plain(word), _plain(word).removesuffix("'s")
        return " " if any(hashed(form) in listed for form in forms) else word

    def cleaned(chunk: str) -> str:
        rest = _WORD.sub(lambda match: kept(match[0]), chunk)
        if rest == chunk:
            return chunk
        return " ".join(piece for piece in rest.split() if _WORD.search(piece))

    return string_array(map(cleaned, chunks.to_pylist()))


def _unlisted_letters(run: str, listed: Collection[str]) -> Iterator[str]:
    """Text without spaces shows no word's ends, so a listed word goes wherever it stands."""
    listed_until = 0
    for start, letter in enumerate(run):
        for end in range(start + 1, min(len(run), start + LONGEST_UNSPACED) + 1):
            if hashed(run[start:end]) in listed:
                listed_until = max(listed_until, end)
        yield " " if start < listed_until else letter


def _plain(word: str) -> str:
    return normalize("NFKC", word).casefold().replace("\u2019", "'")
