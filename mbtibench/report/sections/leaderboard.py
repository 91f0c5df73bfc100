"""Our models beside the published Kaggle figures."""

from collections.abc import Sequence
from typing import Any

from mbtibench.core.result import RunResult
from mbtibench.core.traits import AXES
from mbtibench.evaluation.metrics import HEADLINE
from mbtibench.report import published
from mbtibench.report.blocks import Block, Caveat, Table
from mbtibench.report.board import rank
from mbtibench.report.sections import boards, corpus
from mbtibench.report.terminal import percent, with_interval


def blocks(runs: Sequence[RunResult], measured: dict[str, Any]) -> list[Block]:
    traits, rows = [trait.name for trait in runs[0].traits], []
    for board in rank(runs):
        first = board.entries[0]
        setting = [corpus.name(runs[0]), first.runs[0].config["text"]["mask"]]
        for entry, label in boards.names(board).items():
            scores = [percent(entry.score(f"{trait}/macro_f1")) for trait in traits]
            rows.append([label, *setting, with_interval(entry.headline, entry.intervals[HEADLINE]), *scores])
        baselines = [percent(first.score(f"baseline/{target}/macro_f1")) for target in ("mean", *traits)]
        rows.append(["majority baseline", *setting, *baselines])
    if runs[0].traits == AXES:
        source = "full Kaggle corpus" + (" (not comparable)" if not published.is_full_corpus(runs[0]) else "")
        for name, figures in published.LEADERBOARD.items():
            cells = [percent(figures.get(target)) for target in ("mean", *traits)]
            rows.append([f"{name} (published)", source, "published", *cells])
    comparability = published.comparability(runs[0])
    caption = f"Macro-F1 in percent on a 60/20/20 split. {comparability}"
    return [
        "The published protocol deletes the 16 type codes and nothing else, which leaves cognitive functions, "
        "wildcards and other stand-ins for the label. Strict masking removes those too, and has no published figures.",
        Caveat(comparability),
        Table("published", caption, ("model", "data", "masking", "mean [95%]", *traits), rows),
    ]
