"""Tables and paragraphs as LaTeX that compiles with any text in it, and stays within the page."""

import re
import textwrap
import unicodedata
from collections.abc import Sequence

from mbtibench.report.blocks import Passage, Score, Table, one_line

PACKAGES = r"\usepackage{booktabs,graphicx}"
# Sizes are in characters of the tables' type. They keep that type legible; `_SHRINK_TO_FIT` takes up the rest.
PAGE_WIDTH, GAP = 110, 2
TEXT_WIDTH, NARROW_TEXT_WIDTH, TITLE_WIDTH = 28, 17, 12  # longer cells are wrapped
PAGE_LINES, CELL_LINES = 36, 20
_SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
_DAGGER = r"\ensuremath{^\dagger}"
_ESCAPES = (
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # at the start of a row, `\\` would take these as its own
    | {"²": r"\textsuperscript{2}", "†": _DAGGER}
)
_PDFLATEX_HAS = frozenset("ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝßàáâãäåæçèéêëìíîïñòóôõöøùúûüýÿĆćČčĞğŁłŃńŐőŒœŘřŚśŞşŠšŽž–—‘’“”…")
_LONGEST_WORD = 20
_PIECE = re.compile(r"[A-Za-z0-9]{1,12}[-_.,;/=]?|.")  # of a longer word, which may break after each
Row = list[list[str]]  # the lines of each cell


def as_table(table: Table) -> str:
    """One float, or several if the table is wider or longer than a page."""
    numeric = table.numeric_columns
    widest = NARROW_TEXT_WIDTH if table.fits_one_column else TEXT_WIDTH
    rows = [[[cell] if numeric[i] else _wrapped(cell, widest) for i, cell in enumerate(row)] for row in table.rows]
    widths = [max((len(line) for row in rows for line in row[i]), default=0) for i in range(len(numeric))]
    titles = [_wrapped(title, max(width, TITLE_WIDTH)) for title, width in zip(table.columns, widths, strict=True)]
    widths = [max([width, *map(len, title)]) + GAP for width, title in zip(widths, titles, strict=True)]
    # Flush left, a baseline's score stands under the other scores, and not under their intervals.
    sides = ["r" if numeric[i] and not ranged else "l" for i, ranged in enumerate(table.interval_columns)]

    def line(row: Row, columns: Sequence[int], anchor: str) -> str:
        return " & ".join(_stacked(row[index], sides[index], anchor) for index in columns) + r" \\"

    environment, floats = "table" if table.fits_one_column else "table*", []
    parts = [(columns, own) for columns in _column_groups(widths, numeric) for own in _pages(rows)]
    for number, (columns, own) in enumerate(parts, 1):
        caption = table.caption + (f" Part {number} of {len(parts)}." if len(parts) > 1 else "")
        floats += [
            rf"\begin{{{environment}}}",
            r"\centering",
            rf"\caption{{{prose(caption)}}}",
            r"\smallskip\footnotesize\setlength{\tabcolsep}{3pt}",
            _SHRINK_TO_FIT,
            rf"\begin{{tabular}}{{{''.join(sides[index] for index in columns)}}}",
            r"\toprule",
            line(titles, columns, "b"),
            r"\midrule",
            *(line(row, columns, "t") for row in own),
            r"\bottomrule",
            r"\end{tabular}}",
            rf"\end{{{environment}}}",
        ]
    return "\n".join([f"% Needs {PACKAGES}", *floats, ""])


def as_passage(passage: Passage) -> str:
    """A paragraph that keeps within a narrow column."""
    return "\n".join([r"\begin{sloppypar}", prose(passage.text), r"\end{sloppypar}", ""])


def document(names: Sequence[str]) -> str:
    """A paper in two columns that takes in these files."""
    opening = [r"\documentclass[twocolumn]{article}", PACKAGES, r"\begin{document}"]
    return "\n".join([*opening, *(rf"\input{{{name}}}" for name in names), r"\end{document}", ""])


def prose(text: str) -> str:
    """Running text. A long word, such as a file's name, may break within."""
    words = unicodedata.normalize("NFC", one_line(text)).split()
    return " ".join(map(_breakable, words)).replace(r" \%", r"\,\%")


def escaped(text: str) -> str:
    """Text that LaTeX prints as it is."""
    return "".join(map(_character, unicodedata.normalize("NFC", text)))


def _breakable(word: str) -> str:
    if len(word) <= _LONGEST_WORD and all(map(_is_known, word)):
        return escaped(word)
    return r"\allowbreak{}".join(map(escaped, _PIECE.findall(word)))


def _is_known(character: str) -> bool:
    return character.isascii() or character in _PDFLATEX_HAS or character in _ESCAPES


def _character(character: str) -> str:
    if _is_known(character):
        return _ESCAPES.get(character, character)
    # pdfLaTeX would stop at it, and gets its number. XeLaTeX and LuaLaTeX set it, if the paper's font has it.
    return rf"\ifdefined\Umathchar{{}}{character}\else{{[U+{ord(character):04X}]}}\fi{{}}"


def _wrapped(text: str, width: int) -> list[str]:
    line = one_line(text)
    longest_word = min(max(map(len, line.split()), default=0), TEXT_WIDTH)
    return textwrap.wrap(line, max(width, longest_word, len(line) // CELL_LINES)) or [""]


def _stacked(lines: Sequence[str], side: str, anchor: str) -> str:
    if len(lines) == 1:
        return _cell(lines[0])
    stack = r"\\".join(map(escaped, lines))
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{stack}\end{{tabular}}"


def _cell(cell: str) -> str:
    if not isinstance(cell, Score):
        return _with_minus_sign(escaped(one_line(cell)))
    text = _with_minus_sign(escaped(cell.value))
    if cell.mark:
        text = rf"\textbf{{{text}}}" if cell.mark == "best" else rf"{text}\rlap{{{_DAGGER}}}"
    if cell.interval:
        low, high = map(_with_minus_sign, cell.interval)
        text += rf"\enspace{{\scriptsize[{low}, {high}]}}"
    return text


def _with_minus_sign(text: str) -> str:
    return re.sub(r"^-(?=[\d.]+$)", r"\\ensuremath{-}", text)


def _column_groups(widths: Sequence[int], numeric: Sequence[bool]) -> list[list[int]]:
    """The columns of each part of a table. Every part starts with those that name the rows."""
    first_text = numeric.index(False) if False in numeric else 0
    names = list(range(first_text + 1))
    while len(names) < len(widths) and not numeric[len(names)] and sum(widths[: len(names) + 1]) < 0.6 * PAGE_WIDTH:
        names.append(len(names))
    groups = [list(names)]
    for index in range(len(names), len(widths)):
        if groups[-1] != names and sum(widths[each] for each in (*groups[-1], index)) > PAGE_WIDTH:
            groups.append(list(names))
        groups[-1].append(index)
    return groups


def _pages(rows: Sequence[Row]) -> list[list[Row]]:
    """The rows of each part of a table. A `longtable` would not work in a paper of two columns."""
    pages: list[list[Row]] = [[]]
    lines = 0
    for row in rows:
        height = max(map(len, row))
        if lines + height > PAGE_LINES:
            pages.append([])
            lines = 0
        pages[-1].append(row)
        lines += height
    return pages
