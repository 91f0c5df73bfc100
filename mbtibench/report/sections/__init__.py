"""The report's content, from the finding down to the details."""

from collections.abc import Sequence

from mbtibench.core.result import RunResult
from mbtibench.report.blocks import Caveat, Section, Table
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
    failed = [run for run in runs if run.status == "failed"]
    sections = [finding.section(ranked)]
    if failed or damaged:
        sections[0].blocks.append(Caveat(f"{len(failed)} failed and {len(damaged)} unreadable: see the last section."))

    done = {run.identity: run for run in runs if run.status == "ok"}
    for study in studies:
        own = [done[identity] for identity in study.runs if identity in done]
        if own and study.name in _STUDIES:
            title, blocks = _STUDIES[study.name]
            missing = [
                Caveat(f"{len(study.runs) - len(own)} of this study's {len(study.runs)} runs failed or are gone.")
            ]
            content = [*missing[: len(own) < len(study.runs)], *blocks(own, study.measured)]
            sections.append(Section(_name(study.name, sections), f"{title}, on {corpus.name(own[0])}", content))
    for board in ranked:
        content = boards.blocks(board, with_time=board is not ranked[0])  # the finding shows the first board's
        sections.append(Section(_name("board", sections), f"Ranking: {board.title}", content))
    for run in {run.data["content_sha256"]: run for run in done.values()}.values():
        sections.append(Section(_name("corpus", sections), f"The corpus: {corpus.name(run)}", corpus.blocks(run)))

    if failed or damaged:
        sections.append(Section("failures", "Failures", [Caveat(text) for text in damaged]))
        rows = [(run.model_name, run.task_name, str(run.config.get("seed", "")), run.error or "") for run in failed]
        if rows:
            sections[-1].blocks.append(Table("runs", "Runs that failed.", ("model", "task", "seed", "reason"), rows))
    return sections


def _name(kind: str, earlier: Sequence[Section]) -> str:
    return f"{kind}{1 + sum(section.name.startswith(kind) for section in earlier)}"
