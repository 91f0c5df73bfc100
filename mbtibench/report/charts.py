"""Figures from plain numbers. Scores come as fractions and are drawn as percent."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from mbtibench.report.canvas import COLOURS, GREY, INK, WIDTH, short
from mbtibench.tasks.base import Task

MAJORITY = "majority"
_BASELINE: Any = {"color": INK, "linestyle": (0, (4, 2)), "linewidth": 0.9}
_CHANCE: Any = _BASELINE | {"linestyle": ":"}
_MARK: Any = {"marker": "D", "markersize": 3.2, "linestyle": "", "color": INK, "markerfacecolor": "white"}
LEGEND_CHARACTERS = 108  # across a figure
HATCHES = ("", "////", "....", "xxxx")


@dataclass(frozen=True)
class Bar:
    """One score in a bar chart."""

    value: float
    interval: tuple[float, float] | None = None
    published: float | None = None


@dataclass(frozen=True)
class BarPanel:
    """One pair of axes in a bar chart."""

    title: str
    groups: Sequence[str]
    series: Mapping[str, Sequence[Bar | None]]  # a bar for each group
    baselines: Sequence[float | None] = field(default_factory=tuple)


def bars(panels: Sequence[BarPanel], measure: str, baseline: str = "majority baseline") -> Figure:
    """Grouped bars, one panel above the other, with each group's majority baseline as a dashed line."""
    names = list(dict.fromkeys(name for panel in panels for name in panel.series))
    looks: dict[str, Any] = {
        name: {"facecolor": GREY if name == MAJORITY else COLOURS[index % len(COLOURS)], "edgecolor": "white"}
        | {"hatch": HATCHES[index // len(COLOURS) % len(HATCHES)], "linewidth": 0.4}
        for index, name in enumerate([*sorted(set(names) - {MAJORITY}), MAJORITY])  # a name keeps its colour
    }
    figure, grid = _panels(len(panels), 1, 2.1)
    for axes, panel in zip(grid, panels, strict=True):
        width = 0.8 / len(panel.series)
        for index, (name, values) in enumerate(panel.series.items()):
            shown = [(group - 0.4 + width * (index + 0.5), bar) for group, bar in enumerate(values) if bar]
            axes.bar([x for x, _ in shown], [100 * bar.value for _, bar in shown], width, **looks[name])
            if ranges := [(x, 100 * bar.interval[0], 100 * bar.interval[1]) for x, bar in shown if bar.interval]:
                axes.vlines(*np.transpose(ranges), color=INK, linewidth=0.7)
            if marks := [(x, 100 * bar.published) for x, bar in shown if bar.published is not None]:
                axes.plot(*np.transpose(marks), **_MARK)
        for group, level in enumerate(panel.baselines):
            if level is not None:
                axes.plot([group - 0.45, group + 0.45], [100 * level] * 2, **_BASELINE)
        crowded = sum(len(short(group, 22)) + 2 for group in panel.groups) > 100
        slant: Any = {"rotation": 30, "ha": "right"} if crowded else {}
        axes.set_xticks(range(len(panel.groups)), [short(group, 22) for group in panel.groups], **slant)
        axes.set(title=short(panel.title, 70), ylabel=f"{measure} (%)", ylim=(0, 100))
        axes.tick_params(axis="x", length=0)
        axes.grid(axis="y")
    keys: list[tuple[Any, str]] = [(Patch(**looks[name]), _wrapped(name)) for name in names]
    if any(panel.baselines for panel in panels):
        keys.append((Line2D([], [], **_BASELINE), baseline))
    if any(bar and bar.published is not None for p in panels for values in p.series.values() for bar in values):
        keys.append((Line2D([], [], **_MARK), "published"))
    _legend(figure, keys)
    return figure


def donut(counts: Mapping[str, int], unit: str) -> Figure:
    """Each type's share, with the total in the middle."""
    present = sorted(((count, name) for name, count in counts.items() if count), reverse=True)
    total = sum(counts.values())
    figure = Figure(figsize=(WIDTH * 0.8, 3))
    axes = figure.add_axes((0, 0, 0.55, 1))
    palette = colormaps["tab20"]([*range(0, 20, 2), *range(1, 20, 2)])
    wedges = axes.pie(
        [count for count, _ in present],
        labels=[name if count / total >= 0.035 else "" for count, name in present],
        colors=list(palette),
        startangle=90,
        counterclock=False,
        wedgeprops={"width": 0.4, "edgecolor": "white"},
    )[0]
    axes.text(0, 0, f"{total:,}\n{unit}", ha="center", va="center", size=10)
    labels = [f"{name} {count / total:.1%}" for count, name in present]
    figure.legend(wedges, labels, loc="center right", ncols=2, handlelength=1, columnspacing=1.2)
    return figure


def score_against_time(points: Sequence[tuple[str, float, Bar]], baseline: float) -> Figure:
    """Points are (label, seconds, score). They are named in a legend, since close scores would pile their labels up."""
    lines = sum(len(_wrapped(label).splitlines()) for label, _, _ in points)
    figure = Figure(figsize=(WIDTH, max(2.6, 0.18 * lines + 0.4)), layout="constrained")
    axes = figure.subplots()
    keys: list[tuple[Any, str]] = []
    for index, (label, seconds, bar) in enumerate(points):
        look: Any = {"color": COLOURS[index % len(COLOURS)], "marker": "osD^vP*"[index % 7], "linestyle": ""}
        axes.vlines(seconds, *np.multiply(100, bar.interval or (bar.value,) * 2), color=look["color"], linewidth=1)
        keys.append((axes.plot(seconds, 100 * bar.value, markersize=5, **look)[0], _wrapped(label)))
    keys.append((axes.axhline(100 * baseline, **_BASELINE), "majority baseline"))
    times = [seconds for _, seconds, _ in points]
    axes.set(xscale="log", xlabel="wall time (seconds)", ylabel="mean macro-F1 (%)")
    axes.set_xlim(min(times) / 2, max(times) * 2)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if max(times) < 1000 * min(times) else (1,)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.grid()
    figure.legend(*zip(*keys, strict=True), loc="outside right upper")
    return figure


def learning_curve(points: Sequence[tuple[int, Bar]], baselines: Mapping[str, float], task: Task, unit: str) -> Figure:
    """The headline score against the number of training rows."""
    figure = Figure(figsize=(WIDTH * 0.7, 2.6), layout="constrained")
    axes = figure.subplots()
    sizes = [size for size, _ in points]
    axes.plot(sizes, [task.scale * bar.value for _, bar in points], "o-", color=COLOURS[0], markersize=4)
    ends = task.scale * np.array([bar.interval for _, bar in points])
    axes.vlines(sizes, *ends.T, color=COLOURS[0], linewidth=1)
    for (label, level), look in zip(baselines.items(), (_BASELINE, _CHANCE), strict=False):
        axes.axhline(task.scale * level, label=label, **look)
    axes.set(xlabel=f"training {unit}", ylabel=_axis_title(task), xlim=(0, None))
    axes.grid()
    figure.legend(loc="outside lower center", ncols=len(baselines))
    return figure


def _axis_title(task: Task) -> str:
    return f"mean {task.headline_title}" + (f" ({task.unit.strip()})" if task.unit else "")


def depth_curves(curves: Sequence[Mapping[str, Any]]) -> Figure:
    """A panel per target and a colour per feature count: test accuracy, with training accuracy dotted."""
    targets, counts = (list(dict.fromkeys(curve[key] for curve in curves)) for key in ("target", "features"))
    colours = {count: COLOURS[index % len(COLOURS)] for index, count in enumerate(counts)}
    figure, grid = _panels(len(targets), 3, 2.0)
    for axes, target in zip(grid, targets, strict=True):
        own = [curve for curve in curves if curve["target"] == target]
        for curve in own:
            depths, colour = np.arange(len(curve["test"])) + 1, colours[curve["features"]]
            axes.plot(depths, np.multiply(100, curve["train"]), color=colour, linewidth=0.7, linestyle=":")
            axes.plot(depths, np.multiply(100, curve["test"]), color=colour, linewidth=1.2)
            axes.plot(
                curve["depth"],
                100 * curve["test"][curve["depth"] - 1],
                "o",
                color=colour,
                ms=4,
                mec="white",
                mew=0.5,
                zorder=3,
            )
        axes.axhline(100 * own[0]["majority"], **_BASELINE)
        axes.set(title="16 types" if target == "type" else short(target), xlabel="depth", ylabel="accuracy (%)")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.grid()
    keys = [(Line2D([], [], color=colour), f"{count:,} features, test") for count, colour in colours.items()]
    keys += [
        (Line2D([], [], color=INK, linewidth=0.7, linestyle=":"), "training"),
        (Line2D([], [], color=INK, marker="o", markersize=4, linestyle=""), "chosen on validation"),
        (Line2D([], [], **_BASELINE), "majority baseline"),
    ]
    _legend(figure, keys)
    return figure


def word_bars(poles: Sequence[tuple[str, Sequence[tuple[str, float]]]]) -> Figure:
    """A panel per pole, the two poles of a trait one above the other."""
    columns = min(4, len(poles) // 2)
    figure, grid = _panels(len(poles), columns, 1.9)
    if len(poles) % (2 * columns) == 0:
        order = np.arange(len(poles)).reshape(-1, 2, columns).transpose(0, 2, 1).ravel()
        grid = [grid[position] for position in order]
    for index, (axes, (pole, words)) in enumerate(zip(grid, poles, strict=True)):
        axes.barh(range(len(words)), [weight for _, weight in words], color=COLOURS[index % 2])
        axes.set_yticks(range(len(words)), [short(word, 16) for word, _ in words], size=7)
        axes.set(title=short(pole, 20), ylim=(max(len(words), 1) - 0.4, -0.6))
        axes.xaxis.set_major_locator(MaxNLocator(3))
        axes.tick_params(axis="y", length=0)
    figure.supxlabel("weight for the pole, per unit of the feature", size=8)
    return figure


def _panels(count: int, columns: int, height: float) -> tuple[Figure, list[Axes]]:
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(WIDTH, rows * height + 0.2), layout=ConstrainedLayoutEngine(hspace=0.08, wspace=0.04))
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def _wrapped(label: str) -> str:
    return textwrap.fill(short(label, 100), 44)


def _legend(figure: Figure, keys: Sequence[tuple[Any, str]]) -> None:
    lines = [line for _, label in keys for line in label.splitlines()]
    fits_one_row = sum(len(line) + 7 for line in lines) <= LEGEND_CHARACTERS
    rows = 1 if fits_one_row else math.ceil(len(keys) / (LEGEND_CHARACTERS // (max(map(len, lines)) + 7)))
    figure.set_figheight(figure.get_figheight() + 0.17 * rows * len(lines) / len(keys))
    figure.legend(*zip(*keys, strict=True), loc="outside lower center", ncols=math.ceil(len(keys) / rows))
