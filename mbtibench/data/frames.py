"""A corpus from a table in memory: pandas', polars' or Arrow's."""

import hashlib
from dataclasses import replace
from typing import Any

import pyarrow as pa

from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import UserError
from mbtibench.core.settings import settings_of
from mbtibench.data import layout, post_rows
from mbtibench.data.files import IsHeader, Table, column_key, from_arrow
from mbtibench.spec.schema import DataSettings

NAME = "DataFrame"


def is_frame(value: Any) -> bool:
    """Whether Arrow can take it as a table."""
    return hasattr(value, "__arrow_c_stream__") and hasattr(value, "columns")


def table_of(frame: Any, name: str, is_header: IsHeader = any, wanted: str = "columns") -> Table:
    """Its rows count from 1."""
    return from_arrow(_as_arrow(frame), is_header, name, wanted)


def frame_digest(frame: Any) -> str:
    """Changes with any of its cells."""
    table, stream = _as_arrow(frame), pa.BufferOutputStream()
    with pa.ipc.new_stream(stream, table.schema) as writer:
        writer.write(table)
    return hashlib.sha256(stream.getvalue()).hexdigest()


def read_frame(frame: Any, settings: DataSettings, *, labelled: bool = True) -> Corpus:
    """The corpus that the same table would give as a file. A named index, or a column `id`, holds the user's ids."""
    if settings.labels_path or settings.test_path:
        raise UserError("labels_path and test_path go with a file; merge the labels into your table, or save it first")
    table = table_of(frame, settings.title or NAME, *post_rows.header_with_text(settings, 1))
    index_name = getattr(getattr(frame, "index", None), "name", None)
    settings = layout.with_usual_ids(settings, table, [column_key(index_name), "id"])
    corpus = layout.from_table(table, settings, labelled=labelled).corpus
    ids = table.columns.get(column_key(corpus.id_title), [None])
    return replace(corpus, has_whole_ids=all(type(cell) is int for cell in ids), read_with=settings_of(settings))


def _as_arrow(frame: Any) -> pa.Table:
    try:
        if getattr(getattr(frame, "index", None), "name", None) not in (None, *frame.columns):
            frame = frame.reset_index()
        table = pa.table(frame)
    except (pa.ArrowException, ValueError, TypeError) as error:
        raise UserError(
            f"the table cannot be read; give each column one type and one name ({error.args[-1]})"
        ) from None
    return table.drop_columns([name for name in table.column_names if name.startswith("__index_level_")])
