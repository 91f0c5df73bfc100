"""Quotes paths and column names for Hydra, whose grammar breaks on spaces, commas, brackets and accents."""

import os
import re

from hydra.core.override_parser.types import Quote, QuotedString

FILE_KEYS = ("path", "split_file", "encoder", ".lexicon", "mask_words")
TEXT_KEYS = ("output_dir", "_column", "encoding", "data.title", "model.url", "model.prompt")


def quote(override: str, sweeping: bool) -> str:
    """An override as typed, in the form that Hydra reads as the user meant it."""
    key, equals, value = override.partition("=")
    if key.endswith(("_column", "_columns")) and value.startswith("[") and not re.search(r"(?:^\[|,)\s*['\"]", value):
        return f"{key}=" + re.sub(r"\[([^\[\]]+)\]", _quoted_list, value)
    if not equals or not key.endswith(FILE_KEYS + TEXT_KEYS) or key.startswith(("hydra", "~")):
        return override
    values = _split_files(value) if sweeping and key.endswith(FILE_KEYS) else [value]
    is_hydra_syntax = value == "null" or value.startswith(("'", '"', "[")) or "${" in value
    if is_hydra_syntax and not all(map(_exists, values)):
        return override
    return f"{key}=" + ",".join(map(literal, values))


def literal(text: object) -> str:
    """Text that Hydra takes as it is."""
    return QuotedString(str(text).replace("${", r"\${"), Quote.single).with_quotes()


def _quoted_list(match: re.Match[str]) -> str:
    return f"[{','.join(literal(name.strip()) for name in re.split('[,，]', match[1]))}]"


def _split_files(value: str) -> list[str]:
    """A comma separates two files, unless it is part of the name of one that exists."""
    pieces, files = value.split(","), []
    while pieces:
        count = next((n for n in range(len(pieces), 1, -1) if _exists(",".join(pieces[:n]))), 1)
        files.append(",".join(pieces[:count]))
        del pieces[:count]
    return files


def _exists(path: str) -> bool:
    return os.path.exists(os.path.expanduser(path))  # noqa: PTH110, PTH111 - these return False for a name too long
