"""Writes an output folder's report: one HTML page, and its tables and figures as files."""

import base64
from collections import Counter
from pathlib import Path
from typing import Any

import jinja2

from mbtibench.core.display import printable, warn
from mbtibench.core.errors import UserError
from mbtibench.core.files import draft_folder
from mbtibench.records import report_folder, store
from mbtibench.records import studies as study_records
from mbtibench.report import exports
from mbtibench.report.blocks import Block, Caveat, Picture, Section, Table
from mbtibench.report.canvas import render, style
from mbtibench.report.sections import StudySection, all_sections

PIXELS_PER_INCH = 120


def write_report(output_dir: Path, study_section: StudySection) -> Path:
    """Write the report of an output folder, and return its page."""
    damaged: list[str] = []
    runs = store.load_all(output_dir, damaged.append)
    if not runs:
        raise UserError(damaged[0] if damaged else f"{output_dir} holds no runs to report on")
    studies = study_records.load_all(output_dir, damaged.append)
    with style(), draft_folder(output_dir) as draft:
        sections = all_sections(runs, studies, study_section, [text.replace(f"{output_dir}/", "") for text in damaged])
        (draft / report_folder.PAGE).write_text(write_sections(sections, draft), encoding="utf-8")
        return report_folder.publish(draft, output_dir, warn)


def write_sections(sections: list[Section], folder: Path) -> str:
    """Write the tables and figures into a folder, and return the page."""
    numbers: Counter[str] = Counter()
    shown = [(section, [_write(block, section, folder, numbers) for block in section.blocks]) for section in sections]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        finalize=lambda value: printable(value).replace(" %", "\u00a0%") if type(value) is str else value,
    )
    return environment.get_template("page.html.j2").render(sections=shown)


def _write(block: Block, section: Section, folder: Path, numbers: Counter[str]) -> dict[str, Any]:
    """What the template needs to show a block."""
    if not isinstance(block, Table | Picture):
        return {"kind": "caveat", "text": block.text} if isinstance(block, Caveat) else {"kind": "text", "text": block}
    kind, file = "Table" if isinstance(block, Table) else "Figure", f"{section.name}-{block.name}"
    numbers[kind] += 1
    item = {"kind": kind, "number": numbers[kind], "file": file, "block": block}
    if isinstance(block, Table):
        for suffix, export in exports.FORMATS.items():
            (folder / f"{file}.{suffix}").write_text(export(block), encoding="utf-8")
        return item | {"numeric": exports.numeric_columns(block)}
    svg = render(block.figure, "svg")
    block.figure.set_layout_engine(None)  # the layout is half the work, and it is done
    (folder / f"{file}.svg").write_bytes(svg)
    (folder / f"{file}.png").write_bytes(render(block.figure, "png"))
    return item | {"svg": base64.b64encode(svg).decode(), "width": round(PIXELS_PER_INCH * block.figure.get_figwidth())}
