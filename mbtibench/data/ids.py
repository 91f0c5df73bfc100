"""The user's own ids: reading them with a corpus, and finding their authors again."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace

from mbtibench.core.corpus import Corpus
from mbtibench.data.files import Table


def name_key(name: str) -> str:
    """Equal for the ways in which one name may be typed or saved."""
    key = unicodedata.normalize("NFC", name).casefold().removeprefix("@")
    return key.removesuffix(".0") if key.removesuffix(".0").isdecimal() else key


def without_zeros(name: str) -> str:
    """`name_key`, as it is once a spreadsheet has taken the name for a number."""
    return re.sub(r"^0+(?=\d+$)", "", name_key(name))


def without_txt(name: str) -> str:
    """The id that a text file's name stands for."""
    return name[:-4] if name.lower().endswith(".txt") else name


def with_ids(rows: Corpus, table: Table, column: str) -> Corpus:
    """A table's rows with the ids in this column."""
    ids = table.texts(column)
    if "" in ids:
        raise table.error(ids.index(""), f"column {column!r} is empty; every row needs its id")
    return replace(rows, user_ids=ids, id_column=column, id_title=table.spellings.get(column, column))


def finder(ids: Sequence[str]) -> Callable[[str], int | None]:
    """Gives an id's position, forgiving as much in its spelling as leaves the ids distinct."""
    key = next(key for key in (without_zeros, name_key, str) if len(set(map(key, ids))) == len(set(ids)))
    # A test file may repeat a training author, who then is the earlier one.
    positions = {key(name): position for position, name in reversed(list(enumerate(ids)))}
    # `export` puts an apostrophe before what a spreadsheet would run as a formula.
    return lambda cell: positions.get(key(cell), positions.get(key(cell.removeprefix("'"))))
