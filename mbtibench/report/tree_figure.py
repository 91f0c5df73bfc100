"""The top of a decision tree, drawn."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from mbtibench.core.privacy import HIDDEN
from mbtibench.report.canvas import WIDTH, sheet, short
from mbtibench.report.colours import COLOURS, GREY, tint
from mbtibench.report.tree_view import Node

LEVELS = 3  # below the root: four boxes fit across a figure
ROW = 0.95  # inches
LISTED_CLASSES = 2


def tree_figure(nodes: Sequence[Node], classes: Sequence[str]) -> Figure:
    """The first levels from left to right, each node coloured by its leading class."""
    shown = {node.path: node for node in nodes if len(node.path) <= LEVELS}
    ends = sorted(path for path in shown if path + "l" not in shown)
    y = {path: ROW * (index + 0.5) for index, path in enumerate(ends)}
    for path in sorted(shown.keys() - y.keys(), key=len, reverse=True):
        y[path] = (y[path + "l"] + y[path + "r"]) / 2
    levels = max(map(len, shown)) + 1
    step = (WIDTH - 1) / max(levels - 1, 2)
    x = {path: 0.5 + step * len(path) for path in shown}
    figure, axes = sheet(ROW * len(ends))
    for path, node in shown.items():
        if path:
            parent = path[:-1]
            axes.plot([x[parent], x[parent], x[path]], [y[parent], y[path], y[path]], color=GREY, linewidth=0.8)
            turn, shift = ("yes", -0.07) if path[-1] == "l" else ("no", 0.07)
            axes.text(x[parent] + 0.03, y[path] + shift, turn, va="center")
        leading = int(np.argmax(node.counts))
        strength = 0.5 * (node.counts[leading] / sum(node.counts) - 1 / len(classes)) / (1 - 1 / len(classes))
        fill = tint(COLOURS[leading % len(COLOURS)], max(strength, 0))
        box = {"boxstyle": "round,pad=0.25", "fc": fill, "ec": "#777777", "lw": 0.5}
        axes.text(x[path], y[path], _label(node, classes), ha="center", va="center", linespacing=1.05, bbox=box)
    return figure


def _label(node: Node, classes: Sequence[str]) -> str:
    largest = np.argsort(np.negative(node.counts), kind="stable")[:LISTED_CLASSES].tolist()
    listed = sorted(largest) if len(classes) == LISTED_CLASSES else [index for index in largest if node.counts[index]]
    counts = [f"{short(classes[index], 7)}: {node.counts[index]:,}" for index in listed]
    if others := sum(node.counts) - sum(node.counts[index] for index in listed):
        counts.append(f"others: {others:,}")
    return "\n".join([_condition(node), f"Gini {node.gini:.2f}", f"n = {sum(node.counts):,}", *counts])


def _condition(node: Node) -> str:
    if node.feature is None:
        return "leaf"
    word = "a rare word" if node.feature.startswith(HIDDEN) else f"“{short(node.feature, 12)}”"
    return f"{word}\n≤ {node.threshold:.3g}"
