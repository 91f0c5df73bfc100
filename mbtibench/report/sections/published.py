"""A board of a named corpus, beside the figures that others have published."""

from collections.abc import Mapping, Sequence

from mbtibench.report import cells
from mbtibench.report.blocks import WITH_INTERVAL, Block, Caveat, Table
from mbtibench.report.board import Board, Entry, names
from mbtibench.report.measures import Measure, measure_of
from mbtibench.report.standards import STANDARDS, Standard, differences, standard_of
from mbtibench.report.standing import contenders


def blocks(board: Board) -> list[Block]:
    """A table for each of the corpus's usual metrics. Nothing, if the corpus is not a named one."""
    entries = [entry for entry in contenders(board) if entry.runs[0].config["data"].get("name") in STANDARDS]
    if not entries:
        return []
    run, standard = entries[0].runs[0], next(filter(None, map(standard_of, entries)), None)
    if standard is None:
        usual = STANDARDS[run.config["data"]["name"]][0]
        title = measure_of(run.task, usual.measures[0]).title
        return [Caveat(f"The published figures on {usual.title} are in {title}, which these runs do not have.")]
    verdict = _verdict(differences(run, standard), standard)
    measures = [measure_of(run.task, name) for name in standard.measures]
    tables = [_table(entries, names(board), standard, measure, verdict) for measure in measures]
    return [*([Caveat(verdict)] if verdict else []), *tables]


def _verdict(unlike: Sequence[str], standard: Standard) -> str:
    if not standard.figures:
        return ""
    if unlike:
        return f"The conditions are not those of the published figures on {standard.title}: {'; '.join(unlike)}."
    return (
        f"The size of the data, the protocol and the masking match those published for {standard.title}. "
        "The files themselves cannot be checked."
    )


def _table(
    entries: Sequence[Entry], labels: Mapping[Entry, str], standard: Standard, measure: Measure, verdict: str
) -> Table:
    traits = [trait.name for trait in entries[0].runs[0].traits]
    by_trait = [f"{trait}/{measure.name}" for trait in traits]
    rows = [
        [labels[entry], "here", cells.with_interval(entry, measure.mean), *(cells.plain(entry, m) for m in by_trait)]
        for entry in entries
    ]
    rows += [[label, "here", *scores] for label, *scores in cells.baseline_rows(entries, [measure.mean, *by_trait])]
    for published in standard.figures:
        source = f"{published.source}, second-hand" if published.is_second_hand else published.source
        rows.append([published.system, source, *(published.scores.get(m, "") for m in (measure.mean, *by_trait))])
    sentences = [f"{measure.axis_title}, the usual metric on {standard.title}.", verdict, standard.note]
    if any(published.is_second_hand for published in standard.figures):
        sentences.append("A second-hand figure was not read in its own paper.")
    columns = ("model", "source", f"mean{WITH_INTERVAL}", *traits)
    return Table(f"published-{measure.name}", " ".join(filter(None, sentences)), columns, rows)
