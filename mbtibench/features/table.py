"""Numbers that a user computed elsewhere, such as LIWC's output or embeddings, joined on the author's id."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from mbtibench.backend.devices import Placement
from mbtibench.core.display import some_ids
from mbtibench.core.errors import UserError
from mbtibench.core.files import digest, path_digest
from mbtibench.core.settings import Several
from mbtibench.core.tokens import Roster, Tokens
from mbtibench.data import labels, numbers
from mbtibench.data.authors import is_joining_header, joining_candidates
from mbtibench.data.files import Table, existing_file, read_table
from mbtibench.data.frames import frame_digest, table_of
from mbtibench.data.ids import finder, without_txt
from mbtibench.features.standardised import Standardised
from mbtibench.spec.schema import DataSettings


@dataclass
class OwnTable(Standardised):
    """The file may hold other authors too. A missing number counts as the training rows' mean."""

    path: str | None
    id_column: str | None
    columns: Several[str] | None

    reads_words: ClassVar[bool] = False
    caveat: ClassVar[str | None] = (
        "features=table: these numbers were computed elsewhere. We did not mask them, so they may hold the label"
    )

    def __post_init__(self) -> None:
        self._frame: Any = None

    def attach(self, instance: Any) -> None:
        self.path, self._frame = (str(instance), None) if isinstance(instance, str | Path) else (None, instance)

    def label(self) -> str:
        return f"{Path(self.path).name if self.path else 'own table'}, not masked"

    def check(self) -> None:
        if self._frame is None and self.path is None:
            raise UserError("features=table needs features.path: a file with an id and numbers for each author")

    def sources(self) -> dict[str, str]:
        self.check()
        return {"table": path_digest(existing_file(self.path)) if self.path else frame_digest(self._frame)}

    def values(self, tokens: Tokens, placement: Placement) -> np.ndarray:
        chosen = self.columns_.tolist() if hasattr(self, "columns_") else self.columns
        key = digest(self.sources(), self.id_column, tokens.key)
        table, rows, id_column = tokens.cache.in_memory("table", key, lambda: self._join(tokens.roster), keep=1)
        if chosen:
            names = [labels.named_column(table, name, "features.columns") for name in chosen]
        else:
            names = numbers.feature_columns(table, leaving_out=[id_column, *tokens.roster.label_names])
        self.columns_: np.ndarray = np.array(names)
        values = tokens.cache.in_memory("numbers", digest(key, names), lambda: numbers.read(table, names)[rows], keep=1)
        if hasattr(self, "centre_") and values.shape[1] != len(self.centre_):
            raise UserError(
                f"{table.file_name} has {values.shape[1]} numbers a row, and the model read {len(self.centre_)}"
            )
        return values

    def names(self) -> list[str] | None:
        return self.columns_.tolist() if len(self.columns_) == len(self.centre_) else None

    def _join(self, roster: Roster) -> tuple[Table, np.ndarray, str]:
        """The table, each author's row in it, and its column of ids."""
        settings = DataSettings(author_column=self.id_column or roster.id_column)
        is_header = partial(is_joining_header, settings=settings)
        wanted = "a column of ids (id, author, filename) and numbers; features.id_column names another"
        if self.path:
            table = read_table(self.path, is_header, wanted)
        else:
            table = table_of(self._frame, "the table of features", is_header, wanted)
        id_column = joining_candidates(table.columns, settings)[0]
        if self.id_column:
            id_column = labels.named_column(table, self.id_column, "features.id_column")
        if not roster.has_ids and "fingerprint" not in table.columns:  # with one, its ids are those of `export`
            raise UserError(
                "features=table joins on the authors' ids; set data.id_column to your corpus's column of them"
            )

        cells = table.texts(id_column)
        if not any(name.lower().endswith(".txt") for name in roster.ids):  # LIWC names each row after its file
            cells = [without_txt(cell) for cell in cells]
        first_row: dict[str, int] = {}
        for row, cell in enumerate(cells):
            if first_row.setdefault(cell, row) != row:
                raise table.error(row, f"column {id_column!r} repeats an id; give each author one row")
        rows = list(map(finder(cells), roster.ids))
        if missing := [name for name, row in zip(roster.ids, rows, strict=True) if row is None]:
            raise UserError(
                f"{table.file_name} lacks {len(missing)} of the authors in its column {id_column!r}: "
                f"{some_ids(missing, 5)!r}; features.id_column names another column"
            )
        return table, np.array(rows), id_column
