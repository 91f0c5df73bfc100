"""Figures that compare scores, from plain numbers. Their measure says how those are scaled."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from mbtibench.report.canvas import Key, add_legend, panels, short
from mbtibench.report.colours import GREY, INK, colour_of, tint
from mbtibench.report.measures import Measure

INTERVALS = "Vertical lines are 95 % intervals."
_BASELINE: Any = {"color": INK, "linestyle": (0, (4, 2)), "linewidth": 0.9}
_BASELINES = (_BASELINE, _BASELINE | {"linestyle": ":"})
_MARK: Any = {"marker": "D", "markersize": 2.8, "linestyle": "", "color": INK, "markerfacecolor": "white"}
_HATCHES = ("", "//////", "......", "xxxxxx", "\\\\\\\\\\\\", "------")
_MARKERS = "osD^vP*"
_TICK_CHARACTERS = 48  # across a panel


@dataclass(frozen=True)
class Bar:
    """One score in a chart."""

    model: str  # it gives the colour
    value: float
    interval: tuple[float, float] | None = None
    published: float | None = None


@dataclass(frozen=True)
class BarPanel:
    """One pair of axes in a bar chart."""

    title: str
    groups: Sequence[str]
    series: Mapping[str, Sequence[Bar | None]]  # a bar for each group
    baselines: Sequence[Mapping[str, float]] = field(default_factory=tuple)  # of each group, by their names


def bars(bar_panels: Sequence[BarPanel], measure: Measure) -> Figure:
    """Grouped bars in their models' colours, one panel above the other, with each group's baselines as lines."""
    looks = _series_looks(bar_panels)
    baseline_names = dict.fromkeys(name for panel in bar_panels for own in panel.baselines for name in own)
    lines = dict(zip(baseline_names, _BASELINES, strict=False))
    figure, grid = panels(len(bar_panels), 1, 1.9)
    for axes, panel in zip(grid, bar_panels, strict=True):
        width = 0.8 / len(panel.series)
        for index, (name, values) in enumerate(panel.series.items()):
            placed = {group - 0.4 + width * (index + 0.5): bar for group, bar in enumerate(values) if bar}
            _draw_series(axes, placed, width, looks[name], measure.scale)
        for group, levels in enumerate(panel.baselines):
            for name, level in levels.items():
                axes.plot([group - 0.45, group + 0.45], [measure.scale * level] * 2, **lines[name])
        _name_groups(axes, panel.groups)
        axes.set(title=short(panel.title, 44), ylabel=measure.axis_title)
        if measure.unit.strip() == "%":
            axes.set_ylim(0, 100)
        axes.grid(axis="y")
    keys: list[Key] = [(Patch(**look), name) for name, look in looks.items()]
    keys += [(Line2D([], [], **look), name) for name, look in lines.items()]
    every_bar = [bar for panel in bar_panels for values in panel.series.values() for bar in values if bar]
    if any(bar.published is not None for bar in every_bar):
        keys.append((Line2D([], [], **_MARK), "published"))
    add_legend(figure, keys)
    return figure


def _series_looks(bar_panels: Sequence[BarPanel]) -> dict[str, Any]:
    """Series of one colour differ in their hatching. One that spans several models is grey in the legend."""
    models: dict[str, set[str]] = {}
    for panel in bar_panels:
        for name, values in panel.series.items():
            models.setdefault(name, set()).update(bar.model for bar in values if bar)
    looks: dict[str, Any] = {}
    for name, own in models.items():
        colour = colour_of(*own) if len(own) == 1 else GREY
        earlier = sum(look["facecolor"] == colour for look in looks.values())
        hatch = _HATCHES[earlier % len(_HATCHES)]
        looks[name] = {"facecolor": colour, "hatch": hatch, "edgecolor": "white", "linewidth": 0.4}
    return looks


def _draw_series(axes: Axes, placed: Mapping[float, Bar], width: float, look: dict[str, Any], scale: int) -> None:
    colours: Any = {"facecolor": [colour_of(bar.model) for bar in placed.values()]}
    axes.bar(list(placed), [scale * bar.value for bar in placed.values()], width, **(look | colours))
    if ranges := [(x, scale * bar.interval[0], scale * bar.interval[1]) for x, bar in placed.items() if bar.interval]:
        axes.vlines(*np.transpose(ranges), color=INK, linewidth=0.6)
    if marks := [(x, scale * bar.published) for x, bar in placed.items() if bar.published is not None]:
        axes.plot(*np.transpose(marks), **_MARK)


def _name_groups(axes: Axes, groups: Sequence[str]) -> None:
    names = [short(group, 22) for group in groups]
    is_crowded = (max(map(len, names)) + 1) * len(names) > _TICK_CHARACTERS
    slant: Any = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    axes.set_xticks(range(len(names)), names, **slant)
    axes.tick_params(axis="x", length=0)


def score_against_time(
    points: Sequence[tuple[str, float, Bar]], baselines: Mapping[str, float], measure: Measure
) -> Figure:
    """Points are (label, seconds, score). They are named in a legend, since close scores would pile their labels up."""
    figure, (axes,) = panels(1, 1, 2.1)
    keys: list[Key] = []
    drawn: Counter[str] = Counter()
    for label, seconds, bar in points:
        look: Any = {"color": colour_of(bar.model), "marker": _MARKERS[drawn[bar.model] % len(_MARKERS)]}
        drawn[bar.model] += 1
        ends = np.multiply(measure.scale, bar.interval or (bar.value,) * 2)
        axes.vlines(seconds, *ends, color=look["color"], linewidth=1)
        keys.append((axes.plot(seconds, measure.scale * bar.value, markersize=4.5, linestyle="", **look)[0], label))
    times = [seconds for _, seconds, _ in points]
    axes.set(xscale="log", xlabel="wall time (seconds)", ylabel=f"mean {measure.axis_title}")
    axes.set_xlim(min(times) / 2, max(times) * 2)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if max(times) < 100 * min(times) else (1,)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.grid()
    add_legend(figure, keys + _draw_levels(axes, baselines, measure))
    return figure


def learning_curve(
    points: Sequence[tuple[int, Bar]], baselines: Mapping[str, float], measure: Measure, unit: str
) -> Figure:
    """One model's score against the number of training rows."""
    figure, (axes,) = panels(1, 1, 2.1)
    sizes, colour = [size for size, _ in points], colour_of(points[0][1].model)
    axes.plot(sizes, [measure.scale * bar.value for _, bar in points], "o-", color=colour, markersize=4)
    ends = measure.scale * np.array([bar.interval for _, bar in points])
    axes.vlines(sizes, *ends.T, color=colour, linewidth=1)
    axes.set(xlabel=f"training {unit}", ylabel=f"mean {measure.axis_title}", xlim=(0, None))
    axes.grid()
    add_legend(figure, _draw_levels(axes, baselines, measure))
    return figure


