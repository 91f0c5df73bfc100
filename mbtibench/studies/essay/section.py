"""The essay study's tables and figures."""

from collections.abc import Sequence
from typing import Any

from mbtibench.core.traits import AXES
from mbtibench.evaluation.metrics import HEADLINE
from mbtibench.records.record import Record
from mbtibench.report import charts
from mbtibench.report.blocks import Block, Caveat, Picture, Table
from mbtibench.report.board import Entry
from mbtibench.report.cells import baseline_rows, baselines
from mbtibench.report.charts import INTERVALS, Bar, BarPanel
from mbtibench.report.measures import measure_of
from mbtibench.report.phrases import corpus_name, pole_name
from mbtibench.report.terminal import headline_cell, percent
from mbtibench.studies import published

Rounds = dict[str, dict[str, Record]]  # who was kept, then the method
EVERYONE, BAYES, MAJORITY = "everyone", "naive Bayes, words", "majority"
_NAMES = {"naive_bayes": "naive Bayes", "svm": "SVM", "good_turing": "Good-Turing", "witten_bell": "Witten-Bell"}


def blocks(runs: Sequence[Record], measured: dict[str, Any]) -> list[Block]:
    """The claims, the bars and the tables."""
    rounds: Rounds = {}
    for run in sorted(runs, key=lambda run: -run.task.clearest):
        share = run.task.clearest
        rounds.setdefault(EVERYONE if share == 1 else f"clearest {share * 100:g} %", {})[_method(run)] = run
    found: list[Block] = [
        f"Words are stemmed and stop words removed. {_protocol(runs[0])} Lidstone's constant and the SVM's kernel and "
        "penalty are chosen inside each fold's training rows.",
        Caveat(
            "This is no replication: the 40 essays of Komisin and Guinn (2012) are not public, so their methods are "
            f"applied to {corpus_name(runs[0])}. Their figures are shown for reference and are not comparable."
        ),
    ]
    if not measured["has_clarity"]:
        found.append(Caveat("The data has no clarity scores or soft labels, so the round on the clearest is left out."))
    tables = [_score_table(rounds), _pole_table(rounds), _text_table(measured["poles"])]
    return [*found, *_claims(rounds), _bars(rounds), *tables]


def _method(run: Record) -> str:
    parts = [_NAMES.get(run.model_name, run.model_name), run.features_label or "words"]
    if (smoothing := run.config["model"].get("smoothing")) in _NAMES:
        parts.append(_NAMES[smoothing])
    return ", ".join(parts)


def _protocol(run: Record) -> str:
    protocol = run.config["protocol"]
    if protocol.get("split_file") or protocol["name"] == "holdout":
        return f"The test {run.unit} are those that your files name."
    if protocol["name"] == "loo":
        return "Each row is held out in turn, as in the study."
    return (
        f"Scores come from {protocol['folds']} folds, not from the study's leave-one-out, which costs a forest per "
        "row; experiment.folds=loo asks for that."
    )


def _claims(rounds: Rounds) -> list[Block]:
    methods = rounds.get(EVERYONE, {})
    if BAYES not in methods:
        return []
    bayes = {name: run for name, run in methods.items() if run.model_name == "naive_bayes" and name != BAYES}
    rivals = {
        "Naive Bayes does better on words than on categories": {n: r for n, r in bayes.items() if r.features_label},
        "Naive Bayes on words beats the SVMs": {n: r for n, r in methods.items() if r.model_name == "svm"},
        "Lidstone is the best smoothing": {n: r for n, r in bayes.items() if not r.features_label},
    }
    pairs = [
        (claim, (BAYES, methods[BAYES]), max(others.items(), key=lambda item: item[1].metrics[HEADLINE]))
        for claim, others in rivals.items()
        if others
    ]
    for name, kept in rounds.items():
        if name != EVERYONE and BAYES in kept:
            pairs.append(("Naive Bayes does better on the clearest", (name, kept[BAYES]), (EVERYONE, methods[BAYES])))
    rows = [
        [claim, _order(first, second), first_name, headline_cell(first), second_name, headline_cell(second)]
        for claim, (first_name, first), (second_name, second) in pairs
    ]
    levels = baselines([Entry([methods[BAYES]])], HEADLINE)
    caption = (
        "The study's conclusions on this data, by mean macro-F1 in percent with 95 % intervals "
        f"({', '.join(f'{name}: {percent(level)}' for name, level in levels.items())})."
    )
    columns = ("claim", "here", "said to be better", "its score [95%]", "best alternative", "that one's [95%]")
    return [Table("claims", caption, columns, rows)] if rows else []


