"""Every installed model under the protocol of the published Kaggle figures, set beside those figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from mbtibench.core.cache import Cache
from mbtibench.core.traits import AXES
from mbtibench.evaluation.metrics import HEADLINE
from mbtibench.records.record import Record
from mbtibench.report.blocks import Block, Caveat, Table
from mbtibench.report.board import names, rank
from mbtibench.report.cells import baseline_rows, with_interval
from mbtibench.report.phrases import corpus_name
from mbtibench.report.terminal import percent
from mbtibench.spec.schema import Spec
from mbtibench.studies import published
from mbtibench.studies.base import Comparison, Masks, Measured, derive


@dataclass(frozen=True)
class Leaderboard(Comparison):
    """`experiment=leaderboard`."""

    masks: Masks

    title: ClassVar[str] = "Beside the published leaderboard"

    def specs(self, spec: Spec, cache: Cache) -> list[Spec]:
        protocol = {"name": "train_val_test"}
        task = {"name": "axes", "decision": spec.task.settings.get("decision", "tuned")}
        return [
            derive(spec, model=name, task=task, text={"mask": mask}, protocol=protocol)
            for name in self.model_names()
            for mask in dict.fromkeys(self.masks)
        ]

    def overrides(self, name: str, spec: Spec) -> bool:
        return name != "task.decision" and super().overrides(name, spec)

    @staticmethod
    def blocks(runs: Sequence[Record], measured: Measured) -> list[Block]:
        return _blocks(runs)


def _blocks(runs: Sequence[Record]) -> list[Block]:
    traits, rows = [trait.name for trait in runs[0].traits], []
    for board in rank(runs):
        first = board.entries[0]
        setting = [corpus_name(runs[0]), first.runs[0].mask]
        for entry, label in names(board).items():
            scores = [percent(entry.score(f"{trait}/macro_f1")) for trait in traits]
            rows.append([label, *setting, with_interval(entry, HEADLINE), *scores])
        metrics = [f"{target}/macro_f1" for target in ("mean", *traits)]
        rows += [[name, *setting, *cells] for name, *cells in baseline_rows(board.entries, metrics)]
    if runs[0].traits == AXES:
        source = "full Kaggle corpus" + (" (not comparable)" if not published.is_full_corpus(runs[0]) else "")
        for name, figures in published.LEADERBOARD.items():
            cells = [percent(figures.get(target)) for target in ("mean", *traits)]
            rows.append([f"{name} (published)", source, "published", *cells])
    comparability = published.comparability(runs[0])
    caption = f"Macro-F1 in percent. {comparability}"
    return [
        "The published protocol deletes the 16 type codes and nothing else, which leaves cognitive functions, "
        "wildcards and other stand-ins for the label. Strict masking removes those too, and has no published figures.",
        Caveat(comparability),
        Table("published", caption, ("model", "data", "masking", "mean [95%]", *traits), rows),
    ]
