"""Tables and paragraphs as files."""

import csv
import io
import re
from collections.abc import Iterator, Sequence

from mbtibench.core.display import spreadsheet_cell
from mbtibench.report import latex
from mbtibench.report.blocks import WITH_INTERVAL, Passage, Table, as_score, one_line

_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")


def files_of(block: Table | Passage) -> dict[str, str]:
    """The contents of a block's files, by their suffixes."""
    if isinstance(block, Passage):
        return {"md": f"{_markdown(block.text)}\n", "tex": latex.as_passage(block)}
    return {"csv": as_csv(block), "md": as_markdown(block), "tex": latex.as_table(block)}


def as_csv(table: Table) -> str:
    """A score, the ends of its interval and its mark each have a column."""
    columns = [column for index in range(len(table.columns)) for column in _csv_columns(table, index)]
    if table.is_synthetic:  # there is no caption to say so
        columns.append(["our data", *["synthetic"] * len(table.rows)])
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(map(_for_a_spreadsheet, zip(*columns, strict=True)))
    return buffer.getvalue()


def as_markdown(table: Table) -> str:
    """With the caption above it, as Pandoc reads one."""
    head, *rows = ([_markdown_cell(cell) for cell in row] for row in (table.columns, *table.rows))
    rule = ["---:" if numeric else "---" for numeric in table.numeric_columns]
    lines = [f"| {' | '.join(row)} |" for row in (head, rule, *rows)]
    return "\n".join([f"Table: {_markdown(table.caption)}", "", *lines, ""])


def _csv_columns(table: Table, index: int) -> Iterator[list[str]]:
    title, scores = table.columns[index].removesuffix(WITH_INTERVAL), [as_score(row[index]) for row in table.rows]
    yield [title, *(score.value for score in scores)]
    if any(score.interval for score in scores):
        for position, end in enumerate(("low", "high")):
            yield [f"{title} {end}", *(score.interval[position] if score.interval else "" for score in scores)]
    if any(score.mark for score in scores):
        yield [f"{title} mark", *(score.mark for score in scores)]


def _for_a_spreadsheet(row: Sequence[str]) -> list[str]:
    return [cell if _NUMBER.fullmatch(cell) else spreadsheet_cell(cell) for cell in map(one_line, row)]


def _markdown_cell(cell: str) -> str:
    score = as_score(cell)
    if score.mark != "best":
        return _markdown(cell)
    return f"**{score.value}** {_markdown(score.brackets)}".rstrip()


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", one_line(text))
