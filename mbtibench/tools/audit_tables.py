"""An audit as tables and sentences, for a terminal or a notebook."""

from collections.abc import Sequence
from typing import Any

from mbtibench.core.display import some_ids
from mbtibench.evaluation.metrics import HEADLINE
from mbtibench.report.terminal import percent

IDS_SHOWN = 10
Table = tuple[str, Sequence[str], Sequence[Sequence[str]]]  # a title, columns and rows


def tables(report: dict[str, Any]) -> list[Table]:
    """The class shares, and what each masking level leaves."""
    shares = [
        (name, *(f"{pole} {percent(s)}" for pole, s in poles.items())) for name, poles in report["pole_shares"].items()
    ]
    unit, size = report["unit"], f"{report['posts']:,} posts"
    if unit == "authors":
        size = f"{report['authors']:,} authors, {size}"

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
        "chance: macro-F1": ("linear_model", f"chance/{HEADLINE}"),
    }
    rows = [
        [label, *(percent(_at(level, keys)) for level in report["masks"].values())] for label, keys in lines.items()
    ]
    return [
        (f"{report['name']}: {size}", ("trait", "%", "%"), shares),
        ("What each masking level leaves, in percent", ("", *report["masks"]), [row for row in rows if row[1]]),
    ]


def remarks(report: dict[str, Any]) -> list[str]:
    """The types' counts, the duplicates, the overlap and the notes."""
    found = []
    if counts := report.get("type_counts"):
        ordered = sorted(counts, key=counts.get, reverse=True)
        found.append(", ".join(f"{code} {counts[code]} ({counts[code] / report['authors']:.1%})" for code in ordered))
    found += [f"Pairs of {kind} duplicates: {_counted(report[f'{kind}_duplicates'])}" for kind in ("exact", "near")]
    found.append(f"Duplicates whose labels differ: {report['duplicates_with_other_labels']}")
    if overlap := report.get("overlap"):
        other = f"{overlap['authors']:,} {overlap['unit']} of {overlap['name']}"
        found.append(f"Of the {other}, also here: {_counted(overlap['shared'])}")
    return found + [f"Note: {note}" for note in report["notes"]]


def _at(values: Any, keys: tuple[str, ...]) -> float | None:
    for key in keys:
        values = (values or {}).get(key)
    return values


def _counted(ids: list[Any]) -> str:
    return f"{len(ids)} (ids {some_ids(ids, IDS_SHOWN)})" if ids else "0"
