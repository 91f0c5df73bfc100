"""The table that papers print: models down, corpora across, each corpus in its own metric."""

from collections.abc import Sequence

from mbtibench.report import cells, naming, phrases
from mbtibench.report.blocks import WITH_INTERVAL, Table, listed
from mbtibench.report.board import Board, Entry, group_by
from mbtibench.report.standards import usual_measure
from mbtibench.report.standing import contenders, leading_boards, marks

Column = dict[str, str]  # cells, by the name of their row


def across_corpora(boards: Sequence[Board]) -> Table | None:
    """None unless the boards are of several corpora."""
    leading = leading_boards(boards)
    if len({(board.run.data["name"], _file_of(board)) for board in leading}) < 2:
        return None
    by_board = [contenders(board) for board in leading]
    row_of = _row_names(by_board)
    models = [_model_cells(entries, row_of) for entries in by_board]
    baselines = [_baseline_cells(entries) for entries in by_board]
    rows = [*_rows(models, sorted(set(row_of.values()))), *_rows(baselines, [name for c in baselines for name in c])]

    names, measures = _column_names(leading), [usual_measure(entries) for entries in by_board]
    titles = [f"{name}: {measure.title}{WITH_INTERVAL}" for name, measure in zip(names, measures, strict=True)]
    settings = [
        f"{name}: {measure.axis_title}; {phrases.setting(board.runs, with_name=False)}."
        for name, measure, board in zip(names, measures, leading, strict=True)
    ]
    opening = "Each model on each corpus, as the mean over its traits with a 95 % interval."
    caption = " ".join([opening, cells.MARKS_LEGEND, *settings, *notes_on_settings(row_of)])
    return Table("scores", caption, ["model", *titles], rows, stands_alone=True)


def _file_of(board: Board) -> object:
    """The same under every task, though each may leave out other authors."""
    return board.run.identity_parts.files.get("data", board.run.data["sha256"])


def _model_cells(entries: Sequence[Entry], row_of: dict[Entry, str]) -> Column:
    measure = usual_measure(entries)
    mark_of = marks(entries, measure.mean)
    return {row_of[entry]: cells.with_interval(entry, measure.mean, mark_of[entry]) for entry in entries}


def _baseline_cells(entries: Sequence[Entry]) -> Column:
    rows = cells.baseline_rows(entries, [usual_measure(entries).mean])
    return {row[0]: row[1] for row in rows}


def _rows(columns: Sequence[Column], names: Sequence[str]) -> list[list[str]]:
    return [[name, *(column.get(name, "") for column in columns)] for name in dict.fromkeys(names)]


def _row_names(by_board: Sequence[Sequence[Entry]]) -> dict[Entry, str]:
    """A model has one row, unless a corpus ranks several of its settings: test scores must not pick one of those."""
    found: dict[Entry, str] = {}
    everyone = [entry for entries in by_board for entry in entries]
    for same_model in group_by(everyone, lambda entry: (entry.runs[0].model_name, entry.task.suffix)):
        if all(len(set(same_model) & set(entries)) < 2 for entries in by_board):
            labels = [naming.labels(entry.runs[:1])[0] for entry in same_model]
        else:
            labels = naming.labels([entry.runs[0] for entry in same_model], ignored=("task.name", "task.cut"))
        found |= {entry: label + entry.task.suffix for entry, label in zip(same_model, labels, strict=True)}
    return found


def notes_on_settings(row_of: dict[Entry, str]) -> list[str]:
    """Sentences on the rows whose settings were chosen, or are not the same in every column, and on refusals."""
    chosen, varied = [], []
    for row in group_by(row_of, row_of.__getitem__):
        if any(entry.is_chosen for entry in row):
            chosen.append(row_of[row[0]])
        elif any(entry.runs[0].identity_parts.model != row[0].runs[0].identity_parts.model for entry in row):
            varied.append(row_of[row[0]])
    kinds = {"were chosen on validation": chosen, "differ between the corpora": varied}
    notes = [f"The settings of {listed(names)} {how}." for how, names in kinds.items() if names]
    return notes + [
        f"{row_of[entry]}: {entry.refusals}, scored as the baseline's guess." for entry in row_of if entry.refusals
    ]


def _column_names(boards: Sequence[Board]) -> list[str]:
    names = [phrases.corpus_name(board.run) for board in boards]
    details = [f"{board.run.task_name}, {board.run.data['authors']:,} {board.run.unit}" for board in boards]
    for additions in (details, [f"column {number}" for number in range(1, len(boards) + 1)]):
        names = [
            name if names.count(name) == 1 else f"{name} ({more})" for name, more in zip(names, additions, strict=True)
        ]
    return names
