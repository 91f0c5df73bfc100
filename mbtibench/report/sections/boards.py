"""One board of comparable runs."""

import re
from collections import Counter
from collections.abc import Sequence

from mbtibench.evaluation.metrics import PROBABILITY_SCORES, SCORES
from mbtibench.report import charts
from mbtibench.report.blocks import Block, Caveat, Picture, Table
from mbtibench.report.board import Board, Entry, by_task, group_by
from mbtibench.report.charts import Bar, BarPanel
from mbtibench.report.run_figures import confusion_figure
from mbtibench.report.sections import corpus, inspection
from mbtibench.report.terminal import baseline_rows, entry_cells, percent, score_columns

MOST_SERIES, MOST_POINTS = 12, 24
INTERVALS = "Vertical lines are 95 % intervals."
# Settings that were searched, and the names of those whose value speaks for itself.
_SELF_EVIDENT = re.compile(r" \w+=\[.*?\]|(?<= )(?:features|smoothing|kernel)=")


def blocks(board: Board, with_time: bool) -> list[Block]:
    """A board's tables and figures."""
    ranked, labels = [entry for entry in board.entries if entry.rank is not None], names(board)
    tasks = by_task(ranked)
    drawn = tasks[0][:MOST_SERIES]
    found: list[Block] = [*map(Caveat, board.notes), ranking(board)]
    if with_time and len(ranked) > 1:
        found += time_figure(board)
    found += [_method_bars(drawn, labels), *_task_bars(tasks, labels), _pole_bars(drawn[0], labels[drawn[0]])]
    for best, *_ in tasks:
        task = best.runs[0].task_name
        caption = f"Confusion matrices of {labels[best]}, the best with task={task}{inspection.which_seed(best)}."
        found.append(Picture(f"confusion-{task}", caption, confusion_figure(best.runs[0])))
    found += inspection.blocks(ranked, labels)
    return [
        *found,
        _score_table(labels),
        _trait_table(board, labels),
        _pole_table(board, labels),
        *_soft_table(board, labels),
    ]


def names(board: Board) -> dict[Entry, str]:
    """A distinct name for each entry, as short as that allows."""
    labels = {entry: entry.label + entry.task.suffix for entry in board.entries}
    brief = {entry: _SELF_EVIDENT.sub("", label) for entry, label in labels.items()}
    labels = brief if len(set(brief.values())) == len(set(labels.values())) else labels
    uses = Counter(labels.values())
    return {e: label + (f" (row {row})" if uses[label] > 1 else "") for row, (e, label) in enumerate(labels.items(), 1)}


def ranking(board: Board) -> Table:
    """The board's main table."""
    task, rows = board.entries[0].task, []
    columns = ("rank", "model", *score_columns(task))
    for entry, label in names(board).items():
        place = f"{entry.rank}=" if entry.tied else entry.rank_text  # a leading = would be a formula
        rows.append([place, label, *entry_cells(entry)])
    rows += [["", *row, "", "", ""] for row in baseline_rows(board.entries, task.shown.values())]
    caption = (
        f"{board.title}. {task.legend} Equal ranks are ties in a paired, Holm-corrected test. "
        f"Intervals are over {board.entries[0].runs[0].unit}, conditional on the fitted models."
    )
    return _without_empty_columns(Table("ranking", caption, (*columns, "seconds", "device", "notes"), rows))


def _without_empty_columns(table: Table) -> Table:
    kept = [index for index in range(len(table.columns)) if any(row[index] for row in table.rows)]
    rows = [[row[index] for index in kept] for row in table.rows]
    return Table(table.name, table.caption, [table.columns[index] for index in kept], rows, table.folded)


def time_figure(board: Board) -> list[Block]:
    """The headline against wall time, if any entry was timed."""
    headline = board.entries[0].task.headline
    timed = [(label, e.seconds, _bar(e, headline)) for e, label in names(board).items() if e.seconds and e.rank]
    if not timed:
        return []
    figure = charts.score_against_time(timed[:MOST_POINTS], board.entries[0].score(f"baseline/{headline}") or 0)
    caption = f"Score against wall time ({board.title}). Times charge cached stages their original cost. {INTERVALS}"
    return [
        Picture(
            "score-time", caption + (f" The best {MOST_POINTS} are shown." if len(timed) > MOST_POINTS else ""), figure
        )
    ]


