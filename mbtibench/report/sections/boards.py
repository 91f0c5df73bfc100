"""One board of comparable runs."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from mbtibench.records.record import Record
from mbtibench.report import cells, charts, phrases
from mbtibench.report.blocks import Block, Caveat, Picture, Table
from mbtibench.report.board import Board, Entry, by_task, group_by, names
from mbtibench.report.charts import INTERVALS, Bar, BarPanel
from mbtibench.report.measures import measure_of
from mbtibench.report.run_figures import confusion_figure, scatter_figure
from mbtibench.report.sections import inspection, published, score_tables
from mbtibench.report.terminal import entry_cells, score_columns

MOST_SERIES, MOST_POINTS = 12, 24


def blocks(board: Board, with_time: bool, trees_drawn: Collection[Record] = ()) -> list[Block]:
    """A board's tables and figures. `trees_drawn` are the runs whose trees a study shows."""
    ranked, labels = [entry for entry in board.entries if entry.rank is not None], names(board)
    tasks = by_task(ranked)
    drawn = tasks[0][:MOST_SERIES]
    found: list[Block] = [*map(Caveat, board.notes), ranking(board), *published.blocks(board)]
    if with_time and len(ranked) > 1:
        found += time_figure(board)
    found += [_method_bars(drawn, labels, measure) for measure in drawn[0].task.charted]
    found += _task_bars(tasks, labels)
    if board.run.confusion:
        found.append(_pole_bars(drawn[0], labels[drawn[0]]))
    found += [_answers_against_truth(best, labels[best]) for best, *_ in tasks]
    found += inspection.words(ranked, labels)
    found += inspection.trees(ranked, labels, skipped=trees_drawn)
    return [*found, *score_tables.tables(labels)]


def ranking(board: Board) -> Table:
    """The board's main table."""
    task, rows = board.run.task, []
    columns = ("rank", "model", *score_columns(task), "seconds", "device", "notes")
    for entry, label in names(board).items():
        place = f"{entry.rank}=" if entry.tied else entry.rank_text  # a leading = would be a formula
        rows.append([place, label, *entry_cells(entry)])
    rows += [["", *row, "", "", ""] for row in cells.baseline_rows(board.entries, task.shown.values())]
    caption = (
        f"The ranking. {task.legend} Equal ranks are ties in a paired, Holm-corrected test. Intervals are over "
        f"{board.run.unit}, conditional on the fitted models. Data: {phrases.setting(board.runs)}."
    )
    return Table("ranking", caption, columns, rows, stands_alone=True).without_empty_columns()


def time_figure(board: Board) -> list[Block]:
    """The headline against wall time, if any entry was timed."""
    measure = measure_of(board.run.task)
    timed = [(label, e.seconds, _bar(e, measure.mean)) for e, label in names(board).items() if e.seconds and e.rank]
    if not timed:
        return []
    figure = charts.score_against_time(timed[:MOST_POINTS], cells.baselines(board.entries, measure.mean), measure)
    caption = f"Mean {measure.title} against wall time. Times charge cached stages their original cost. {INTERVALS}"
    if len(timed) > MOST_POINTS:
        caption += f" The best {MOST_POINTS} are shown."
    return [Picture("score-time", caption, figure, runs=board.runs)]


def _bar(entry: Entry, metric: str) -> Bar:
    return Bar(entry.runs[0].model_name, entry.score(metric) or 0, entry.intervals.get(metric))


def _method_bars(entries: Sequence[Entry], labels: dict[Entry, str], measure_name: str) -> Picture:
    task, traits = entries[0].task, [trait.name for trait in entries[0].runs[0].traits]
    measure, metrics = measure_of(task, measure_name), [f"{trait}/{measure_name}" for trait in traits]
    series = {labels[entry]: [_bar(entry, metric) for metric in metrics] for entry in entries}
    panel = BarPanel("", traits, series, [cells.baselines(entries, metric) for metric in metrics])
    caption = f"The leading methods on each trait, by {measure.axis_title}. {INTERVALS}"
    name = "methods" if measure.mean == task.headline else f"methods-{measure_name}"
    return Picture(name, caption, charts.bars([panel], measure))


def _task_bars(tasks: Sequence[Sequence[Entry]], labels: dict[Entry, str]) -> list[Block]:
    """The models that ran on every task of the board, side by side."""
    by_label = group_by((entry for entries in tasks for entry in entries), lambda entry: entry.label)
    compared = [same for same in by_label if len(same) == len(tasks) > 1][:MOST_SERIES]
    if not compared:
        return []
    panels = []
    for title, metric in (("All four letters right", "type/accuracy"), ("Mean over the axes", "mean/accuracy")):
        series = {
            same[0].task.description: [_bar(entry, metric) for entry in same] for same in zip(*compared, strict=True)
        }
        baselines = [cells.baselines(same, metric) for same in compared]
        panels.append(BarPanel(title, [labels[same[0]] for same in compared], series, baselines))
    caption = (
        "16-way against per-axis accuracy. Both kinds of model are scored in both ways: one letter is an easier "
        f"question than four, so only bars within a panel compare. {INTERVALS}"
    )
    return [Picture("tasks", caption, charts.bars(panels, measure_of(tasks[0][0].task, "accuracy")))]


def _pole_bars(entry: Entry, label: str) -> Picture:
    run = entry.runs[0]
    poles = [(trait.name, pole) for trait in run.traits for pole in trait.poles]
    series = {
        measure: [_bar(entry, f"{trait}/{measure}_{pole}") for trait, pole in poles]
        for measure in ("precision", "recall")
    }
    matrices = [run.confusion[trait.name] for trait in run.traits]
    shares = [{"precision of a blind guess": sum(row) / sum(map(sum, rows))} for rows in matrices for row in rows]
    panel = BarPanel("", [phrases.pole_name(*pole) for pole in poles], series, shares)
    figure = charts.bars([panel], replace(measure_of(entry.task), title="score"))
    return Picture("poles", f"Precision and recall of {label} for each pole.", figure)


def _answers_against_truth(best: Entry, label: str) -> Picture:
    run = best.runs[0]
    whose = f"{label}, the best with task={run.task_name}"
    if run.confusion:
        caption = f"Confusion matrices of {whose}."
        return Picture(f"confusion-{run.task_name}", caption, confusion_figure(run), runs=[run])
    caption = (
        f"Predicted against true scores of {whose}. A dot's area counts the held-out {run.unit} there. "
        "A flat band means that the model knows little, and stays near the mean."
    )
    return Picture(f"predicted-{run.task_name}", caption, scatter_figure(run), runs=[run])
