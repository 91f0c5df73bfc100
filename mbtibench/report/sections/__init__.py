"""The report's content, from the finding down to the details."""

from collections.abc import Sequence

from mbtibench.core.result import RunResult
from mbtibench.report.blocks import Block, Caveat, Picture, Section, Table
from mbtibench.report.board import rank
from mbtibench.report.records import StudyRecord
from mbtibench.report.sections import boards, corpus, essay_study, finding, leaderboard, tree_study

_STUDIES = {
    "tree_study": ("The decision-tree study", tree_study.blocks),
    "essay_study": ("The essay study", essay_study.blocks),
    "leaderboard": ("Beside the published leaderboard", leaderboard.blocks),
}


def all_sections(runs: Sequence[RunResult], studies: Sequence[StudyRecord], damaged: Sequence[str]) -> list[Section]:
    ranked = sorted(rank(runs), key=finding.precedence)
    done = {run.identity: run for run in runs if run.status == "ok"}
    sections = [finding.section(ranked)]
    if ranked:
        _mark_if_synthetic(sections[0].blocks, ranked[0].entries[0].runs[0])

    def add(kind: str, title: str, blocks: list[Block], run: RunResult) -> None:
        _mark_if_synthetic(blocks, run)
        sections.append(Section(f"{kind}{1 + sum(s.name.startswith(kind) for s in sections)}", title, blocks))

    for study in studies:
        own = [done[identity] for identity in study.runs if identity in done]
        if own and study.name in _STUDIES:
            title, content = _STUDIES[study.name]
            blocks = content(own, study.measured)
            if missing := len(study.runs) - len(own):
                blocks.insert(0, Caveat(f"{missing} of this study's {len(study.runs)} runs failed or are gone."))
            doubt = "; overstates, since its rows are single posts" if own[0].unit == "posts" else ""
            add(study.name, f"{title}, on {corpus.name(own[0])}{doubt}", blocks, own[0])
    for board in ranked:
        blocks = boards.blocks(board, with_time=board is not ranked[0])  # the finding shows the first board's
        add("board", f"Ranking: {board.title}", blocks, board.entries[0].runs[0])
    for run in {run.data["content_sha256"]: run for run in done.values()}.values():
        add("corpus", f"The corpus: {corpus.name(run)}", corpus.blocks(run), run)

    failed = [run for run in runs if run.status == "failed"]
    if failed or damaged:
        sections[0].blocks.append(Caveat(f"{len(failed)} failed and {len(damaged)} unreadable: see the last section."))
        sections.append(_failures(failed, damaged))
    return sections


def _failures(failed: Sequence[RunResult], damaged: Sequence[str]) -> Section:
    rows = [(run.model_name, run.task_name, str(run.config.get("seed", "")), run.error or "") for run in failed]
    tables = [Table("runs", "Runs that failed.", ("model", "task", "seed", "reason"), rows)] if rows else []
    return Section("failures", "Failures", [*map(Caveat, damaged), *tables])


def _mark_if_synthetic(blocks: Sequence[Block], run: RunResult) -> None:
    """Tables and figures are also files, which travel without the page around them."""
    for block in blocks if run.data["synthetic"] else ():
        if isinstance(block, Table | Picture) and "synthetic" not in block.caption.lower():
            block.caption += " Synthetic data."
        if isinstance(block, Picture):
            block.figure.text(0.997, 0.003, "synthetic data", ha="right", va="bottom", size=6, color="#666666")
