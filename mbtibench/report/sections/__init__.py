"""The report's content, from the finding down to the details."""

from collections.abc import Callable, Sequence

from mbtibench.records.record import Record
from mbtibench.records.report_folder import FOLDER
from mbtibench.records.studies import StudyRecord
from mbtibench.report import phrases
from mbtibench.report.across import across_corpora
from mbtibench.report.blocks import Block, Caveat, Exhibit, Picture, Section, Table
from mbtibench.report.board import Board, rank
from mbtibench.report.canvas import mark_as_synthetic
from mbtibench.report.sections import boards, corpus, finding, inspection, paper
from mbtibench.report.standing import leading_boards, precedence

ACROSS, PAPER = "corpora", "paper"  # the sections that a paper takes in
StudySection = Callable[[StudyRecord, Sequence[Record]], Section | None]  # from a study's record and its runs


def all_sections(
    runs: Sequence[Record], studies: Sequence[StudyRecord], study_section: StudySection, damaged: Sequence[str]
) -> list[Section]:
    """The finding, what a paper needs, the studies, the boards, the corpora and the failures."""
    done = {run.identity: run for run in runs if run.status == "ok"}
    runs_of = [[done[identity] for identity in study.runs if identity in done] for study in studies]
    shown = [study_section(study, own) if own else None for study, own in zip(studies, runs_of, strict=True)]
    controls = {identity for section in shown if section for identity in section.controls}
    ranked = sorted(rank(run for run in runs if run.identity not in controls), key=precedence)
    sections = [finding.section(ranked)]
    if ranked:
        _make_stand_alone(sections[0].blocks, ranked[0].runs)
    if across := across_corpora(ranked):
        sections.append(Section(ACROSS, "Across corpora", [across]))
    if leading := leading_boards(ranked):
        sections.append(_for_a_paper(leading))

    def add(kind: str, title: str, blocks: list[Block], its_runs: Sequence[Record]) -> None:
        _make_stand_alone(blocks, its_runs)
        sections.append(Section(f"{kind}{1 + sum(s.name.startswith(kind) for s in sections)}", title, blocks))

    for study, own, section in zip(studies, runs_of, shown, strict=True):
        if section:
            if missing := len(study.runs) - len(own):
                section.blocks.insert(
                    0, Caveat(f"{missing} of this study's {len(study.runs)} runs failed or are gone.")
                )
            doubt = "; overstates, since its rows are single posts" if own[0].unit == "posts" else ""
            add(section.name, f"{section.title}, on {phrases.corpus_name(own[0])}{doubt}", section.blocks, own)
    trees_drawn = inspection.runs_with_drawn_trees([block for section in sections for block in section.blocks])
    for board in ranked:
        with_time = board is not ranked[0]  # the finding shows the first board's
        add("board", f"Ranking: {board.title}", boards.blocks(board, with_time, trees_drawn), board.runs)
    for run in {run.data["content_sha256"]: run for run in done.values() if not run.has_shuffled_labels}.values():
        add(
            "corpus",
            f"The corpus: {phrases.corpus_name(run)}, {run.data['authors']:,} {run.unit}",
            corpus.blocks(run),
            [run],
        )

    failed = [run for run in runs if run.status == "failed"]
    if failed or damaged:
        sections[0].blocks.append(Caveat(f"{len(failed)} failed and {len(damaged)} unreadable: see the last section."))
        sections.append(_failures(failed, damaged))
    return sections


def _for_a_paper(leading: Sequence[Board]) -> Section:
    found: list[Block] = [f"To compile these into a PDF, run pdflatex {PAPER}.tex in the folder {FOLDER}."]
    for number, board in enumerate(leading, 1):
        blocks = paper.blocks(board, number)
        _make_stand_alone(blocks, board.runs)
        found += blocks
    return Section(PAPER, "For a paper", found)


def _failures(failed: Sequence[Record], damaged: Sequence[str]) -> Section:
    rows = [(run.model_name, run.task_name, str(run.config.get("seed", "")), run.error or "") for run in failed]
    tables = [Table("runs", "Runs that failed.", ("model", "task", "seed", "reason"), rows)] if rows else []
    return Section("failures", "Failures", [*map(Caveat, damaged), *tables])


def _make_stand_alone(blocks: Sequence[Block], runs: Sequence[Record]) -> None:
    """Tables and figures are also files, which travel without the page around them."""
    for block in blocks:
        if isinstance(block, Exhibit) and not block.stands_alone:
            block.caption += f" Data: {phrases.setting(block.runs or runs)}."
        if isinstance(block, Picture) and runs[0].data["synthetic"]:
            mark_as_synthetic(block.figure)
        if isinstance(block, Table):
            block.is_synthetic = runs[0].data["synthetic"]
