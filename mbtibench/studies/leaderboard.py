"""Every installed model under the protocol of the published Kaggle figures, set beside those figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from mbtibench.core.cache import Cache
from mbtibench.core.traits import AXES
from mbtibench.evaluation.metrics import HEADLINE
from mbtibench.records.record import Record
from mbtibench.report.blocks import Block, Caveat, Table
from mbtibench.report.board import rank
from mbtibench.report.sections import boards, corpus
from mbtibench.report.terminal import percent, with_interval
from mbtibench.spec import compose
from mbtibench.spec.schema import Spec
from mbtibench.studies import published
from mbtibench.studies.base import Masks, Measured, Study, derive


@dataclass(frozen=True)
class Leaderboard(Study):
    """`experiment=leaderboard`."""

    masks: Masks

    title: ClassVar[str] = "Beside the published leaderboard"

    def specs(self, spec: Spec, cache: Cache) -> list[Spec]:
        protocol = {"name": "train_val_test"}
        return [
            derive(spec, model=name, features=self._features(name), task="axes", text={"mask": mask}, protocol=protocol)
            for name in self.model_names()
            for mask in dict.fromkeys(self.masks)
        ]

    @staticmethod
    def blocks(runs: Sequence[Record], measured: Measured) -> list[Block]:
        return _blocks(runs)

    def _features(self, model: str) -> dict[str, bool]:
        embeds = "embeddings" in compose.from_keywords(model=model)["features"]
        return {"embeddings": False} if embeds and self.networks is False else {}  # an encoder is a network too


def _blocks(runs: Sequence[Record]) -> list[Block]:
    traits, rows = [trait.name for trait in runs[0].traits], []
    for board in rank(runs):
        first = board.entries[0]
        setting = [corpus.name(runs[0]), first.runs[0].mask]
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
