"""Which of a run's metrics go to MLflow. All of them are in its result.json, which is an artifact.

The tooltip of MLflow's scatter plot has a line for each parameter and metric, and is not drawn if it is taller than
the plot. That leaves room for 24 of them among four runs, and for one more with each further run.
"""

import re
from collections.abc import Mapping

from mbtibench.core.settings import flatten
from mbtibench.records.record import Record

MOST_METRICS = 20
ACCURACY = "Accuracy"
_ACCURACY_METRIC = "mean/accuracy"
_MOST_CURVES = 2  # the first fold's losses, on training and on validation rows
_OF_A_LANGUAGE_MODEL = ("tokens/prompt", "tokens/completion", "refusals")
_IF_THERE_IS_ROOM = ("mean/ece", "mean/s_rmse", "seconds.fit", "peak_memory_mb")

Points = list[tuple[int, float]]  # steps and values


def compared_metrics(record: Record) -> dict[str, Points]:
    """By their keys in MLflow. The score that plots open on is the first, both as listed and as sorted."""
    if record.status != "ok":
        return {}
    values = record.metrics | flatten({"seconds": record.seconds}) | {"peak_memory_mb": record.peak_memory_mb}
    points = {name: [(0, value)] for name, value in values.items() if value is not None}

    def named(*names: str) -> dict[str, Points]:
        return {name: points[name] for name in names if name in points}

    task, (plotted_key, plotted) = record.task, _plotted_score(record)
    baselines = [f"{prefix}/{name}" for name in (task.headline, plotted) for prefix in task.baselines]
    interval = f"{task.headline}_low", f"{task.headline}_high"
    chosen = {plotted_key: points[plotted]}
    chosen |= named(
        task.headline, *interval, *task.shown.values(), *baselines, "seconds.cold_total", *_OF_A_LANGUAGE_MODEL
    )

    other_means = [name for name in points if name.startswith("mean/") and not name.endswith(("_low", "_high"))]
    groups = [_curves(record), _by_trait(record, points, plotted_key), *map(named, [*_IF_THERE_IS_ROOM, *other_means])]
    for group in groups:
        if len(chosen | group) < MOST_METRICS:  # the last place is the validation score's, which only some runs have
            chosen |= group
    return chosen | named(f"validation/{task.headline}")


def _plotted_score(record: Record) -> tuple[str, str]:
    """A key, and the metric that it repeats. The key has a capital, which sorts before the metrics' own names."""
    if _ACCURACY_METRIC in record.task.shown.values():
        return ACCURACY, _ACCURACY_METRIC
    title = _as_key(record.task.headline_title)
    return title[0].upper() + title[1:], record.task.headline


def _curves(record: Record) -> dict[str, Points]:
    first = list(record.curves)[:_MOST_CURVES]
    return {"/".join(["curve", *map(_as_key, name.split("/"))]): record.curves[name] for name in first}


def _by_trait(record: Record, points: Mapping[str, Points], plotted_key: str) -> dict[str, Points]:
    """The headline score of every trait, or of none if their names cannot be told apart as keys."""
    score = record.task.headline.rpartition("/")[2]
    scored = [trait.name for trait in record.traits if f"{trait.name}/{score}" in points]
    found = {f"{_as_key(trait)}/{score}": points[f"{trait}/{score}"] for trait in scored}
    if len(found) < len(scored):
        return {}
    would_be_plotted = any(key < plotted_key for key in found)
    return {f"trait/{key}": own for key, own in found.items()} if would_be_plotted else found


def _as_key(text: str) -> str:
    """MLflow refuses most punctuation in a key, and whatever reads as a relative path."""
    return re.sub(r"[^\w -]", "_", text)[:100]
