"""Tables as CSV, Markdown and LaTeX."""

import csv
import io
import re
from collections.abc import Callable, Sequence

from mbtibench.core.display import printable, spreadsheet_cell
from mbtibench.report.blocks import Table

_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")
_FIGURES = re.compile(r"[-+=\d.,\[\]()/ %]*")
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # at the start of a row, `\\` would take these as its own
)


def numeric_columns(table: Table) -> list[bool]:
    """Whether each column holds figures alone, and is set flush right."""
    return [all(_FIGURES.fullmatch(row[index]) for row in table.rows) for index in range(len(table.columns))]


def as_csv(table: Table) -> str:
    buffer = io.StringIO()
    rows = _escaped(table, lambda cell: cell if _NUMBER.fullmatch(cell) else spreadsheet_cell(cell))
    csv.writer(buffer, lineterminator="\n").writerows(rows)
    return buffer.getvalue()


def as_markdown(table: Table) -> str:
    head, *rows = _escaped(table, _markdown)
    rule = ["---:" if numeric else "---" for numeric in numeric_columns(table)]
    lines = [f"| {' | '.join(row)} |" for row in (head, rule, *rows)]
    return "\n".join([f"Table: {_markdown(_line(table.caption))}", "", *lines, ""])


def as_latex(table: Table) -> str:
    head, *rows = (" & ".join(row) + r" \\" for row in _escaped(table, _latex))
    alignment = "".join("r" if numeric else "l" for numeric in numeric_columns(table))
    opening = [r"% Needs \usepackage{booktabs}", r"\begin{table}", r"\centering"]
    opening += [rf"\caption{{{_latex(_line(table.caption))}}}", rf"\begin{{tabular}}{{{alignment}}}", r"\toprule"]
    return "\n".join([*opening, head, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""])


FORMATS = {"csv": as_csv, "md": as_markdown, "tex": as_latex}


def _escaped(table: Table, escape: Callable[[str], str]) -> list[Sequence[str]]:
    return [[escape(_line(cell)) for cell in row] for row in (table.columns, *table.rows)]


def _line(text: str) -> str:
    return " ".join(printable(text).split())


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", text)


def _latex(text: str) -> str:
    return text.translate(_LATEX)
