"""A board's every score, in tables that open on a click."""

from collections.abc import Mapping, Sequence

from mbtibench.report import cells
from mbtibench.report.blocks import Table
from mbtibench.report.board import Entry
from mbtibench.report.measures import measure_of
from mbtibench.report.phrases import pole_name

Labels = Mapping[Entry, str]
_AGAINST_SOFT_LABELS = ("soft_mae", "soft_rmse", "s_rmse", "s_mae")
_IN_BINS = "S-RMSE and S-MAE count the bins, each a ninth of the scale, between a soft label and its prediction."


def tables(labels: Labels) -> list[Table]:
    """The means, the traits, and where the runs have them, the poles and the soft labels."""
    found = [_means(labels), _traits(labels), _poles(labels), _soft_labels(labels)]
    return [table.without_empty_columns() for table in found if table.rows]


def _means(labels: Labels) -> Table:
    stored = dict.fromkeys(name for entry in labels for name in entry.runs[0].metrics)
    means = [name for name in stored if name.startswith("mean/") and not name.endswith(("_low", "_high"))]
    means += [name for name in ("likeliest/mean/accuracy", "likeliest/mean/macro_f1") if name in stored]
    means = [name for name in means if name.removeprefix("mean/") not in _AGAINST_SOFT_LABELS]
    columns = ["model", *(name.replace("mean/", "").replace("/", " ") for name in means)]
    scale = next(iter(labels)).task.scale
    caption = "Every score's mean over the traits" + (f", times {scale}." if scale != 1 else ".")
    return Table("scores", caption, columns, _rows(labels, means), folded=True)


def _traits(labels: Labels) -> Table:
    first = next(iter(labels))
    run, predictions = first.runs[0], first.runs[0].predictions
    caption = "Scores on each trait."
    if predictions is not None and len(set(counts := predictions.is_scored.sum(axis=0).tolist())) > 1:
        tested = ", ".join(f"{count:,} on {trait.name}" for trait, count in zip(run.traits, counts, strict=True))
        caption += f" Not everyone counts on every trait: the test {run.unit} are {tested}."
    return _by_trait("traits", caption, labels, first.task.by_trait)


def _soft_labels(labels: Labels) -> Table:
    caption = f"Errors against the soft labels. {_IN_BINS} The baseline predicts the mean of the training rows."
    table = _by_trait("soft-labels", caption, labels, _AGAINST_SOFT_LABELS)
    baseline = next(iter(labels)).task.baselines["baseline"]
    table.rows = [[title, "training mean" if name == baseline else name, *row] for title, name, *row in table.rows]
    return table


def _by_trait(name: str, caption: str, labels: Labels, measures: Sequence[str]) -> Table:
    first = next(iter(labels))
    targets = [*(trait.name for trait in first.runs[0].traits), "mean"]
    rows = [
        [measure_of(first.task, measure).axis_title, *row]
        for measure in measures
        for row in _rows(labels, [f"{target}/{measure}" for target in targets])
    ]
    return Table(name, caption, ["measure", "model", *targets], rows, folded=True)


def _poles(labels: Labels) -> Table:
    poles = [(trait.name, pole) for trait in next(iter(labels)).runs[0].traits for pole in trait.poles]
    rows = [
        [measure, *row]
        for measure in ("precision", "recall")
        for row in _rows(labels, [f"{trait}/{measure}_{pole}" for trait, pole in poles])
    ]
    columns = ["measure", "model", *(pole_name(*pole) for pole in poles)]
    return Table("poles", "Precision and recall for each pole, in percent.", columns, rows, folded=True)


def _rows(labels: Labels, metrics: Sequence[str]) -> list[list[str]]:
    """The entries that have any of these metrics, and then the baselines."""
    rows = [[label, *(cells.plain(entry, metric) for metric in metrics)] for entry, label in labels.items()]
    rows = [row for row in rows if any(row[1:])]
    return rows + cells.baseline_rows(list(labels), metrics) if rows else []
