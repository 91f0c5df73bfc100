"""Cleans each distinct chunk once, in code that both devices share."""

from collections.abc import Callable
from itertools import pairwise
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mbtibench.core.arrays import as_arrow, as_numpy, offsets_of, string_array, string_bytes
from mbtibench.core.parallel import in_threads, threads
from mbtibench.core.traits import AXES
from mbtibench.spec.schema import MaskLevel
from mbtibench.text import addresses, mask, spellings, unspaced
from mbtibench.text.split import Chunked, numbered

WORDS_VERSION = 2  # raise it with any change to what a word is. A stored model goes on with the version that it had

# The splitters cut at plain spaces alone, so these become spaces inside a chunk.
_ODD_SPACE = r"[\pZ\p{Cc}\x{200b}\x{feff}]+"
_LOOSE_JAMO = r"[\x{1100}-\x{11ff}]"  # macOS may save Hangul syllables in parts
_AROUND_A_WORD = "\"'()[].,;:!?*-"
_NOT_WORD = r"[^\pL\pM\pN']+"
_ASCII_WORDS = bytes(code if code > 127 or chr(code).isalnum() or chr(code) == "'" else ord(" ") for code in range(256))


def mask_chunks(text: Chunked, level: MaskLevel, trait_words: bool, version: int = mask.MASK_VERSION) -> Chunked:
    """Remove addresses and apply the mask."""
    if level == "strict":
        text = _join_phrases(text)
    if level == "strict" and version > 1:
        text = _without_spaced_codes(text)
    pattern, address = mask.suspect_pattern(level, trait_words, version), addresses.BY_VERSION[version]

    def apply_mask(suspects: pa.Array) -> pa.Array:
        return string_array(mask.mask(chunk, level, trait_words, version) for chunk in suspects.to_pylist())

    def clean(chunks: pa.Array) -> pa.Array:
        chunks = _where(chunks, _ODD_SPACE, lambda odd: _single_spaces(odd, _ODD_SPACE))
        chunks = _where(chunks, _LOOSE_JAMO, _in_nfc) if version > 1 else chunks
        chunks = _where(chunks, address.hint, lambda linked: _single_spaces(linked, f" *(?:{address.pattern}) *"))
        return _where(chunks, pattern, apply_mask) if pattern else chunks

    # One pass sets aside the many chunks that none of these steps would change.
    unusual = "|".join(f"(?:{part})" for part in ("[^!-~]", address.hint, pattern) if part)
    return Chunked(_sharded(lambda part: _where(part, unusual, clean), text.chunks), text.ids, text.offsets)


def split_words(
    chunks: pa.Array,
    *,
    lowercase: bool,
    stem: bool,
    stop_words: bool,
    version: int = WORDS_VERSION,
    cut: unspaced.Cut = unspaced.letters_and_pairs,
) -> Chunked:
    """The words of each chunk: runs of letters and digits of any script, with the apostrophes inside them.

    `cut` finds the words in a run of a script that has no spaces.
    """

    def cut_runs(part: pa.Array) -> pa.Array:
        return string_array(unspaced.with_spaces(normalize("NFC", text), cut) for text in part.to_pylist())

    def spaced_unicode(part: pa.Array) -> pa.Array:
        part = pc.replace_substring(pc.utf8_lower(part) if lowercase else part, "\u2019", "'")
        part = pc.replace_substring_regex(part, _NOT_WORD, " ")
        return _where(part, unspaced.LETTER, cut_runs) if version > 1 else part

    def spaced(part: pa.Array) -> pa.Array:
        # A table of bytes does for ASCII what the pattern does, several times as fast.
        data, offsets = string_bytes(_where_unicode(part, spaced_unicode))
        spelled = data.tobytes().translate(_ASCII_WORDS.lower() if lowercase else _ASCII_WORDS)
        return pa.LargeStringArray.from_buffers(len(part), pa.py_buffer(offsets), pa.py_buffer(spelled))

    pieces = pc.ascii_split_whitespace(_sharded(spaced, chunks))
    surface, surface_ids = numbered(pc.ascii_trim(pieces.values, "'"))
    words = _where_unicode(surface, _composed)
    if stop_words:
        from bm25s.stopwords import STOPWORDS_EN_PLUS  # NLTK's English list

        is_stop = pc.is_in(pc.utf8_lower(words), string_array(STOPWORDS_EN_PLUS))
        words = pc.if_else(is_stop, string_array([""])[0], words)
    if stem:
        import Stemmer

        stems = Stemmer.Stemmer("porter", 0).stemWords(words.to_pylist())
        words = pc.ascii_rtrim(string_array(stems), "'")
    distinct = words.dictionary_encode()
    order = as_numpy(pc.sort_indices(distinct.dictionary))
    order = order[as_numpy(pc.binary_length(distinct.dictionary))[order] > 0]
    ranks = np.full(len(distinct.dictionary), -1, np.int32)
    ranks[order] = np.arange(len(order))
    ids = ranks.take(as_numpy(distinct.indices)).take(surface_ids)
    return Chunked(
        distinct.dictionary.take(as_arrow(order)), ids[ids >= 0], offsets_of(ids >= 0)[as_numpy(pieces.offsets)]
    )