def _order(first: Record, second: Record) -> str:
    worse, better = sorted((first, second), key=lambda run: run.metrics[HEADLINE])
    if worse.metrics[HEADLINE] == better.metrics[HEADLINE]:
        return "Equal"
    overlap = better.metrics[f"{HEADLINE}_low"] <= worse.metrics[f"{HEADLINE}_high"]
    return ("Yes" if better is first else "No") + (", but the intervals overlap" if overlap else "")


def _bars(rounds: Rounds) -> Picture:
    panels = []
    for name, methods in rounds.items():
        first = next(iter(methods.values()))
        metrics = [f"{trait.name}/accuracy" for trait in first.traits]
        series = {
            method: [_bar(run, metric) for metric in metrics]
            for method, run in methods.items()
            if run.config["model"].get("smoothing") not in _NAMES
        }
        series[MAJORITY] = [Bar(MAJORITY, first.metrics[f"baseline/{metric}"]) for metric in metrics]
        groups = [f"{trait.name} (n = {sum(map(sum, first.confusion[trait.name]))})" for trait in first.traits]
        panels.append(BarPanel(name.capitalize(), groups, series))
    caption = f"Accuracy on each axis. {INTERVALS}"
    return Picture("accuracy", caption, charts.bars(panels, measure_of(first.task, "accuracy")))


def _bar(run: Record, metric: str) -> Bar:
    return Bar(run.model_name, run.metrics[metric], (run.metrics[f"{metric}_low"], run.metrics[f"{metric}_high"]))


def _score_table(rounds: Rounds) -> Table:
    rows = []
    for name, methods in rounds.items():
        first = next(iter(methods.values()))
        metrics = [f"{trait.name}/accuracy" for trait in first.traits]
        for method, run in methods.items():
            rows.append([name, method, headline_cell(run), *(percent(run.metrics[metric]) for metric in metrics)])
        rows += [[name, *row] for row in baseline_rows([Entry([first])], (HEADLINE, *metrics))]
    columns = [first.unit, "method", "mean macro-F1 [95%]", *(f"{trait.name} acc." for trait in first.traits)]
    return Table("scores", "Each method's scores, in percent.", columns, rows)


def _pole_table(rounds: Rounds) -> Table:
    rows = []
    for name, methods in rounds.items():
        first = next(iter(methods.values()))
        poles = [(trait.name, pole) for trait in first.traits for pole in trait.poles]
        sources = [(method, run, "") for method, run in methods.items()] + [(MAJORITY, first, "baseline/")]
        if f"chance/{HEADLINE}" in first.metrics:
            sources.append(("chance", first, "chance/"))
        pairs: dict[str, list[Sequence[float]]] = {
            method: [[run.metrics[f"{prefix}{t}/{m}_{pole}"] for m in ("recall", "precision")] for t, pole in poles]
            for method, run, prefix in sources
        }
        if first.traits == AXES:
            theirs = published.ESSAY_BAYES[EVERYONE if name == EVERYONE else "clearest"]
            pairs[f"{BAYES} (published, on essays)"] = [theirs[pole] for _, pole in poles]
        for index, measure in enumerate(("recall", "precision")):
            for method, values in pairs.items():
                rows.append([name, measure, method, *(f"{100 * pair[index]:.0f}" for pair in values)])
    columns = [first.unit, "measure", "method", *(pole_name(*pole) for pole in poles)]
    caption = "Recall and precision for each pole, in percent."
    if first.traits == AXES:
        caption += " The two published pairs of the last axis are taken to be J, then P."
    return Table("poles", caption, columns, rows)


def _text_table(statistics: dict[str, list[dict[str, Any]]]) -> Table:
    rows = []
    for stage, poles in statistics.items():
        for pole in poles:
            counts = [pole[name] for name in ("documents", "tokens", "distinct")]
            ratios = [f"{count / counts[0]:.1f}" if counts[0] else "" for count in counts[1:]]
            rows.append([stage, pole_name(pole["trait"], pole["pole"]), *map(str, counts), *ratios])
    columns = ("stage", "pole", "documents", "tokens", "distinct words", "tokens / document", "distinct / documents")
    caption = "Each pole's text, before and after stemming and the removal of stop words. A row is one document."
    return Table("text", caption, columns, rows)
