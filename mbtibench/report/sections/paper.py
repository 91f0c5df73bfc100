"""What goes into a paper as it is: each corpus's main table, and a paragraph on the methods."""

from mbtibench.report import cells, phrases
from mbtibench.report.across import notes_on_settings
from mbtibench.report.blocks import WITH_INTERVAL, Block, Passage, Table
from mbtibench.report.board import Board, Entry, names
from mbtibench.report.measures import measure_of
from mbtibench.report.methods import methods
from mbtibench.report.standards import usual_measure
from mbtibench.report.standing import contenders, marks

ROOM_FOR_TRAITS = 25  # characters of their names that fit in one column of a paper, beside the model and the mean


def blocks(board: Board, number: int) -> list[Block]:
    """For the leading board of the corpus with this number, counted from 1."""
    ending = "" if number == 1 else f"-{number}"
    caption = f"The methods on {phrases.corpus_name(board.run)}, written from the runs' records."
    return [main_table(board, f"main{ending}"), Passage(f"methods{ending}", caption, methods(board), stands_alone=True)]


def main_table(board: Board, name: str = "main") -> Table:
    """The corpus's usual metric, with the best and its ties marked in each column."""
    entries, labels = contenders(board), names(board)
    measure = usual_measure(entries)
    entries.sort(key=lambda entry: -measure.merit(entry.score(measure.mean) or 0))
    traits = [trait.name for trait in board.run.traits]
    if len(traits) > 1 and sum(max(len(trait), 4) + 1 for trait in traits) <= ROOM_FOR_TRAITS:
        metrics = {f"mean{WITH_INTERVAL}": measure.mean} | {trait: f"{trait}/{measure.name}" for trait in traits}
        opening = f"{measure.axis_title} on each trait, and its mean with a 95 % interval."
    else:
        task = board.run.task
        second = measure_of(task, task.headline if measure.name == task.second_opinion else task.second_opinion)
        metrics = {measure.title + WITH_INTERVAL: measure.mean, second.title: second.mean}
        opening = f"{measure.axis_title} with a 95 % interval, and {second.axis_title}, as means over the traits."
    columns = [_column(board, metric, metric == measure.mean) for metric in metrics.values()]
    rows = [[labels[entry], *(column[entry] for column in columns)] for entry in entries]
    rows += cells.baseline_rows(entries, metrics.values())
    notes = notes_on_settings({entry: labels[entry] for entry in entries})
    if len(entries) > 1:
        notes.insert(0, cells.MARKS_LEGEND)
    caption = " ".join([f"Test {opening}", *notes])
    return Table(name, caption, ["model", *metrics], rows, fits_one_column=True)


def _column(board: Board, metric: str, with_intervals: bool) -> dict[Entry, str]:
    measure = measure_of(board.run.task, metric)
    return {
        entry: cells.score_cell(measure, entry.score(metric), entry.intervals[metric] if with_intervals else None, mark)
        for entry, mark in marks(contenders(board), metric).items()
    }
