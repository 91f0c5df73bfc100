"""A run's answers against the truth. Every job draws them, so they are placed by hand on one bare pair of axes."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mbtibench.records import store
from mbtibench.records.record import Record
from mbtibench.report.canvas import WIDTH, render, sheet, short, style
from mbtibench.report.colours import GREY, INK, colour_of, ink_on, tint
from mbtibench.report.phrases import corpus_name

HEADING, PANEL = 0.4, WIDTH / 2  # inches
LARGE_SIDE, SMALL_SIDE, SCATTER_SIDE = 2.85, 0.7, 1.15
MARGINS = 0.5  # above and below a panel, for its title and its ticks
SMALLEST_LABELLED = 0.05
CELLS = 40  # across a scatter plot. A dot stands for a cell, so the file is small for any number of authors


def write_figures(record: Record, folder: Path) -> None:
    """Add the run's figure to its folder."""
    with style():
        if record.confusion:
            (folder / store.FIGURE).write_bytes(render(confusion_figure(record), "svg"))
        elif record.predictions is not None:
            (folder / store.SCATTER_FIGURE).write_bytes(render(scatter_figure(record), "svg"))


def confusion_figure(record: Record) -> Figure:
    """Each row in percent of its true class. A target with many classes gets a large matrix above the traits'."""
    large = {name: classes for name, classes in record.task.target_classes(record.traits).items() if len(classes) > 2}
    top = HEADING + (LARGE_SIDE + MARGINS + 0.15 if large else 0)
    figure, axes, corners = _layout(record, "Rows: true class. Columns: predicted, % of the row.", top, SMALL_SIDE)
    for name, classes in large.items():
        _matrix(axes, record, name, classes, 0.48, HEADING + 0.25, LARGE_SIDE)
    for trait, (x, y) in zip(record.traits, corners, strict=True):
        _matrix(axes, record, trait.name, trait.poles, x, y, SMALL_SIDE)
    return figure


def scatter_figure(record: Record) -> Figure:
    """Predicted against true scores, a panel for each trait, with both on one scale."""
    predictions = record.predictions
    assert predictions is not None
    figure, axes, corners = _layout(record, "Across: true score. Up: predicted. Dashed: equal.", HEADING, SCATTER_SIDE)
    for index, (trait, (x, y)) in enumerate(zip(record.traits, corners, strict=True)):
        scored = predictions.is_scored[:, index]
        pairs = np.stack([predictions.labels[scored, index], predictions.decisions[scored, index]], axis=1)
        _title(axes, trait.name, len(pairs), x, y, SCATTER_SIDE)
        _scatter(axes, pairs, colour_of(record.model_name), x, y + SCATTER_SIDE)
    return figure


def _layout(record: Record, key: str, top: float, side: float) -> tuple[Figure, Axes, list[tuple[float, float]]]:
    """A headed sheet, and the top left corner of each trait's panel."""
    traits, row = len(record.traits), side + MARGINS
    figure, axes = sheet(top + row * math.ceil(traits / 2))
    axes.text(0.05, 0.15, f"{short(record.model_name, 20)} on {short(corpus_name(record), 26)}", weight="bold")
    axes.text(0.05, 0.3, key)
    left = (PANEL - side) / 2 + 0.1
    return figure, axes, [(left + PANEL * (index % 2), top + 0.25 + row * (index // 2)) for index in range(traits)]


def _title(axes: Axes, name: str, count: int, x: float, y: float, side: float) -> None:
    axes.text(x + side / 2 - 0.05, y - 0.07, f"{short(name, 17)} (n = {count:,})", ha="center")


def _matrix(axes: Axes, record: Record, target: str, names: Sequence[str], x: float, y: float, side: float) -> None:
    counts, colour = np.array(record.confusion[target]), colour_of(record.model_name)
    rotation, smallest_labelled = (90, SMALLEST_LABELLED) if len(names) > 2 else (0, 0)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    edges = np.linspace(0, side, len(names) + 1)
    centres = (edges[1:] + edges[:-1]) / 2
    shades = LinearSegmentedColormap.from_list("", [tint(colour, 0.05), colour])
    axes.pcolormesh(x + edges, y + edges, shares, cmap=shades, vmin=0, vmax=1, edgecolors="white", linewidth=0.5)
    _title(axes, target, counts.sum(), x, y, side)
    for name, centre in zip(names, centres, strict=True):
        axes.text(x - 0.05, y + centre, short(name, 6), ha="right", va="center")
        axes.text(x + centre, y + side + 0.05, short(name, 6), ha="center", va="top", rotation=rotation)
    for row, column in np.argwhere(shares >= smallest_labelled):
        share, place = shares[row, column], (x + centres[column], y + centres[row])
        axes.text(*place, f"{100 * share:.0f}", ha="center", va="center", color=ink_on(tint(colour, share)))


def _scatter(axes: Axes, pairs: np.ndarray, colour: str, left: float, bottom: float) -> None:
    """`pairs` is (authors, 2): true, then predicted."""
    padding = 0.05 * (np.ptp(pairs) or 1)
    low, high = pairs.min() - padding, pairs.max() + padding
    right, top = left + SCATTER_SIDE, bottom - SCATTER_SIDE
    axes.plot([left, left, right], [top, bottom, bottom], color=INK, linewidth=0.8)
    axes.plot([left, right], [bottom, top], color=GREY, linewidth=0.8, linestyle="--")
    for tick in MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(low, high):
        if low <= tick <= high:
            offset = SCATTER_SIDE * (tick - low) / (high - low)
            axes.text(left + offset, bottom + 0.05, f"{tick:zg}", ha="center", va="top")
            axes.text(left - 0.04, bottom - offset, f"{tick:zg}", ha="right", va="center")
    cells, counts = np.unique(np.round(CELLS * (pairs - low) / (high - low)), axis=0, return_counts=True)
    across, up = (SCATTER_SIDE * cells / CELLS).T
    areas = np.maximum(counts * min(3, 24 / counts.max()), 0.5)
    axes.scatter(left + across, bottom - up, s=areas, color=colour, alpha=0.7, linewidths=0)
