"""Figures of what a corpus or a model holds."""

from collections.abc import Mapping, Sequence

from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mbtibench.report.canvas import WIDTH, panels, sheet, short
from mbtibench.report.colours import colour_of, tint

_SMALLEST_NAMED_SHARE = 0.035


def donut(counts: Mapping[str, int], unit: str) -> Figure:
    """Each type's share, with the total in the middle."""
    present = sorted(((count, name) for name, count in counts.items() if count), reverse=True)
    total = sum(counts.values())
    figure, page = sheet(3.4)
    axes = page.inset_axes((0, 0.05, WIDTH, 2.4), transform=page.transData)
    palette = colormaps["tab20"]([*range(0, 20, 2), *range(1, 20, 2)])
    wedges = axes.pie(
        [count for count, _ in present],
        labels=[name if count / total >= _SMALLEST_NAMED_SHARE else "" for count, name in present],
        colors=list(palette),
        startangle=90,
        counterclock=False,
        wedgeprops={"width": 0.4, "edgecolor": "white"},
    )[0]
    axes.text(0, 0, f"{total:,}\n{unit}", ha="center", va="center", size=10)
    labels = [f"{name} {count / total:.1%}" for count, name in present]
    axes.legend(wedges, labels, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, handlelength=1)
    return figure


def word_bars(poles: Sequence[tuple[str, Sequence[tuple[str, float]]]], model: str) -> Figure:
    """A panel per pole, the two poles of a trait side by side."""
    longest = max(len(words) for _, words in poles)
    figure, grid = panels(len(poles), 2, 0.45 + 0.115 * max(longest, 2))
    for index, (axes, (pole, words)) in enumerate(zip(grid, poles, strict=True)):
        shade = tint(colour_of(model), 1 if index % 2 else 0.55)
        axes.barh(range(len(words)), [weight for _, weight in words], color=shade)
        axes.set_yticks(range(len(words)), [short(word, 12) for word, _ in words])
        axes.set_title(short(pole, 24), loc="right", y=1)
        axes.set_ylim(max(len(words), 1) - 0.4, -0.6)
        axes.xaxis.set_major_locator(MaxNLocator(2))
        axes.tick_params(axis="y", length=0)
    figure.supxlabel("weight for the pole, per unit of the feature", size="medium")
    return figure
