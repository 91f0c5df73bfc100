"""What the runs show, in a few sentences."""

from collections.abc import Sequence

from mbtibench.report.blocks import Block, Caveat, Section, listed
from mbtibench.report.board import Board, Entry
from mbtibench.report.naming import has_earlier_mask, masking, overstatements
from mbtibench.report.sections import boards, corpus
from mbtibench.report.terminal import percent

GUESSING = 0.5  # the macro-F1 of drawing each answer from the class shares: more than the majority's
_MASKS = ("strict", "published", "none", "unknown")  # the last is that of outside predictions with no fingerprint


def precedence(board: Board) -> tuple[object, ...]:
    """The most trustworthy board comes first: sound, real data, more of it, everyone, the strictest mask."""
    run = board.entries[0].runs[0]
    size = -run.data["authors"], run.data["content_sha256"], -run.task.clearest
    doubts = run.has_shuffled_labels, len(overstatements(run)), run.mask == "unknown", run.data["synthetic"]
    return *doubts, *size, _MASKS.index(run.mask), has_earlier_mask(run), -len(board.entries)


def section(ranked: Sequence[Board]) -> Section:
    """From boards in the order of `precedence`."""
    if not ranked:
        return Section("finding", "No run succeeded")
    by_corpus: dict[str, list[Board]] = {}
    for board in ranked:
        by_corpus.setdefault(board.entries[0].runs[0].data["content_sha256"], []).append(board)
    found: list[Block] = []
    for first, *others in by_corpus.values():
        found += [] if first is ranked[0] else [f"{_headline(first)}."]
        found += [_details(first), *_caveats(first, others)]
    found += boards.time_figure(ranked[0])
    return Section("finding", _headline(ranked[0]), found)


def _headline(board: Board) -> str:
    best = board.entries[0]
    baseline, name = best.score(f"baseline/{best.task.headline}") or 0, best.runs[0].model_name
    scores = f"{percent(best.headline)} % macro-F1 against {percent(baseline)} %"
    if best.intervals[best.task.headline][0] <= max(baseline, GUESSING):
        return f"On {corpus.name(best.runs[0])}, no model clearly beats guessing: at best {scores} for the majority"
    doubt = ", which overstates" if overstatements(best.runs[0]) else ""
    verb = "scores" if len(board.entries) == 1 else "shares the lead, with" if best.tied else "leads, with"
    return f"On {corpus.name(best.runs[0])}, {name} {verb} {scores} for the majority{doubt}"


def _details(board: Board) -> str:
    best, names = board.entries[0], boards.names(board)
    low, high = best.intervals[best.task.headline]
    text = (
        f"The score is that of {names[best]}, averaged over the traits, on held-out {best.runs[0].unit} "
        f"({board.title}). Its 95 % interval is {percent(low)} to {percent(high)}; "
        f"random guesses score about {GUESSING * 100:.0f}. "
        f"Its accuracy is {percent(best.score('mean/accuracy'))} %, where always guessing the majority gives "
        f"{percent(best.score('baseline/mean/accuracy'))} %."
    )
    if tied := [names[entry] for entry in board.entries[1:] if entry.rank == best.rank]:
        text += f" It cannot be told apart from {listed(tied) if len(tied) <= 4 else f'{len(tied)} other entries'}."
    return text


def _caveats(board: Board, others: Sequence[Board]) -> list[Block]:
    run, found = board.entries[0].runs[0], []
    if run.data["synthetic"]:
        found.append("The data is synthetic, with a planted signal. These scores say nothing about real people.")
    if run.mask == "none":
        found.append("Type names were not masked, so a model can score by reading the label in the text.")
    elif run.mask == "unknown":
        found.append("These predictions were made elsewhere, and it is not known whether type names were masked.")
    elif leak := next(filter(None, (_unmasked_pair(board, other) for other in others)), None):
        masked, unmasked = leak
        found.append(
            f"With type names left in the text, {boards.names(board)[masked]} scores {percent(unmasked.headline)} %, "
            f"against {percent(masked.headline)} % with {masking(run)}. Unmasked scores include reading the label."
        )
    return [Caveat(text) for text in (*found, *board.notes)]


def _unmasked_pair(board: Board, other: Board) -> tuple[Entry, Entry] | None:
    """The best masked entry that also ran unmasked, with the same settings on the same splits."""

    def key(entry: Entry) -> list[object]:
        identity = entry.runs[0].identity_parts
        return [identity.model, identity.task, identity.split, {run.data["split_sha256"] for run in entry.runs}]

    if other.entries[0].runs[0].mask != "none":
        return None
    return next(((a, b) for a in board.entries for b in other.entries if key(a) == key(b)), None)
