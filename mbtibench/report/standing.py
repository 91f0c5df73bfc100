"""Which boards and entries speak for a corpus, and who is best among them on any one measure."""

from collections.abc import Sequence

from mbtibench.evaluation import statistics
from mbtibench.report.blocks import Mark
from mbtibench.report.board import Board, Entry, group_by
from mbtibench.report.measures import measure_of
from mbtibench.report.naming import has_earlier_mask, overstatements

_MASKS = ("strict", "published", "none", "unknown")  # the last is that of outside predictions with no fingerprint


def precedence(board: Board) -> tuple[object, ...]:
    """The most trustworthy board comes first: sound, real data, more of it, everyone, the strictest mask."""
    run = board.run
    size = -run.data["authors"], run.data["content_sha256"], -run.task.clearest
    doubts = not contenders(board), len(overstatements(run)), run.mask == "unknown", run.data["synthetic"]
    breadth = -len(board.entries), -max(len(entry.runs) for entry in board.entries)
    return *doubts, *size, _MASKS.index(run.mask), has_earlier_mask(run), *breadth


def contenders(board: Board) -> list[Entry]:
    """The ranked entries, best first, without the controls: shuffled labels, and shares of the training rows."""
    return [entry for entry in board.entries if entry.rank is not None and not _is_a_control(entry)]


def leading_boards(boards: Sequence[Board]) -> list[Board]:
    """The most trustworthy board of each corpus and headline. No score plays a part in that choice."""
    in_order = sorted(filter(contenders, boards), key=precedence)
    alike = group_by(in_order, lambda board: (board.run.data["content_sha256"], board.run.task.headline))
    return [first for first, *_ in alike]


def marks(entries: Sequence[Entry], metric: str) -> dict[Entry, Mark]:
    """For entries of one board: the best on a metric, and those that a paired test cannot tell from it."""
    found: dict[Entry, Mark] = dict.fromkeys(entries, "")
    scores = {entry: score for entry in entries if (score := entry.score(metric)) is not None}
    if len(scores) < 2 or not all(metric in entry.resamples for entry in scores):
        return found
    merits = [measure_of(entry.task, metric).merit(score) for entry, score in scores.items()]
    p_values = statistics.paired_p_values(merits, [entry.resamples[metric] for entry in scores])
    for entry, merit, place in zip(scores, merits, statistics.ranks(merits, p_values), strict=True):
        if place == 1:
            found[entry] = "best" if merit == max(merits) else "tied"
    return found


def _is_a_control(entry: Entry) -> bool:
    run = entry.runs[0]
    return run.has_shuffled_labels or "protocol.train_share" in run.identity_parts.split
