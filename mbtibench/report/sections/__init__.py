"""The report's content, from the finding down to the details."""

from collections.abc import Callable, Sequence

from mbtibench.records.record import Record
from mbtibench.records.studies import StudyRecord
from mbtibench.report.blocks import Block, Caveat, Picture, Section, Table
from mbtibench.report.board import rank
from mbtibench.report.sections import boards, corpus, finding

StudySection = Callable[[StudyRecord, Sequence[Record]], Section | None]  # from a study's record and its runs


def all_sections(
    runs: Sequence[Record], studies: Sequence[StudyRecord], study_section: StudySection, damaged: Sequence[str]
) -> list[Section]:
    """The finding, the studies, the boards, the corpora and the failures."""
    ranked = sorted(rank(runs), key=finding.precedence)
    done = {run.identity: run for run in runs if run.status == "ok"}
    sections = [finding.section(ranked)]
    if ranked:
        _mark_if_synthetic(sections[0].blocks, ranked[0].entries[0].runs[0])

    def add(kind: str, title: str, blocks: list[Block], run: Record) -> None:
        _mark_if_synthetic(blocks, run)
        sections.append(Section(f"{kind}{1 + sum(s.name.startswith(kind) for s in sections)}", title, blocks))

    for study in studies:
        own = [done[identity] for identity in study.runs if identity in done]
        if own and (section := study_section(study, own)):
            if missing := len(study.runs) - len(own):
                section.blocks.insert(
                    0, Caveat(f"{missing} of this study's {len(study.runs)} runs failed or are gone.")
                )
            doubt = "; overstates, since its rows are single posts" if own[0].unit == "posts" else ""
            add(section.name, f"{section.title}, on {corpus.name(own[0])}{doubt}", section.blocks, own[0])
    for board in ranked:
        blocks = boards.blocks(board, with_time=board is not ranked[0])  # the finding shows the first board's
        add("board", f"Ranking: {board.title}", blocks, board.entries[0].runs[0])
    for run in {run.data["content_sha256"]: run for run in done.values() if not run.has_shuffled_labels}.values():
        add("corpus", f"The corpus: {corpus.name(run)}", corpus.blocks(run), run)

    failed = [run for run in runs if run.status == "failed"]
    if failed or damaged:
        sections[0].blocks.append(Caveat(f"{len(failed)} failed and {len(damaged)} unreadable: see the last section."))
        sections.append(_failures(failed, damaged))
    return sections


def _failures(failed: Sequence[Record], damaged: Sequence[str]) -> Section:
    rows = [(run.model_name, run.task_name, str(run.config.get("seed", "")), run.error or "") for run in failed]
    tables = [Table("runs", "Runs that failed.", ("model", "task", "seed", "reason"), rows)] if rows else []
    return Section("failures", "Failures", [*map(Caveat, damaged), *tables])


def _mark_if_synthetic(blocks: Sequence[Block], run: Record) -> None:
    """Tables and figures are also files, which travel without the page around them."""
    if not run.data["synthetic"]:
        return
    for block in blocks:
        if isinstance(block, Table | Picture) and "synthetic" not in block.caption.lower():
            block.caption += " Synthetic data."
        if isinstance(block, Picture):
            block.figure.text(0.997, 0.003, "synthetic data", ha="right", va="bottom", size=6, color="#666666")
