"""What the runs show, in a few sentences: what won, by how much over guessing, and at what cost."""

from collections.abc import Sequence

from mbtibench.report import cells, naming, phrases
from mbtibench.report.blocks import Block, Caveat, Section, listed
from mbtibench.report.board import Board, Entry, names
from mbtibench.report.measures import measure_of
from mbtibench.report.sections import boards
from mbtibench.report.standards import usual_measure
from mbtibench.report.standing import contenders, leading_boards, precedence

MOST_NAMED = 4


def section(ranked: Sequence[Board]) -> Section:
    """The most trustworthy board gives the title, and each further corpus a paragraph."""
    if not ranked:
        return Section("finding", "No run succeeded")
    leading = leading_boards(ranked) or [min(ranked, key=precedence)]
    found: list[Block] = []
    for board in leading:
        opening = "" if board is leading[0] else f"{_headline(board)}. "
        found.append(opening + " ".join(filter(None, [_score(board), _rivals(board), _cost(board)])))
        found += _caveats(board, ranked)
    found += boards.time_figure(leading[0])
    return Section("finding", _headline(leading[0]), found)


def _entries(board: Board) -> list[Entry]:
    """Controls count only where there is nothing else."""
    return contenders(board) or [entry for entry in board.entries if entry.rank is not None]


def _tied_with_the_best(board: Board) -> list[Entry]:
    best, *others = _entries(board)
    return [entry for entry in others if entry.rank == best.rank]


def _hardest_baseline(board: Board) -> tuple[str, float]:
    task = board.run.task
    levels = cells.baselines(board.entries, task.headline)
    if task.guessing is not None:
        levels.setdefault("chance", task.guessing)
    name = max(levels, key=lambda name: task.merit(levels[name]))
    return _as_a_noun(name), levels[name]


def _as_a_noun(baseline: str) -> str:
    return baseline if baseline == "chance" else f"the {baseline}"


def _headline(board: Board) -> str:
    best, measure = _entries(board)[0], measure_of(board.run.task)
    baseline, level = _hardest_baseline(board)
    place, score = (
        f"On {phrases.corpus_name(board.run)}",
        f"{measure.text(best.headline)}{measure.unit} {measure.title}",
    )
    if min(map(measure.merit, best.intervals[measure.mean])) <= measure.merit(level):
        against = f"{measure.text(level)}{measure.unit}"
        return f"{place}, no model clearly beats {baseline}: the best has {score}, against {against}"
    verb = "shares the lead with" if _tied_with_the_best(board) else "leads with"
    if len(_entries(board)) == 1:
        verb = "scores"
    margin = measure.text(abs(best.headline - level)) + (" points" if measure.unit else "")
    doubt = ", which overstates" if naming.overstatements(board.run) else ""
    return f"{place}, {names(board)[best]} {verb} {score}, {margin} better than {baseline}{doubt}"


def _score(board: Board) -> str:
    best, task = _entries(board)[0], board.run.task
    low, high = map(task.text, best.intervals[task.headline])
    sentences = [
        f"The score is that of {names(board)[best]} on held-out {board.run.unit}, averaged over the traits "
        f"({phrases.setting(board.runs)}). Its 95 % interval is {low} to {high}{_against(board, task.headline)}."
    ]
    others = dict.fromkeys([usual_measure(_entries(board)), measure_of(task, task.second_opinion)])
    for other in others:
        if other.mean != task.headline and (value := best.score(other.mean)) is not None:
            sentences.append(f"Its {other.title} is {other.text(value)}{other.unit}{_against(board, other.mean)}.")
    return " ".join(sentences)


def _against(board: Board, metric: str) -> str:
    measure = measure_of(board.run.task, metric)
    levels = cells.baselines(board.entries, metric).items()
    scores = listed([f"{measure.text(level)} for {_as_a_noun(name)}" for name, level in levels])
    return f", against {scores}" + ("" if measure.higher_is_better else "; lower is better")


def _rivals(board: Board) -> str:
    labels, (best, *others), task = names(board), _entries(board), board.run.task
    if tied := [labels[entry] for entry in _tied_with_the_best(board)]:
        rivals = listed(tied) if len(tied) <= MOST_NAMED else f"{len(tied)} other entries"
        return f"A paired test cannot tell {labels[best]} from {rivals}."
    if others:
        return f"Next is {labels[others[0]]} with {task.text(others[0].headline)}, which a paired test finds worse."
    return ""


def _cost(board: Board) -> str:
    labels, (best, *others) = names(board), _entries(board)
    if best.seconds is None:
        return "Its cost is not known."
    text = f"Training and testing {labels[best]} took {phrases.duration(best.seconds)} on {best.processor}"
    tied = _tied_with_the_best(board)
    if times := {entry: entry.seconds for entry in tied or others[:1] if entry.seconds is not None}:
        quickest = min(times, key=times.__getitem__)
        which = ", the quickest of those tied with it," if len(tied) > 1 else ""
        text += f"; {labels[quickest]}{which} took {phrases.duration(times[quickest])}"
    return f"{text}."


def _caveats(board: Board, others: Sequence[Board]) -> list[Block]:
    run, found = board.run, []
    if run.data["synthetic"]:
        found.append("The data is synthetic, with a planted signal. These scores say nothing about real people.")
    if run.mask == "none":
        found.append("Type names were not masked, so a model can score by reading the label in the text.")
    elif run.mask == "unknown":
        found.append("These predictions were made elsewhere, and it is not known whether type names were masked.")
    elif leak := next(filter(None, (_unmasked_pair(board, other) for other in others)), None):
        masked, unmasked = (run.task.text(entry.headline) + run.task.unit for entry in leak)
        found.append(
            f"With type names left in the text, {names(board)[leak[0]]} scores {unmasked}, "
            f"against {masked} with {naming.masking(run)}. Unmasked scores include reading the label."
        )
    return [Caveat(text) for text in (*found, *board.notes)]


def _unmasked_pair(board: Board, other: Board) -> tuple[Entry, Entry] | None:
    """The best masked entry that also ran unmasked, with the same settings on the same data and splits."""

    def key(entry: Entry) -> list[object]:
        identity, splits = entry.runs[0].identity_parts, {run.data["split_sha256"] for run in entry.runs}
        return [identity.data, identity.model, identity.task, identity.split, splits]

    if other.run.mask != "none":
        return None
    return next(((a, b) for a in _entries(board) for b in other.entries if key(a) == key(b)), None)
