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
from mbtibench.report import exports, latex
from mbtibench.report.blocks import Block, Caveat, Exhibit, Passage, Picture, Section, Table, as_score
from mbtibench.report.canvas import render, style
from mbtibench.report.sections import ACROSS, PAPER, StudySection, all_sections

PIXELS_PER_INCH = 140
FORMAT_NAMES = {"csv": "CSV", "md": "Markdown", "tex": "LaTeX", "svg": "SVG", "png": "PNG"}
_KINDS = {Table: "Table", Picture: "Figure", Passage: "Paragraph"}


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
    for_a_paper = [section for section in sections if section.name in (ACROSS, PAPER)]
    if files := [_file_name(b, section) for section in for_a_paper for b in section.blocks if isinstance(b, Exhibit)]:
        (folder / f"{PAPER}.tex").write_text(latex.document(files), encoding="utf-8")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        finalize=lambda value: printable(value).replace(" %", "\u00a0%") if _is_plain_text(value) else value,
    )
    template = environment.get_template("page.html.j2")
    return template.render(sections=shown, folder=report_folder.FOLDER, format_names=FORMAT_NAMES, as_score=as_score)


def _is_plain_text(value: object) -> bool:
    """A macro's output is markup already."""
    return isinstance(value, str) and not hasattr(value, "__html__")


def _write(block: Block, section: Section, folder: Path, numbers: Counter[str]) -> dict[str, Any]:
    """What the template needs to show a block."""
    if isinstance(block, str):
        return {"kind": "text", "text": block}
    if isinstance(block, Caveat):
        return {"kind": "caveat", "text": block.text}
    kind, file = _KINDS[type(block)], _file_name(block, section)
    numbers[kind] += 1
    item = {"kind": kind, "number": numbers[kind], "file": file, "block": block}
    if isinstance(block, Picture):
        contents = _rendered(block)
        item["svg"] = base64.b64encode(contents["svg"]).decode()
        item["width"] = round(PIXELS_PER_INCH * block.figure.get_figwidth())
    else:
        contents = {suffix: text.encode() for suffix, text in exports.files_of(block).items()}
    for suffix, content in contents.items():
        (folder / f"{file}.{suffix}").write_bytes(content)
    return item | {"suffixes": list(contents)}


def _file_name(block: Exhibit, section: Section) -> str:
    return f"{section.name}-{block.name}"


def _rendered(picture: Picture) -> dict[str, bytes]:
    svg = render(picture.figure, "svg")
    picture.figure.set_layout_engine(None)  # the layout is half the work, and it is done
    return {"svg": svg, "png": render(picture.figure, "png")}
