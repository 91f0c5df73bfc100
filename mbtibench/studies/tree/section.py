"""The decision-tree study's tables and figures, with ours beside the published ones."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mbtibench.core.traits import AXES, TYPES
from mbtibench.records.record import Record
from mbtibench.report import charts
from mbtibench.report.blocks import Block, Caveat, Exhibit, Picture, Table
from mbtibench.report.board import Entry
from mbtibench.report.cells import baseline_rows, baselines
from mbtibench.report.charts import INTERVALS, Bar, BarPanel
from mbtibench.report.measures import measure_of
from mbtibench.report.phrases import corpus_name
from mbtibench.report.sections import inspection
from mbtibench.report.terminal import percent
from mbtibench.report.tree_figure import tree_figure
from mbtibench.report.tree_view import Node
from mbtibench.studies import published
from mbtibench.studies.tree import claims
from mbtibench.studies.tree.claims import Scores

_MASKS = {"none": "unmasked", "published": "type codes deleted", "strict": "strict masking"}


def blocks(runs: Sequence[Record], measured: dict[str, Any]) -> list[Block]:
    """The claims, our scores beside the published ones, and the grid."""
    first, grid = runs[0], measured["grid"]
    has_types = first.traits == AXES
    traits = [trait.name for trait in first.traits]
    targets = ["type", *traits] if has_types else traits
    by_mask: dict[str, Scores] = {}
    for run in runs:
        own = run.task.target_classes(run.traits)
        by_model = by_mask.setdefault(run.mask, {})
        by_model.setdefault(run.model_name, {}).update(dict.fromkeys(own, run))
    found: list[Block] = [
        f"Models are fitted to 60 % of the {first.unit}, on the TF-IDF of {measured['features']:,} words; "
        "networks read the words in order. Trees are exact CART, and linear is plain least squares. A compared tree's "
        "depth is the one with the best macro-F1 on inner folds of the training rows.",
        Caveat(published.comparability(first)),
    ]
    if any(sum(counts) < first.data["authors"] for counts in first.data["pole_counts"].values()):
        found.append(Caveat(f"The depth curves and their tables use only the {first.unit} who have every trait."))
    if has_types:
        curves = {mask: [curve for curve in grid if curve["mask"] == mask] for mask in by_mask}
        named = {_MASKS[mask]: (scores, curves[mask]) for mask, scores in by_mask.items()}
        found.append(claims.table(named, measured["features"], corpus_name(first)))
    found += [_accuracy_bars(by_mask, targets, first), _accuracy_table(by_mask, targets, first)]
    found += _depths(by_mask, grid, measured["features"])
    for mask in dict.fromkeys(curve["mask"] for curve in grid):
        caption = (
            f"Accuracy against depth, {_MASKS[mask]}. Each tree is grown once and cut. "
            "Dots mark the depth with the best accuracy on validation rows; the test curve chooses nothing."
        )
        figure = charts.depth_curves([curve for curve in grid if curve["mask"] == mask])
        found.append(Picture(f"depth-{mask}", caption, figure, runs=[run for run in runs if run.mask == mask]))
        found += _drawn_trees(by_mask.get(mask, {}).get("tree", {}), mask)
    found.append(_worked_example(measured["worked_example"]))
    found += _grid_tables(grid, first)
    if has_types:
        rows = [(code, str(TYPES.index(code)), f"{words:.1f}") for code, words in measured["words_per_post"].items()]
        caption = "Each type's label, and its words per post."
        found += [
            _recall_table(by_mask, first),
            Table("words-per-post", caption, ("type", "label", "words"), rows, True),
        ]
    return found


def _title(target: str) -> str:
    return "16-way" if target == "type" else target


def _baselines(run: Record, targets: Sequence[str]) -> list[float]:
    return [run.metrics[f"baseline/{target}/accuracy"] for target in targets]


def _depths(by_mask: dict[str, Scores], grid: Sequence[dict[str, Any]], features: int) -> list[Block]:
    """The two depths that the study chooses for each target, and why they may differ."""
    rows = []
    for curve in claims.nearest(grid, features):
        run = by_mask.get(curve["mask"], {}).get("tree", {}).get(curve["target"])
        if run and (chosen := run.chosen.get(curve["target"])):
            compared = ", ".join(label.removeprefix("max_depth=") for label in chosen)
            rows.append([_MASKS[curve["mask"]], _title(curve["target"]), compared, str(curve["depth"])])
    if not rows:
        return []
    explanation = (
        "Each target has two best depths, which answer different questions. The compared tree, which is ranked and "
        "drawn, takes the depth with the best macro-F1 over all inner folds of the training rows. The grid asks, as "
        "the published study did, which depth has the best accuracy, and does so on one inner fold. Accuracy favours "
        "shallow trees that mostly answer with the commoner class, while macro-F1 also needs the rarer one; and one "
        "fold is noisier than several. The test rows choose neither."
    )
    caption = (
        f"The depths chosen on validation: by macro-F1 with {features:,} features for the compared tree, and by "
        f"accuracy with {claims.nearest(grid, features)[0]['features']:,} in the grid."
    )
    return [explanation, Table("depths", caption, ("text", "target", "compared tree", "grid"), rows)]


def _drawn_trees(by_target: dict[str, Record], mask: str) -> list[Block]:
    entries = [Entry([run]) for run in dict.fromkeys(by_target.values())]
    drawn = inspection.trees(entries, {entry: "tree" + entry.task.suffix for entry in entries})
    return [replace(block, name=f"{block.name}-{mask}") if isinstance(block, Exhibit) else block for block in drawn]


def _accuracy_bars(by_mask: dict[str, Scores], targets: Sequence[str], first: Record) -> Picture:
    def bar(model: str, target: str, run: Record | None) -> Bar | None:
        if run is None:
            return None
        score, low, high = (run.metrics[f"{target}/accuracy{end}"] for end in ("", "_low", "_high"))
        return Bar(model, score, (low, high), published.TREE_STUDY_ACCURACY.get(model, {}).get(target))

    panels = [
        BarPanel(
            _MASKS[mask].capitalize(),
            [_title(target) for target in targets],
            {model: [bar(model, target, own.get(target)) for target in targets] for model, own in scores.items()},
            [baselines([Entry([first])], f"{target}/accuracy") for target in targets],
        )
        for mask, scores in by_mask.items()
    ]
    caption = f"Test accuracy of each method. {INTERVALS} {published.comparability(first)}"
    return Picture("accuracy", caption, charts.bars(panels, measure_of(first.task, "accuracy")))


def _accuracy_table(by_mask: dict[str, Scores], targets: Sequence[str], first: Record) -> Table:
    rows = []
    for model in dict.fromkeys([*(model for scores in by_mask.values() for model in scores), "majority"]):
        if model == "majority":
            rows.append([model, "here", *map(percent, _baselines(first, targets))])
        else:
            for mask, scores in by_mask.items():
                rows.append([model, f"here, {_MASKS[mask]}", *_accuracy_cells(scores.get(model, {}), targets)])
        if first.traits == AXES and (figures := published.TREE_STUDY_ACCURACY.get(model)):
            rows.append([model, "published", *(percent(figures[target]) for target in targets)])
    rows.append(["chance", "here", *(percent(first.metrics.get(f"chance/{target}/accuracy")) for target in targets)])
    caption = f"Test accuracy of each model's own answers, in percent. {published.comparability(first)}"
    return Table("accuracy", caption, ["model", "source", *map(_title, targets)], rows)


def _accuracy_cells(runs: dict[str, Record], targets: Sequence[str]) -> list[str]:
    return [percent(runs[target].metrics[f"{target}/accuracy"]) if target in runs else "" for target in targets]


def _recall_table(by_mask: dict[str, Scores], first: Record) -> Table:
    rows = [
        [model, f"here, {_MASKS[mask]}", *(percent(own["TF"].metrics[f"TF/recall_{pole}"]) for pole in "TF")]
        for mask, scores in by_mask.items()
        for model, own in scores.items()
        if "TF" in own
    ]
    rows += [[name, "here", *pair] for name, *pair in baseline_rows([Entry([first])], ("TF/recall_T", "TF/recall_F"))]
    rows += [[model, "published", *map(percent, pair)] for model, pair in published.TREE_STUDY_TF_RECALL.items()]
    caption = "Recall on the T/F axis in percent. Ours are T, then F; the published pairs are in their own order."
    return Table("recall", caption, ("model", "source", "first pole", "second pole"), rows, folded=True)


def _grid_tables(grid: Sequence[dict[str, Any]], first: Record) -> list[Block]:
    def row(curve: dict[str, Any], depth: int) -> list[str]:
        scores = [curve[name][depth - 1] for name in ("train", "validation", "test")]
        scores += [curve["majority"], first.metrics.get(f"chance/{curve['target']}/accuracy")]
        return [
            _MASKS[curve["mask"]],
            _title(curve["target"]),
            str(curve["features"]),
            str(depth),
            *map(percent, scores),
        ]

    columns = ("text", "target", "features", "depth", "train", "validation", "test", "majority", "chance")
    chosen = [row(curve, curve["depth"]) for curve in grid]
    every = [row(curve, depth) for curve in grid for depth in range(1, len(curve["test"]) + 1)]
    return [
        Table("chosen-depths", "Accuracy in percent at the depths chosen on validation rows.", columns, chosen, True),
        Table("grid", "Accuracy in percent at every depth and feature count.", columns, every, True),
    ]


def _worked_example(example: dict[str, Any]) -> Picture:
    caption = f"The study's worked example, X = {example['x']}, y = {example['y']}. Gini impurity is 1 − Σp²."
    figure = tree_figure([Node(**node) for node in example["nodes"]], ("class 0", "class 1"))
    return Picture("worked-example", f"{caption} Its four rows are made up.", figure, stands_alone=True)
