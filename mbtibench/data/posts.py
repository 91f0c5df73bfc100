"""Finds the text of a table, and cuts it into posts."""

import ast
import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mbtibench.core.arrays import as_arrow, as_numpy, offsets_of, string_array, string_bytes
from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import UserError
from mbtibench.core.parallel import in_threads
from mbtibench.data.files import Table, as_text, column_key
from mbtibench.data.plain_rows import TextCells

Named = str | tuple[str, ...] | None  # data.text_column
TEXT_COLUMNS: tuple[str, ...] = (
    "posts",
    "text",
    "body",
    "comment",
    "post",
    "comments",
    "essay",
    "tweet",
    "tweets",
    "content",
)
TEXT_COLUMNS += ("utterance", "utterances")
SEPARATOR = "|||"
CHARACTERS_AT_ONCE = 2_000_000
_NUMBER = re.compile(r"[ _.#-]*\d+$")
ROWS_SAMPLED = 500
_FIGURES = re.compile(r"[-+]?\d[\d\s.,:/%+-]{0,30}[kKM]?$")
_TOKEN = re.compile(r"[!-{]+$")  # ASCII without a space or a bar
_PROSE = re.compile(r"\S+\s+\S+\s+[^\s\d]|.{0,9}[^\x00-\u0dff]{8}")  # three words, or a script without spaces
_LIST = re.compile(r"(?:array\()?(\[.*\])(?:,\s+dtype=[\w'<]+\)|\))?", re.DOTALL)
_OPENS_A_LIST = r"^(?:array\()?\["
_PRINTED_ITEM = re.compile(
    r"""[\s,]*+(?:(?:np\.str_\()?('(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+")\)?|nan|None|(\.\.\.))"""
)
_WHITESPACE = "".join(filter(str.isspace, map(chr, range(0x3001))))  # what `str.strip` removes


def text_candidates(header: Iterable[str], named: Named) -> dict[str, list[str]]:
    """The columns that may hold the text. Numbered ones, such as post_1 and post_2, go together as post_N."""
    header = list(header)
    if isinstance(named, tuple):
        listed = list(dict.fromkeys(map(column_key, named)))
        return {"listed": listed} if set(listed) <= set(header) else {}
    if named and column_key(named) in header:
        return {named: [column_key(named)]}
    names, found = [column_key(named).removesuffix("_n")] if named else TEXT_COLUMNS, dict[str, list[str]]()
    is_alone = sum(map(bool, header)) == 1  # then "Posts 2024" is a title
    for column in header:
        if (stem := column if is_alone else _NUMBER.sub("", column)) in names:
            is_numbered = stem != column or f"{stem}.1" in header  # pandas renames repeats to post, post.1, post.2
            found.setdefault(f"{stem}_N" if is_numbered else stem, []).append(column)
    return found


def text_columns(table: Table, named: Named) -> list[str]:
    """The columns that hold the text, or a UserError if that is ambiguous."""
    found = text_candidates(table.columns, named)
    if not named:
        found = _with_prose(table, found)
    if len(found) == 1:
        return found.popitem()[1]
    # `posts` may be a count and `comment` a remark. They go only if they are far shorter than one column of the text.
    sizes = {name: [sum(map(len, table.texts(column))) for column in columns] for name, columns in found.items()}
    longest = max(found, key=lambda name: sum(sizes[name]))
    if max(sizes.pop(longest)) < 9 * sum(map(sum, sizes.values())):
        raise UserError(
            f"{table.file_name}: any of {list(found)} could hold the text; "
            "set data.text_column to one of these, or to a list of columns in brackets"
        )
    return found[longest]


def _with_prose(table: Table, found: dict[str, list[str]]) -> dict[str, list[str]]:
    """A usual name does not make a column the text: `tweets` may be a count, and `post` an id or a link."""

    def holds_no_prose(columns: list[str]) -> bool:
        if _mostly(table, columns, _FIGURES):
            return True
        return _mostly(table, columns, _TOKEN) and any(_mostly(table, [other], _PROSE) for other in table.columns)

    kept = {name: columns for name, columns in found.items() if not holds_no_prose(columns)}
    if not kept:
        raise UserError(
            f"{table.file_name}: column {next(iter(found))!r} holds numbers or single words, not posts; "
            f"set data.text_column to one of {list(table.columns)[:20]}"
        )
    return kept


def _mostly(table: Table, columns: list[str], pattern: re.Pattern[str]) -> bool:
    step = 1 + len(table.row_numbers) // ROWS_SAMPLED
    cells = [text for name in columns for cell in table.columns[name][::step] if (text := as_text(cell).strip())]
    return sum(bool(pattern.match(cell)) for cell in cells) > 0.8 * len(cells)


