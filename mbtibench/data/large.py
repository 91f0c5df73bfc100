"""A large file with a row per post and the labels in each. One pass finds its authors, and another their posts."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from mbtibench.core.arrays import as_arrow, as_numpy
from mbtibench.core.cache import Cache
from mbtibench.core.corpus import Corpus
from mbtibench.core.files import code_digest, digest
from mbtibench.data import authors, files, joined, labelling, posts, stamps, stream
from mbtibench.data.files import Table
from mbtibench.data.post_rows import PostRows, header_with_text
from mbtibench.data.stream import Stream
from mbtibench.spec.schema import DataSettings


def read_streamed(file: Path, settings: DataSettings, cache: Cache) -> tuple[Corpus, str] | None:
    """The corpus and its column of authors. None if the file is better read whole, or its rows name no authors."""
    if not stream.is_worth_streaming(file) or not (settings.max_posts or file.stat().st_size > files.MAX_BYTES):
        return None
    source = Stream.open(file, *header_with_text(settings, fewest_cells=2), settings.encoding)
    with_text = posts.text_columns(source.head, settings.text_column)
    author, id_column = authors.author_and_id_columns(source.head, settings)
    if author is None or len(with_text) > 1:
        return None
    possible = [author, id_column, *labelling.may_hold_labels(source.head, settings)]
    columns = [name for name in dict.fromkeys(possible) if name and name not in with_text]
    people = joined.people_in(_distinct_rows(source, columns, cache), settings, author, id_column)
    return joined.join(people, PostRows.of_stream(source, author, with_text[0]), settings, cache), author


def _distinct_rows(source: Stream, columns: list[str], cache: Cache) -> Table:
    """The first row with each combination of values in these columns."""
    names = [f"column-{position}" for position in range(len(columns))]

    def firsts(rows: pa.Table) -> pa.Table:
        grouped = rows.group_by(names).aggregate([("row", "min")])
        return grouped.select([*names, "row_min"]).rename_columns([*names, "row"])

    def read() -> dict[str, Any]:
        found, next_row = list[pa.Table](), source.header.row + 1
        for cells in source.batches(columns):
            numbers = as_arrow(next_row + np.arange(len(cells[0])))
            next_row += len(numbers)
            found.append(firsts(pa.table([*cells, numbers], [*names, "row"])))
            if sum(map(len, found)) > 2 * len(found[0]):  # merging at every batch would take quadratic time
                found = [firsts(pa.concat_tables(found))]
        rows = firsts(pa.concat_tables(found)).sort_by("row")
        texts = {name: source.decoded(rows[name].combine_chunks()) for name in names}
        return texts | {"rows": as_numpy(rows["row"].combine_chunks())}

    key = digest(stamps.stamp(source.file), columns, source.codec, code_digest("data"))
    arrays = cache.on_disk("posts", key, read)
    cells = zip(*(arrays[name].to_pylist() for name in names), strict=True)
    rows = zip(arrays["rows"].tolist(), map(list, cells), strict=True)
    return files.collect(columns, files.filled(rows), source.file.name)