def _join_phrases(text: Chunked) -> Chunked:
    """Make one chunk of "per se" and its like, since the mask sees one chunk at a time."""
    short, trimmed = _short_chunks(text, most_bytes=12)
    trimmed = pc.ascii_lower(trimmed)
    role = np.zeros(len(text.chunks), dtype=np.int8)  # +n opens phrase n, -n closes it
    for number, (second, firsts) in enumerate(mask.PHRASES.items(), 1):
        role[short[as_numpy(pc.is_in(trimmed, string_array(firsts)))]] = number
        role[short[as_numpy(pc.is_in(trimmed, string_array([second])))]] = -number
    starts = np.flatnonzero((role < 0)[text.ids[1:]])
    in_one_post = text.offsets[np.searchsorted(text.offsets, starts + 1)] != starts + 1
    starts = starts[(role[text.ids[starts]] == -role[text.ids[starts + 1]]) & in_one_post]
    first, second = (text.chunks.take(as_arrow(text.ids[starts + step])).to_pylist() for step in (0, 1))
    phrases = string_array(["", *map(" ".join, zip(first, second, strict=True))])
    text.ids[starts] = len(text.chunks) + 1 + np.arange(len(starts))
    text.ids[starts + 1] = len(text.chunks)
    return Chunked(pa.concat_arrays([text.chunks, phrases]), text.ids, text.offsets)


def _without_spaced_codes(text: Chunked) -> Chunked:
    """Empty the four chunks of "I N F P"."""
    short, trimmed = _short_chunks(text, most_bytes=8)
    is_single = pc.match_substring_regex(trimmed, f"^(?:[A-Za-z]|{spellings.STYLED}){spellings.STYLED}?$")
    axis_of_letter = {pole: number for number, axis in enumerate(AXES) for pole in axis.poles}
    letters = [spellings.unstyled(chunk)[0].upper() for chunk in trimmed.filter(is_single).to_pylist()]
    axis_of_chunk = np.full(len(text.chunks), -1, np.int8)
    axis_of_chunk[short[as_numpy(is_single)]] = [axis_of_letter.get(letter, -1) for letter in letters]

    ends = np.flatnonzero((axis_of_chunk == len(AXES) - 1).take(text.ids))
    places = ends[ends >= len(AXES) - 1, None] + np.arange(1 - len(AXES), 1)
    posts = np.searchsorted(text.offsets, places, "right")
    is_code = (axis_of_chunk[text.ids[places]] == np.arange(len(AXES))).all(axis=1) & (posts[:, 0] == posts[:, -1])
    if not is_code.any():
        return text
    text.ids[places[is_code]] = len(text.chunks)
    return Chunked(pa.concat_arrays([text.chunks, string_array([""])]), text.ids, text.offsets)


def _short_chunks(text: Chunked, most_bytes: int) -> tuple[np.ndarray, pa.Array]:
    """Their positions, and their text without the punctuation around it."""
    short = np.flatnonzero(as_numpy(pc.binary_length(text.chunks)) <= most_bytes)
    return short, pc.ascii_trim(text.chunks.take(as_arrow(short)), _AROUND_A_WORD)


def _composed(words: pa.Array) -> pa.Array:
    """An accent may be saved as a mark of its own."""
    return _where(words, r"\pM", _in_nfc)


def _in_nfc(strings: pa.Array) -> pa.Array:
    return string_array(normalize("NFC", text) for text in strings.to_pylist())


def _single_spaces(strings: pa.Array, pattern: str) -> pa.Array:
    return pc.ascii_trim_whitespace(pc.replace_substring_regex(strings, pattern, " "))


def _where(strings: pa.Array, pattern: str, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    return _changed(strings, pc.match_substring_regex(strings, pattern), change)


def _where_unicode(strings: pa.Array, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    return _changed(strings, pc.invert(pc.string_is_ascii(strings)), change)


def _changed(strings: pa.Array, chosen: pa.Array, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    return pc.replace_with_mask(strings, chosen, change(strings.filter(chosen))) if chosen.true_count else strings


def _sharded(change: Callable[[pa.Array], pa.Array], strings: pa.Array) -> pa.Array:
    cuts = np.linspace(0, len(strings), min(threads(), 1 + len(strings) // 20_000) + 1).astype(int)
    return pa.concat_arrays(in_threads(change, [strings[start:end] for start, end in pairwise(cuts)]))