def unlabelled(posts: pa.LargeStringArray, offsets: np.ndarray) -> Corpus:
    """A corpus of these posts alone."""
    return Corpus(posts, offsets, np.zeros((len(offsets) - 1, 0), np.int8), traits=(), name="texts")


def split_posts(rows: Iterable[Sequence[Any]]) -> tuple[pa.LargeStringArray, np.ndarray]:
    """The posts in each row's cells, end to end, and the (rows + 1,) offsets into them."""
    texts = joined(rows)
    batch = np.cumsum([len(text) for text in texts]) // CHARACTERS_AT_ONCE
    cuts = pairwise([0, *(np.flatnonzero(np.diff(batch)) + 1), len(texts)])
    return _end_to_end(in_threads(lambda cut: _split(string_array(texts[slice(*cut)])), cuts))


def posts_in(table: Table, columns: list[str]) -> tuple[pa.LargeStringArray, np.ndarray]:
    """`split_posts` for these columns of a table."""
    first, *others = (table.columns[name] for name in columns)
    if isinstance(first, TextCells) and not others:
        return _end_to_end(in_threads(split_cells, first.blocks.chunks))
    return split_posts(zip(first, *others, strict=True))


def joined(rows: Iterable[Sequence[Any]]) -> list[str]:
    """The posts in each row's cells, with `|||` between them."""
    return [SEPARATOR.join(map(_joined, cells)) for cells in rows]


def split_cells(cells: pa.LargeStringArray) -> tuple[pa.LargeStringArray, np.ndarray]:
    """The posts in a column of text, end to end, and how many each cell has."""
    has_returns = (string_bytes(cells)[0] == ord("\r")).any()  # far quicker than a pattern that reads every byte
    is_unusual = pc.match_substring_regex(cells, rf"{_OPENS_A_LIST}|\r" if has_returns else _OPENS_A_LIST)
    if not is_unusual.true_count:
        return _split(cells)
    unusual = string_array(map(_joined, cells.filter(is_unusual).to_pylist()))
    return _split(pc.replace_with_mask(cells, is_unusual, unusual))


def whole_cells(cells: pa.LargeStringArray) -> tuple[pa.LargeStringArray, np.ndarray]:
    """`split_cells` for cells that are one post each, or empty."""
    posts = pc.utf8_trim(cells, _WHITESPACE)
    kept = as_numpy(pc.binary_length(posts)) > 0
    return posts.filter(as_arrow(kept)), kept.astype(np.int8)


def _joined(cell: Any) -> str:
    """A cell holds one post, posts joined by `|||`, or a list of posts."""
    if isinstance(cell, str) and cell.startswith(("[", "array([")) and (printed := _LIST.fullmatch(cell)):
        cell = _printed_list(printed[1]) or cell
    text = SEPARATOR.join(map(_post, cell)) if isinstance(cell, list | tuple) else as_text(cell)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _printed_list(cell: str) -> list[str] | None:
    """The posts of a list that was saved as text: as JSON, or as Python or NumPy prints it."""
    if cell.startswith(("[{", '["')):
        for parse in (json.loads, ast.literal_eval) if cell[1] == "{" else (json.loads,):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError, UserError):
                return [_post(item) for item in parse(cell)]
    # NumPy prints no commas, and Python would read strings without them as one.
    items, end = [], 1
    while item := _PRINTED_ITEM.match(cell, end):
        items.append(item)
        end = item.end()
    quoted = [item[1] for item in items if item[1]]
    if cell[end:].strip(", \r\n") != "]" or not quoted:
        return None
    if any(item[2] for item in items):
        raise UserError("a list of posts was saved with ... in place of most of them; save it as JSON Lines or Parquet")
    with suppress(ValueError, SyntaxError):
        return ast.literal_eval(f"[{','.join(quoted)}]")
    return None


def _post(item: Any) -> str:
    """In a list, a post may be an object with its date and the like."""
    if not isinstance(item, dict):
        return as_text(item)
    texts = [value for name, value in item.items() if column_key(name) in TEXT_COLUMNS]
    if len(texts) != 1:
        raise UserError(f"a post is an object with the fields {list(item)[:12]}; exactly one must be named text")
    return as_text(texts[0])


def _end_to_end(parts: list[tuple[pa.LargeStringArray, np.ndarray]]) -> tuple[pa.LargeStringArray, np.ndarray]:
    posts, counts = zip(*parts, strict=True)
    return pa.concat_arrays(posts), offsets_of(np.concatenate(counts))


def _split(texts: pa.LargeStringArray) -> tuple[pa.LargeStringArray, np.ndarray]:
    pieces = pc.split_pattern(texts, SEPARATOR)
    posts, kept = whole_cells(pieces.values)
    return posts, np.diff(offsets_of(kept)[as_numpy(pieces.offsets)])
