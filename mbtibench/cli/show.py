"""What `audit`, `predict` and `doctor` print."""

from typing import TYPE_CHECKING, Any

from mbtibench.core.display import printable, some_ids
from mbtibench.evaluation.metrics import HEADLINE
from mbtibench.records.record import Record
from mbtibench.report.naming import data_name, overstatements
from mbtibench.report.terminal import percent, show_table

if TYPE_CHECKING:
    from mbtibench.tools.doctor import Findings

IDS_SHOWN = 10


def show_audit(report: dict[str, Any]) -> None:
    """Print what `tools.audit.audit` returned."""
    shares = [
        (name, *(f"{pole} {percent(s)}" for pole, s in poles.items())) for name, poles in report["pole_shares"].items()
    ]
    unit, size = report["unit"], f"{report['posts']:,} posts"
    if unit == "authors":
        size = f"{report['authors']:,} authors, {size}"
    show_table(f"{report['name']}: {size}", ("trait", "%", "%"), shares)
    if counts := report.get("type_counts"):
        ordered = sorted(counts, key=counts.get, reverse=True)
        print("\n" + ", ".join(f"{code} {counts[code]} ({counts[code] / report['authors']:.1%})" for code in ordered))

    lines = {
        f"{unit} that name their own type": ("own_type",),
        f"{unit} with any type code": ("type_codes",),
        f"{unit} with codes or jargon (Ni, NT, 4w5)": ("jargon",),
        f"{unit} with trait words (introvert)": ("trait_words",),
        "most-mentioned type: whole-type accuracy": ("mention_rule", "type/accuracy"),
        "most-mentioned type: macro-F1": ("mention_rule", HEADLINE),
        "logistic regression, 5 folds: macro-F1": ("linear_model", HEADLINE),
        "majority baseline: whole-type accuracy": ("linear_model", "baseline/type/accuracy"),
        "majority baseline: macro-F1": ("linear_model", f"baseline/{HEADLINE}"),
    }
    rows = [
        [label, *(percent(_at(level, keys)) for level in report["masks"].values())] for label, keys in lines.items()
    ]
    show_table("What each masking level leaves, in percent", ("", *report["masks"]), [row for row in rows if row[1]])

    print()
    for kind in ("exact", "near"):
        print(f"Pairs of {kind} duplicates: {_counted(report[f'{kind}_duplicates'])}")
    print(f"Duplicates whose labels differ: {report['duplicates_with_other_labels']}")
    if overlap := report.get("overlap"):
        other = f"{overlap['authors']:,} {overlap['unit']} of {overlap['name']}"
        print(printable(f"Of the {other}, also here: {_counted(overlap['shared'])}"))
    for note in report["notes"]:
        print(f"Note: {printable(note)}")


def show_predictions(run: Record, predictions: list[dict[str, Any]]) -> None:
    """Print a row for each author and trait."""
    rows = []
    for answer in predictions:
        lead = (answer.get("name", answer["id"]), answer["author"], answer["type"] or "")
        for name, trait in answer["traits"].items():
            chances = "  ".join(f"{pole} {chance:.3f}" for pole, chance in trait.get("probabilities", {}).items())
            said = trait["pole"] if chances else run.task.text(trait["score"])
            rows.append((*lead, name, said, chances, ", ".join(trait["words"])))
            lead = ("", "", "")
    columns = ("id", "author", "type", "trait", "answer", "probability", "words that weighed most")
    show_table(f"{run.model_name}, {run.task_name}", columns, rows)
    traits = [trait for answer in predictions for trait in answer["traits"].values() if "pole" in trait]
    if any(trait["probabilities"][trait["pole"]] < 0.5 for trait in traits):
        print("\nA pole can be chosen below 0.5: answers aim at macro-F1, or come from the likeliest whole type.")


def measured_score(run: Record) -> str:
    """How far a run's answers can be trusted."""
    task = run.task
    scores = [
        f"{title} {task.text(run.metrics[name])}{task.unit} "
        f"({task.baselines['baseline']} {task.text(run.metrics[f'baseline/{name}'])}{task.unit})"
        for title, name in task.shown.items()
        if f"baseline/{name}" in run.metrics
    ]
    measured = f"Measured on held-out {run.unit} of {data_name(run)}: {', '.join(scores)}."
    if reasons := overstatements(run):
        measured += f" That overstates, since {' and '.join(reasons)}."
    return f"\n{measured}\nThis is too weak for decisions about people."


def show_doctor(findings: "Findings") -> None:
    """Print the machine, and a row for each stage."""
    hardware = findings.hardware
    print(f"CPU: {hardware['cpu']}, {hardware['threads']} threads, {hardware['memory_gb']} GB")
    print(f"GPU: {', '.join(hardware['gpus']) or 'none found'}")
    print(", ".join(map(" ".join, findings.versions.items())))
    rows: list[tuple[str, ...]] = [
        (stage, each.device, each.library, each.reason) for stage, each in findings.placements.items()
    ]
    rows += [(stage, "", "", problem) for stage, problem in findings.unavailable.items()]
    show_table(f"device={findings.request}, {findings.authors:,} authors", ("stage", "device", "library", "why"), rows)


def _at(values: Any, keys: tuple[str, ...]) -> float | None:
    for key in keys:
        values = (values or {}).get(key)
    return values


def _counted(ids: list[Any]) -> str:
    return f"{len(ids)} (ids {some_ids(ids, IDS_SHOWN)})" if ids else "0"
