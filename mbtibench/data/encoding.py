"""Turns a file's bytes into text."""

import codecs
import io
from itertools import islice
from typing import IO

import pyarrow as pa

from mbtibench.core.arrays import one_value
from mbtibench.core.errors import UserError

CODE_PAGES = [
    *(f"cp{number}" for number in (*range(1250, 1258), 874, 932, 949)),
    *("gb18030", "big5hkscs", "euc_jis_2004", "koi8-r", "iso8859-2", "utf-16"),
]
# A few accents fit several pages about equally well. Real text in another page wins by more than this.
HEAD_START: dict[str | None, float] = {"Windows-1252": 0.05}
SAMPLE_LINES = 500


def open_text(data: bytes, name: str, encoding: str | None = None, *, is_quoted: bool = False) -> io.TextIOWrapper:
    """A stream that decodes to its end. `is_quoted` says that a line break between quotation marks ends no row."""
    codec = codec_of(data, name, encoding)
    try:
        if codec != "utf-8" or not _is_utf8(data):
            data.decode(codec)
    except UnicodeDecodeError as error:
        before = data[: error.start].decode(codec, "replace")
        row = 1 + ("".join(before.split('"')[::2]) if is_quoted else before).count("\n")
        raise UserError(
            f"{name}, row {row}: some bytes are not {codec.upper()}; mend that row, or set data.encoding if the file "
            "has another encoding"
        ) from None
    return as_stream(io.BytesIO(data), codec)


def as_stream(data: IO[bytes], codec: str) -> io.TextIOWrapper:
    """Text without a byte-order mark, and with its line ends as they are."""
    return io.TextIOWrapper(data, "utf-8-sig" if codec == "utf-8" else codec, newline="")


def codec_of(data: bytes, name: str, encoding: str | None) -> str:
    """Python's name for the encoding that the user named, or else for the one that these bytes have."""
    try:
        codec = codecs.lookup(encoding or _encoding_of(data, name)).name
        as_stream(io.BytesIO(), codec)  # which refuses base64 and its like
    except LookupError:
        raise UserError(f"data.encoding={encoding} is no text encoding; use a name such as utf-8 or cp1251") from None
    return codec


def _encoding_of(data: bytes, name: str) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"  # the sample below would cut its two-byte letters apart
    # Only words beyond ASCII tell encodings apart, and among long English posts they would be drowned.
    lines = islice((line for line in io.BytesIO(data) if not line.isascii()), SAMPLE_LINES)
    words = [word for line in lines for word in line.split() if not word.isascii()]
    if _is_mostly_utf8(b" ".join(words)):
        return "utf-8"  # with one bad byte, chardet would take it for a code page and garble the rest
    import chardet

    sample = b" ".join([word for word in words if len(word) > 1] or words)  # a lone è is also the Russian for "and"
    guesses = chardet.detect_all(sample, ignore_threshold=True, include_encodings=CODE_PAGES)
    best = max(guesses, key=lambda guess: guess["confidence"] + HEAD_START.get(guess["encoding"], 0))
    if best["encoding"] is None:
        raise UserError(f"{name} is not text in a known encoding; save it as UTF-8, or set data.encoding")
    return best["encoding"]


def _is_utf8(data: bytes) -> bool:
    """Without decoding, which takes up to four times the file's size."""
    try:
        one_value(data).cast(pa.large_string())
    except pa.ArrowInvalid:
        return False
    return True


def _is_mostly_utf8(sample: bytes) -> bool:
    valid = sample.decode(errors="ignore")
    bad_bytes = len(sample) - len(valid.encode())
    return bad_bytes <= len(valid) - len(valid.encode("ascii", errors="ignore"))
