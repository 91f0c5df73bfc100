"""What `audit`, `predict` and `doctor` print."""

from typing import Any

from mbtibench.core import presets
from mbtibench.core.display import printable, some_ids
from mbtibench.core.errors import UserError
from mbtibench.core.result import RunResult
from mbtibench.evaluation.metrics import HEADLINE
from mbtibench.experiment.config import Job
from mbtibench.report.board import overstatements
from mbtibench.report.terminal import percent, show_table

IDS_SHOWN = 10


def show_audit(report: dict[str, Any]) -> None:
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


def show_predictions(run: RunResult, predictions: list[dict[str, Any]]) -> None:
    rows = []
    for answer in predictions:
        for position, (name, trait) in enumerate(answer["traits"].items()):
            lead = (
                (answer.get("name", answer["id"]), answer["author"], answer["type"] or "")
                if position == 0
                else ("", "", "")
            )
            chances = "  ".join(f"{pole} {chance:.3f}" for pole, chance in trait["probabilities"].items())
            rows.append((*lead, name, trait["pole"], chances, ", ".join(trait["words"])))
    columns = ("id", "author", "type", "trait", "pole", "probability", "words that weighed most")
    show_table(f"{run.model_name}, {run.task_name}", columns, rows)
    traits = [trait for answer in predictions for trait in answer["traits"].values()]
    if any(trait["probabilities"][trait["pole"]] < 0.5 for trait in traits):
        why = "it is read off the likeliest type" if run.task_name == "types" else "thresholds are set for macro-F1"
        print(f"\nA pole can be chosen below 0.5: {why}.")


def measured_score(run: RunResult) -> str:
    scores = [
        f"{label} {run.metrics[name]:.1%} (majority baseline {run.metrics[f'baseline/{name}']:.1%})"
        for label, name in (("macro-F1", HEADLINE), ("whole type right", "type/accuracy"))
        if name in run.metrics
    ]
    data = "SYNTHETIC data" if run.data["synthetic"] else run.data["name"]
    measured = f"Measured on held-out {run.unit} of {data}: {', '.join(scores)}."
    if reasons := overstatements(run):
        measured += f" That overstates, since {' and '.join(reasons)}."
    return f"\n{measured}\nThis is too weak for decisions about people."


def show_doctor(job: Job) -> None:
    from mbtibench.backend import devices
    from mbtibench.data import sources
    from mbtibench.experiment import provenance
    from mbtibench.pipeline.recipe import candidates
    from mbtibench.text import tokenize

    authors = len(sources.load(job.data))
    placements = {"tokenize": tokenize.STAGE.place(job.device, authors)}
    placements["vectorize"] = candidates(job.features, job.model)[0].new_features().place(job.device, authors)
    unavailable = []
    for name in presets.options("model"):
        config = presets.compose(model=name)
        try:
            recipes = candidates(config["features"], config["model"])
        except UserError as error:
            unavailable.append((f"fit {name}", "", "", error))
            continue
        if all(recipe.model["name"] == name for recipe in recipes):
            placements[f"fit {name}"] = recipes[0].new_model().place(job.device, authors)
    hardware = provenance.hardware()
    print(f"CPU: {hardware['cpu']}, {hardware['threads']} threads, {hardware['memory_gb']} GB")
    print(f"GPU: {', '.join(devices.gpu_names()) or 'none found'}")
    print(", ".join(map(" ".join, provenance.versions(p.library for p in placements.values()).items())))
    rows = [(stage, placement.device, placement.library, placement.reason) for stage, placement in placements.items()]
    show_table(
        f"device={job.device}, {authors:,} authors", ("stage", "device", "library", "why"), [*rows, *unavailable]
    )


def _at(values: Any, keys: tuple[str, ...]) -> float | None:
    for key in keys:
        values = (values or {}).get(key)
    return values


def _counted(ids: list[Any]) -> str:
    return f"{len(ids)} (ids {some_ids(ids, IDS_SHOWN)})" if ids else "0"
