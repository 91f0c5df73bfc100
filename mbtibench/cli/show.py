"""What `audit`, `predict` and `doctor` print."""

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from mbtibench.core.display import printable
from mbtibench.records.record import Record
from mbtibench.report.naming import data_name, overstatements
from mbtibench.report.terminal import show_table
from mbtibench.tools import audit_tables

if TYPE_CHECKING:
    from mbtibench.tools.doctor import CheckedStage, Findings


def show_audit(report: dict[str, Any]) -> None:
    """Print what `tools.audit.audit` returned."""
    for table in audit_tables.tables(report):
        show_table(*table)
    print()
    for remark in audit_tables.remarks(report):
        print(printable(remark))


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
    if weak := [trait.name for trait in run.traits if not task.beats_guessing(run.metrics, trait.name)]:
        measured += f" On {', '.join(weak)}, it was not clearly better than guessing."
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


def show_checks(setup: dict[str, str], stages: Iterable["CheckedStage"]) -> Counter[str]:
    """Print plain text for a bug report, each stage as soon as it is checked. Returns how many had each outcome."""
    for title, description in setup.items():
        print(f"{title}: {description}")
    print(f"\n{'stage':<12}{'library':<9}{'seconds':>7}  outcome", flush=True)
    outcomes: Counter[str] = Counter()
    for name, library, verdict in stages:
        seconds = "" if verdict.seconds is None else f"{verdict.seconds:.1f}"
        outcome = f"{verdict.outcome}: {verdict.reason}" if verdict.reason else verdict.outcome
        print(printable(f"{name:<12}{library:<9}{seconds:>7}  {outcome}"), flush=True)
        outcomes[verdict.outcome] += 1
    counts = ", ".join(f"{outcomes[outcome]} {outcome}" for outcome in ("passed", "failed", "skipped"))
    print(f"\n{counts}. A stage that has not passed runs on the CPU.")
    return outcomes
