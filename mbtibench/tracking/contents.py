"""What MLflow shows of a run, besides its metrics."""

import json
import re
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mbtibench.core.settings import flatten
from mbtibench.records import store
from mbtibench.records.record import Record
from mbtibench.tracking.differences import Settings

COST = "Cost_seconds"  # plots open on the parameter that sorts first, and capitals do
_LONGEST_VALUE = 5000
_BRACKETS = str.maketrans("<>", "‹›")


@dataclass(frozen=True)
class Standing:
    """What depends on the runs beside a run, and so can change after it is logged."""

    varied: Settings
    tags: dict[str, str] = field(default_factory=dict)


def parameters(record: Record, varied: Settings) -> dict[str, str]:
    """Few, since each takes a line of the tooltips. Every setting is a tag."""
    cost = {COST: round(record.seconds["cold_total"], 2)} if record.seconds else {}
    texts = as_texts(cost | {"model.name": flatten(record.config).get("model.name")})
    texts |= as_texts({name: str(value) for name, value in varied.items()})
    return {key: text.translate(_BRACKETS) for key, text in texts.items()}  # a plot's axis would read them as markup


def tags(record: Record) -> dict[str, Any]:
    """Those that the record alone decides."""
    settings = flatten(record.config)
    found = {"model": settings.get("model.name"), "task": settings.get("task.name"), "mask": settings.get("text.mask")}
    found |= {"decision": settings.get("task.decision"), "search.chose": _search_choices(record)}
    found |= {f"device.{stage}": f"{ran['device']} {ran['library']}" for stage, ran in record.devices.items()}
    found |= {f"data.{key}": record.data.get(key) for key in ("name", "unit", "sha256", "split_sha256", "synthetic")}
    found |= flatten({"setting": record.config, "hardware": record.hardware, "version": record.versions})
    found |= {"one_class": ", ".join(record.one_class), "error": record.error, "features": record.features_label}
    if record.status == "ok":
        found["converged"] = record.converged
    remarks = "\n\n".join("\n".join(remark.splitlines()) for remark in [*record.notes, record.error] if remark)
    found["mlflow.note.content"] = textwrap.indent(remarks, "    ")  # Markdown shows an indented block as it is
    return found


def dataset(record: Record) -> dict[str, str] | None:
    """The fields of MLflow's `Dataset`: the corpus's name, digest and size. A failed run has none."""
    if not record.data:
        return None
    return {
        "name": record.data["name"][:500],
        "digest": record.data["content_sha256"][:8],
        "source_type": "code",
        "source": json.dumps({"tags": {}}),
        "profile": json.dumps({"num_rows": record.data["authors"]}),
    }


def artifacts(record: Record) -> list[Path]:
    """The model stays in the run folder, as does whatever a user put there. A failure's reason is in its tags."""
    if record.status != "ok" or record.folder is None:
        return []
    written = record.files or [store.FIGURE]  # the first format kept no list
    figures = [name for name in written if name.endswith(".svg")]
    files = [record.folder / name for name in (store.RESULT, store.PREDICTIONS, *figures)]
    return [file for file in files if file.is_file()]


def as_texts(values: Mapping[str, Any]) -> dict[str, str]:
    """Tags or parameters in the form that MLflow takes, without the empty ones."""
    return {as_key(name): str(value)[:_LONGEST_VALUE] for name, value in values.items() if value not in (None, "")}


def as_key(name: str) -> str:
    """Without the characters that MLflow refuses."""
    return re.sub(r"[^\w./ -]", "_", name)[:250]


def _search_choices(record: Record) -> str:
    """Such as "IE: C=1 (3), C=10 (2); NS: C=1 (5)", counting folds."""
    by_target = []
    for target, counts in record.chosen.items():
        commonest_first = sorted(counts, key=lambda label: -counts[label])
        by_target.append(f"{target}: " + ", ".join(f"{label} ({counts[label]})" for label in commonest_first))
    return "; ".join(by_target)
