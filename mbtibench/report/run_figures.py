"""A run's confusion matrices. Every job draws them, so they are placed by hand on one bare pair of axes."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mbtibench.records import store
from mbtibench.records.record import Record
from mbtibench.report.canvas import INK, WIDTH, render, short, style

PANEL = WIDTH / 4  # inches
LARGE_SIDE = 3.9
SMALLEST_LABELLED = 0.05


def write_figures(record: Record, folder: Path) -> None:
    """Add the run's figure to its folder."""
    with style():
        (folder / store.FIGURE).write_bytes(render(confusion_figure(record), "svg"))


def confusion_figure(record: Record) -> Figure:
    """Each row in percent of its true class. A target with many classes gets a large matrix beside the traits'."""
    large = {name: classes for name, classes in record.task.target_classes(record.traits).items() if len(classes) > 2}
    if large:
        columns, left, panel = 1, LARGE_SIDE + 1.1, 1.25
        width = left + PANEL
    else:
        columns, left, panel = min(4, len(record.traits)), 0, PANEL
        width = PANEL * max(columns, 2)
    height = panel * math.ceil(len(record.traits) / columns) + 0.4
    figure = Figure(figsize=(width, height))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    source = "synthetic data" if record.data["synthetic"] else short(record.data["name"])
    axes.text(0.1, 0.17, f"{short(record.model_name)} on {source}", weight="bold")
    axes.text(0.1, 0.32, "Rows: true class. Columns: predicted, % of the row.", size=7)
    for name, classes in large.items():
        _matrix(axes, record.confusion[name], name, classes, 0.65, 0.75, LARGE_SIDE)
    for index, trait in enumerate(record.traits):
        x, y = left + PANEL * (index % columns) + 0.5, panel * (index // columns) + 0.75
        _matrix(axes, record.confusion[trait.name], trait.name, trait.poles, x, y, panel - 0.62)
    return figure


def _matrix(
    axes: Axes, matrix: list[list[int]], title: str, names: Sequence[str], x: float, y: float, side: float
) -> None:
    counts = np.array(matrix)
    size, rotation, smallest_labelled = (7, 90, SMALLEST_LABELLED) if len(names) > 2 else (8, 0, 0)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    edges = np.linspace(0, side, len(names) + 1)
    centres = (edges[1:] + edges[:-1]) / 2
    axes.pcolormesh(x + edges, y + edges, shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white", linewidth=0.5)
    axes.text(x + side / 2, y - 0.07, f"{short(title, 14)} (n = {counts.sum():,})", ha="center")
    for name, centre in zip(names, centres, strict=True):
        axes.text(x - 0.05, y + centre, short(name, 6), ha="right", va="center", size=size)
        axes.text(x + centre, y + side + 0.05, short(name, 6), ha="center", va="top", size=size, rotation=rotation)
    for row, column in np.argwhere(shares >= smallest_labelled):
        share = shares[row, column]
        colour = "white" if share > 0.55 else INK
        place = x + centres[column], y + centres[row]
        axes.text(*place, f"{100 * share:.0f}", ha="center", va="center", size=size, color=colour)
