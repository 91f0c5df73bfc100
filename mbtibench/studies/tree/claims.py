"""The decision-tree study's claims, each checked by a stated rule."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean, median
from typing import Any

from mbtibench.core.traits import AXES
from mbtibench.records.record import Record
from mbtibench.report.blocks import Table
from mbtibench.report.terminal import percent
from mbtibench.studies.published import BEST_DEPTH, TREE_OF_TYPES

Scores = dict[str, dict[str, Record]]  # model, then target: the run that was fitted to it
Curves = Sequence[dict[str, Any]]
Verdict = tuple[bool, str] | None  # whether it holds and the evidence, or None if what it needs did not run
NEAR_ACCURACY, NEAR_DEPTH = 0.05, 2
_AXES = [axis.name for axis in AXES]


def table(conditions: Mapping[str, tuple[Scores, Curves]], features: int, data: str) -> Table:
    """A row for each claim, and a column for each masking."""
    rows = []
    for claim, check in CLAIMS.items():
        verdicts = [check(scores, nearest(curves, features)) for scores, curves in conditions.values()]
        if any(verdicts):
            rows.append([claim, *(f"{'Yes' if v[0] else 'No'}: {v[1]}" if v else "not run" for v in verdicts)])
    caption = (
        f"Do the published claims hold on {data}? Accuracy in percent. A figure holds within {NEAR_ACCURACY * 100:.0f} "
        f"points, a median depth within {NEAR_DEPTH}. Orders are by the scores alone; the rankings show the ties. "
        "To beat the majority, a 95 % interval must lie above it."
    )
    return Table("claims", caption, ["claim", *conditions], rows)


def nearest(curves: Curves, features: int) -> Curves:
    """The grid's curves whose number of features is closest to this one."""
    count = min((curve["features"] for curve in curves), key=lambda count: abs(count - features), default=None)
    return [curve for curve in curves if curve["features"] == count]


def _accuracies(scores: Scores, target: str, end: str = "") -> dict[str, float]:
    runs = {model: own[target] for model, own in scores.items() if target in own}
    return {model: run.metrics[f"{target}/accuracy{end}"] for model, run in runs.items()}


def _baseline(scores: Scores, target: str) -> float:
    return next(run for own in scores.values() for run in own.values()).metrics[f"baseline/{target}/accuracy"]


def _tree_of_types(scores: Scores, curves: Curves) -> Verdict:
    curve = next((curve for curve in curves if "at_published_depth" in curve), None)
    if curve is None:
        return None
    train, test = (curve[name][TREE_OF_TYPES.depth - 1] for name in ("train", "test"))
    facts = curve["at_published_depth"]
    return abs(test - TREE_OF_TYPES.test) <= NEAR_ACCURACY, (
        f"{percent(test)}, majority {percent(curve['majority'])} (training {percent(train)}; "
        f"{facts['features_used']} features; {facts['impure_share'] * 100:.0f} % of nodes)"
    )


def _best_depth(scores: Scores, curves: Curves) -> Verdict:
    depths = {c["target"]: c["depth"] for c in curves if c["target"] != "type" and len(c["test"]) > BEST_DEPTH}
    if not depths:
        return None
    chosen = ", ".join(f"{depth} on {axis}" for axis, depth in depths.items())
    return abs(median(depths.values()) - BEST_DEPTH) <= NEAR_DEPTH, f"by accuracy, the grid picks {chosen}"


def _axes_are_easier(scores: Scores, curves: Curves) -> Verdict:
    if scores.get("tree", {}).keys() != {"type", *_AXES}:
        return None
    axes, types = fmean(_accuracies(scores, axis)["tree"] for axis in _AXES), _accuracies(scores, "type")["tree"]
    majority = f"{percent(_baseline(scores, 'mean'))} against {percent(_baseline(scores, 'type'))}"
    return axes > types, f"{percent(axes)} against {percent(types)}; the majority has {majority}"


def _is_best(model: str, target: str) -> Callable[[Scores, Curves], Verdict]:
    def check(scores: Scores, curves: Curves) -> Verdict:
        found = _accuracies(scores, target)
        if model not in found or len(found) < 2:
            return None
        rival = max((name for name in found if name != model), key=found.__getitem__)
        others = f"{rival} {percent(found[rival])}, majority {percent(_baseline(scores, target))}"
        return found[model] > found[rival], f"{percent(found[model])}; {others}"

    return check


def _always_beats(winners: Sequence[str], losers: Sequence[str]) -> Callable[[Scores, Curves], Verdict]:
    def check(scores: Scores, curves: Curves) -> Verdict:
        by_target = [_accuracies(scores, target) for target in ("type", *_AXES)]
        wins = [s[a] > s[b] for s in by_target for a in winners for b in losers if a in s and b in s]
        return (all(wins), f"in {sum(wins)} of {len(wins)} comparisons") if wins else None

    return check


def _majority_stands(scores: Scores, curves: Curves) -> Verdict:
    found, baseline = _accuracies(scores, "NS"), _baseline(scores, "NS")
    if not found:
        return None
    best = max(found, key=found.__getitem__)
    stands = max(_accuracies(scores, "NS", "_low").values()) <= baseline
    return stands, f"the best is {best} with {percent(found[best])}, majority {percent(baseline)}"


CLAIMS: dict[str, Callable[[Scores, Curves], Verdict]] = {
    f"A 16-way tree of depth {TREE_OF_TYPES.depth} scores {TREE_OF_TYPES.test * 100:.0f} "
    f"(training {TREE_OF_TYPES.train * 100:.0f}; {TREE_OF_TYPES.features_used} features; "
    f"Gini above 0.5 in over {TREE_OF_TYPES.impure_share * 100:.0f} % of nodes)": _tree_of_types,
    f"Per-axis trees are best at depth {BEST_DEPTH}": _best_depth,
    "A tree's per-axis accuracy is above its 16-way accuracy": _axes_are_easier,
    "XGBoost and the forest beat the tree on every target": _always_beats(("xgboost", "forest"), ("tree",)),
    "The tree beats the CNN and the BiLSTM on every target": _always_beats(("tree",), ("cnn", "bilstm")),
    "XGBoost is the best 16-way model": _is_best("xgboost", "type"),
    "Linear regression is the best on T/F": _is_best("linear", "TF"),
    "Linear regression is the best on J/P": _is_best("linear", "JP"),
    "No model beats the majority on N/S": _majority_stands,
}
