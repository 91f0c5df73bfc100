"""The files of `predict`: reading new authors as a run read its own, and writing the answers as a table."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from mbtibench.core.corpus import Corpus
from mbtibench.core.display import spreadsheet_cell
from mbtibench.core.errors import UserError
from mbtibench.core.files import atomic_file
from mbtibench.data import frames, layout, post_rows
from mbtibench.data.encoding import open_text
from mbtibench.data.files import PARQUET, Table, column_key, existing_file, read_table
from mbtibench.data.posts import text_candidates
from mbtibench.records.record import Record
from mbtibench.spec.schema import DataSettings


def read_authors(source: Any, run: Record, given: DataSettings) -> Corpus:
    """From a table, a file or a folder. A setting that is not given is the run's, if the table has that column."""
    own = run.config["data"]
    given = replace(given, max_posts=given.max_posts or own.get("max_posts"))
    if frames.is_frame(source):
        return frames.read_frame(source, _as_the_run_read(own, given, frames.table_of(source, "")), labelled=False)
    path = Path(source).expanduser()
    if path.is_dir():
        return layout.read_corpus(path, given, labelled=False)
    own_text = _text_column(own)
    is_usual, wanted = post_rows.header_with_text(given, 1)

    def is_header(cells: list[str]) -> bool:
        return is_usual(cells) or (not given.text_column and bool(text_candidates(cells, own_text)))

    file = existing_file(path)
    if file.suffix.lower() == ".txt":
        text = open_text(file.read_bytes(), file.name, given.encoding).read()
        first_cells = [column_key(cell) for cell in text.partition("\n")[0].split("\t")]
        if len(first_cells) < 2 or not is_header(first_cells):  # a spreadsheet saves its tabs as .txt too
            return layout.from_texts([text], ids=[file.stem])
    table = read_table(file, is_header, wanted, given.encoding)
    settings = layout.with_usual_ids(_as_the_run_read(own, given, table), table, ["id"])
    return layout.from_table(table, settings, labelled=False).corpus


def answer_columns(answers: Sequence[Mapping[str, Any]], corpus: Corpus) -> dict[str, list[Any]]:
    """A row per author, with the user's ids first."""
    rows = []
    for answer in answers:
        row = {"type": answer["type"]} if answer["type"] else {}
        for name, trait in answer["traits"].items():
            row[f"{name}/predicted"] = trait.get("pole", trait.get("score"))
            row |= {f"{name}/p_{pole}": chance for pole, chance in list(trait.get("probabilities", {}).items())[1:]}
        rows.append(row | {"status": answer["author"]})
    return {corpus.id_title: corpus.own_ids()} | {name: [row[name] for row in rows] for name in rows[0]}


def check_output(path: Path) -> None:
    """Raise a UserError, before any work is done, if the answers cannot go there."""
    if path.suffix.lower() not in (".csv", *PARQUET):
        raise UserError(f"{path.name} must end in .csv or .parquet")
    if path.exists():
        raise UserError(f"{path} exists; name a new file")


def write_columns(columns: Mapping[str, list[Any]], path: Path) -> None:
    """As Parquet, or as CSV in which no text can run as a formula."""
    with atomic_file(path) as draft:
        if path.suffix.lower() in PARQUET:
            from pyarrow import parquet

            parquet.write_table(pa.table(columns), draft)
            return
        rows = [list(columns), *zip(*columns.values(), strict=True)]
        safe = [[spreadsheet_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]
        encoding = "utf-8" if str(safe).isascii() else "utf-8-sig"  # without the mark, Excel garbles accents
        with draft.open("w", newline="", encoding=encoding) as file:
            csv.writer(file).writerows(safe)


def _text_column(data: Mapping[str, Any]) -> Any:
    named = data.get("text_column")
    return tuple(named) if isinstance(named, list) else named


def _as_the_run_read(data: Mapping[str, Any], given: DataSettings, table: Table) -> DataSettings:
    inherited: dict[str, Any] = {}
    if text_candidates(table.columns, _text_column(data)):
        inherited["text_column"] = _text_column(data)
    for name in ("author_column", "id_column"):
        if data.get(name) and column_key(data[name]) in (*table.columns, "none"):
            inherited[name] = data[name]
    return replace(given, **{name: value for name, value in inherited.items() if not getattr(given, name)})
