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
    """The corpus that the same table would give as a file. A column `id`, or pandas' index, holds the user's ids."""
    if settings.labels_path or settings.test_path:
        raise UserError("labels_path and test_path go with a file; merge the labels into your table, or save it first")
    table = table_of(frame, settings.title or NAME, *post_rows.header_with_text(settings, 1))
    settings = layout.with_usual_ids(settings, table, [column_key(_index_name(frame)), "id"])
    corpus = layout.from_table(table, settings, labelled=labelled).corpus
    column = column_key(corpus.id_title)
    given = dict(zip(table.texts(column), table.columns[column], strict=True)) if column in table.columns else {}
    return replace(corpus, given_ids=given, read_with=settings_of(settings))


def _index_name(frame: Any) -> Any:
    """Of the column that a pandas index becomes. One without a name counts too, once its rows have been moved."""
    index = getattr(frame, "index", None)
    if index is None or index.nlevels > 1:
        return None
    is_in_order = index.tolist() == list(range(len(index)))
    return index.name if index.name is not None or is_in_order or not index.is_unique else "id"


def _as_arrow(frame: Any) -> pa.Table:
    try:
        if (name := _index_name(frame)) is not None and column_key(name) not in map(column_key, frame.columns):
            frame = frame.reset_index(names=name)
        table = pa.table(frame)
    except (pa.ArrowException, ValueError, TypeError) as error:
        reason = error.args[-1]
        raise UserError(f"the table cannot be read; give each column one type and one name ({reason})") from None
    return table.drop_columns([name for name in table.column_names if name.startswith("__index_level_")])