def _bar(entry: Entry, metric: str) -> Bar:
    return Bar(entry.score(metric) or 0, entry.intervals.get(metric))


def _method_bars(entries: Sequence[Entry], labels: dict[Entry, str]) -> Picture:
    run = entries[0].runs[0]
    traits = [trait.name for trait in run.traits]
    series = {labels[entry]: [_bar(entry, f"{trait}/macro_f1") for trait in traits] for entry in entries}
    panel = BarPanel("", traits, series, [entries[0].score(f"baseline/{trait}/macro_f1") for trait in traits])
    caption = f"Macro-F1 of the leading methods on each trait of {corpus.name(run)}. {INTERVALS}"
    return Picture("methods", caption, charts.bars([panel], "macro-F1"))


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
        baselines = [same[0].score(f"baseline/{metric}") for same in compared]
        panels.append(BarPanel(title, [labels[same[0]] for same in compared], series, baselines))
    caption = (
        "16-way against per-axis accuracy. Both kinds of model are scored in both ways: one letter is an easier "
        f"question than four, so only bars within a panel compare. {INTERVALS}"
    )
    return [Picture("tasks", caption, charts.bars(panels, "accuracy"))]


def _poles(entry: Entry) -> list[tuple[str, str]]:
    return [(trait.name, pole) for trait in entry.runs[0].traits for pole in trait.poles]


def _pole_bars(entry: Entry, label: str) -> Picture:
    poles = _poles(entry)
    series = {
        measure: [Bar(entry.score(f"{trait}/{measure}_{pole}") or 0) for trait, pole in poles]
        for measure in ("precision", "recall")
    }
    matrices = [entry.runs[0].confusion[trait.name] for trait in entry.runs[0].traits]
    shares = [sum(row) / sum(map(sum, matrix)) for matrix in matrices for row in matrix]
    groups = [inspection.pole_name(trait, pole) for trait, pole in poles]
    figure = charts.bars([BarPanel("", groups, series, shares)], "score", baseline="precision of a blind guess")
    return Picture("poles", f"Precision and recall of {label} for each pole.", figure)


def _score_table(labels: dict[Entry, str]) -> Table:
    metrics = {name: f"mean/{name}" for name in (*SCORES, *PROBABILITY_SCORES)}
    metrics |= {f"likeliest {name}": f"likeliest/mean/{name}" for name in ("accuracy", "macro_f1")}
    return _metric_table("scores", "Every score's mean over the traits, times 100.", metrics, labels)


def _trait_table(board: Board, labels: dict[Entry, str]) -> Table:
    first = board.entries[0]
    metrics = {
        f"{trait.name} {title}": f"{trait.name}/{measure}"
        for title, measure in (("F1", "macro_f1"), ("acc.", "accuracy"), ("AUC", "auc"))
        for trait in first.runs[0].traits
    }
    return _metric_table("traits", "Macro-F1, accuracy and AUC on each trait, in percent.", metrics, labels)


def _pole_table(board: Board, labels: dict[Entry, str]) -> Table:
    metrics = {
        f"{inspection.pole_name(trait, pole)} {title}": f"{trait}/{measure}_{pole}"
        for trait, pole in _poles(board.entries[0])
        for title, measure in (("prec.", "precision"), ("rec.", "recall"))
    }
    return _metric_table("poles", "Precision and recall for each pole, in percent.", metrics, labels)


def _soft_table(board: Board, labels: dict[Entry, str]) -> list[Block]:
    if board.entries[0].score("mean/soft_mae") is None:
        return []
    targets = [*(trait.name for trait in board.entries[0].runs[0].traits), "mean"]
    metrics = {f"{target} {m.upper()}": f"{target}/soft_{m}" for m in ("mae", "rmse") for target in targets}
    caption = "Error of the probabilities against the soft labels, in points; lower is better."
    return [_metric_table("soft-labels", caption, metrics, labels, "predict the mean")]


def _metric_table(
    name: str, caption: str, metrics: dict[str, str], labels: dict[Entry, str], baseline: str = ""
) -> Table:
    rows = [[label, *(percent(entry.score(metric)) for metric in metrics.values())] for entry, label in labels.items()]
    rows += [[baseline or label, *cells] for label, *cells in baseline_rows(list(labels), metrics.values())]
    return _without_empty_columns(Table(name, caption, ["model", *metrics], rows, folded=True))
