"""The top of a decision tree, drawn."""

from collections.abc import Sequence

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from mbtibench.core.privacy import HIDDEN
from mbtibench.report.canvas import COLOURS, GREY, WIDTH, short
from mbtibench.report.tree_view import Node

LEVELS = 3  # below the root: eight boxes fit a page
ROW = 1.25  # inches
LISTED_CLASSES = 2


def tree_figure(nodes: Sequence[Node], classes: Sequence[str]) -> Figure:
    """The first levels, each node coloured by its leading class."""
    shown = {node.path: node for node in nodes if len(node.path) <= LEVELS}
    ends = sorted(path for path in shown if path + "l" not in shown)
    x = {path: index + 0.5 for index, path in enumerate(ends)}
    for path in sorted(shown.keys() - x.keys(), key=len, reverse=True):
        x[path] = (x[path + "l"] + x[path + "r"]) / 2
    levels = max(map(len, shown)) + 1
    figure = Figure(figsize=(min(WIDTH, 1.6 * max(len(ends), 2)), ROW * levels))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, len(ends)), ylim=(levels - 0.5, -0.5))
    axes.set_axis_off()
    for path, node in shown.items():
        if path:
            axes.plot([x[path[:-1]], x[path]], [len(path) - 1, len(path)], color=GREY, linewidth=0.8)
            turn = "yes" if path[-1] == "l" else "no"
            middle = (x[path[:-1]] + x[path]) / 2, len(path) - 0.5
            axes.text(*middle, turn, ha="center", va="center", size=6, bbox={"fc": "white", "ec": "none", "pad": 0.8})
        leading = int(np.argmax(node.counts))
        strength = 0.5 * (node.counts[leading] / sum(node.counts) - 1 / len(classes)) / (1 - 1 / len(classes))
        fill = 1 - strength * (1 - np.array(to_rgb(COLOURS[leading % len(COLOURS)])))
        box = {"boxstyle": "round,pad=0.3", "fc": tuple(fill), "ec": "#777777", "lw": 0.5}
        axes.text(x[path], len(path), _label(node, classes), ha="center", va="center", size=7, bbox=box)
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