def _draw_levels(axes: Axes, baselines: Mapping[str, float], measure: Measure) -> list[Key]:
    with_looks = zip(baselines.items(), _BASELINES, strict=False)
    return [(axes.axhline(measure.scale * level, **look), name) for (name, level), look in with_looks]


def depth_curves(curves: Sequence[Mapping[str, Any]]) -> Figure:
    """A panel per target, and a shade of the tree's colour per feature count. Training accuracy is dotted."""
    targets, counts = (list(dict.fromkeys(curve[key] for curve in curves)) for key in ("target", "features"))
    strengths = np.linspace(0.45, 1.7, len(counts)) if len(counts) > 1 else [1.0]
    colours = {count: tint(colour_of("tree"), strength) for count, strength in zip(counts, strengths, strict=True)}
    figure, grid = panels(len(targets), 2, 1.4)
    for axes, target in zip(grid, targets, strict=True):
        own = [curve for curve in curves if curve["target"] == target]
        for curve in own:
            depths, colour = np.arange(len(curve["test"])) + 1, colours[curve["features"]]
            axes.plot(depths, np.multiply(100, curve["train"]), color=colour, linewidth=0.7, linestyle=":")
            axes.plot(depths, np.multiply(100, curve["test"]), color=colour, linewidth=1.2)
            chosen = curve["depth"], 100 * curve["test"][curve["depth"] - 1]
            axes.plot(*chosen, "o", color=colour, ms=4, mec="white", mew=0.5, zorder=3)
        axes.axhline(100 * own[0]["majority"], **_BASELINE)
        axes.set(title="16 types" if target == "type" else short(target, 20), xlabel="depth")
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.grid()
    figure.supylabel("accuracy (%)", size="medium")
    keys: list[Key] = [(Line2D([], [], color=shade), f"{count:,} features, test") for count, shade in colours.items()]
    keys += [
        (Line2D([], [], color=INK, linewidth=0.7, linestyle=":"), "training"),
        (Line2D([], [], color=INK, marker="o", markersize=4, linestyle=""), "chosen on validation"),
        (Line2D([], [], **_BASELINE), "majority baseline"),
    ]
    add_legend(figure, keys)
    return figure
