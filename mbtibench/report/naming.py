"""Titles for boards and labels for their entries, from the parts of their identities in which they differ."""

import re
from collections.abc import Collection, Sequence

from mbtibench.core.files import digest
from mbtibench.records.identity import Part
from mbtibench.records.record import Record
from mbtibench.text.mask import MASK_VERSION

Rows = Sequence[Sequence[Record]]  # a board's entries, each with its seeds


def titles(boards: Sequence[Rows]) -> list[str]:
    """A title for each board. No two are equal."""
    runs = [rows[0][0] for rows in boards]
    found = [_usual_title(rows) for rows in boards]
    splits = [{"splits": digest(sorted({run.data["split_sha256"] for run in rows[0]}))} for rows in boards]
    conditions = [run.identity_parts.split | run.identity_parts.data | {"ranked by": run.task.headline} for run in runs]
    for parts in (conditions, splits):
        found = _told_apart(found, parts, "; ")
    return [with_overstatements(title, overstatements(run)) for title, run in zip(found, runs, strict=True)]


def labels(runs: Sequence[Record], ignored: Collection[str] = ()) -> list[str]:
    """For the entries of one model and task: its name, and whatever sets each apart from the others."""
    identities = [run.identity_parts for run in runs]
    settings = [identity.model | identity.task | {"code": digest(identity.code)} for identity in identities]
    shown = [name for name in _differing_settings(settings) if name not in (*ignored, "model.llm")]
    found = []
    for run, own in zip(runs, settings, strict=True):
        model = "chance, drawn" if run.model_name == "chance" else run.model_name  # beside the row of its expectation
        model += f" {own['model.llm']}" if "model.llm" in own else ""
        words = [model, *(_setting(name, own.get(name)) for name in shown)]
        found.append(" ".join([*words, f"({run.features_label})"] if run.features_label else words))
    for part in ("devices", "resources", "libraries"):
        found = _told_apart(found, [getattr(identity, part) for identity in identities], " ")
    return found


def data_name(run: Record) -> str:
    """The corpus's name, or a warning that it is synthetic."""
    return "SYNTHETIC data" if run.data["synthetic"] else run.data["name"]


def masking(run: Record) -> str:
    """Such as "masking strict"."""
    name = f"masking {run.mask}"
    if run.identity_parts.masking.get("text.mask_trait_words"):
        name += " with trait words"
    if word_list := run.identity_parts.masking.get("text.mask_words"):
        name += f", and the word list {word_list[:6]}"
    return f"{name}, version {run.identity_parts.masking['version']}" if has_earlier_mask(run) else name


def has_earlier_mask(run: Record) -> bool:
    """Whether today's mask would remove more from its text."""
    return run.identity_parts.masking["version"] != MASK_VERSION


def overstatements(run: Record) -> list[str]:
    """Why a run's scores are higher than they would be for new people."""
    holds = {
        "a person's posts may be on both sides of the split": run.unit == "posts",
        "duplicates are on both sides of the split": run.data["duplicates_apart"],
        "type names are left in the text": run.mask == "none",
    }
    return [reason for reason in holds if holds[reason]]


def _usual_title(rows: Rows) -> str:
    run = rows[0][0]
    protocol = run.identity_parts.split.get("protocol.name", "split file")
    parts = [f"{data_name(run)}, {run.data['authors']:,} {run.unit}", masking(run), protocol, _seeds(rows)]
    if run.has_shuffled_labels:
        parts.append("LABELS SHUFFLED")
    if share := run.identity_parts.split.get("protocol.train_share"):
        parts.append(f"trained on {share:.0%} of the training rows")
    if (cut := run.identity_parts.task.get("task.cut")) is not None:
        parts.append(f"scores cut at {cut}")
    if run.task.clearest < 1:
        parts.append(f"clearest {run.task.clearest:.0%}")
    return "; ".join(parts)


def _seeds(rows: Rows) -> str:
    most = max(rows, key=len)
    split_seeds = sorted({run.identity_parts.seeds["protocol.seed"] for run in most})
    listed = f"split seed{'s' if len(split_seeds) > 1 else ''} {', '.join(map(str, split_seeds))}"
    if len(split_seeds) > 5:
        listed = f"split seeds from {split_seeds[0]} to {split_seeds[-1]}"
    return f"{len(most)} seeds ({listed})" if len(most) > 1 else listed


def with_overstatements(title: str, reasons: Sequence[str]) -> str:
    """A title or a caption, with the reasons why its scores are too high."""
    return f"{title}; overstates, since {' and '.join(reasons)}" if reasons else title


def _told_apart(names: list[str], parts: Sequence[Part], separator: str) -> list[str]:
    """Where names are equal, add the values in which their parts differ."""
    found = []
    for name, own in zip(names, parts, strict=True):
        namesakes = [part for other, part in zip(names, parts, strict=True) if other == name]
        found.append(separator.join([name, *(_setting(key, own.get(key)) for key in _differing(namesakes))]))
    return found


def _differing(parts: Sequence[Part]) -> list[str]:
    keys = dict.fromkeys(key for part in parts for key in part)
    return [key for key in keys if len({str(part.get(key)) for part in parts}) > 1]


def _differing_settings(settings: Sequence[Part]) -> list[str]:
    """What comes with a kind of features says nothing more, unless it differs within one kind."""
    kinds = {part.get("features.name") for part in settings}
    by_kind = [[part for part in settings if part.get("features.name") == kind] for kind in kinds]
    within_a_kind = {key for same_kind in by_kind for key in _differing(same_kind)}
    telling = within_a_kind | {"features.name"}
    return [key for key in _differing(settings) if key in telling or not key.startswith("features.")]


def _setting(name: str, value: object) -> str:
    if name.startswith("model.estimator."):  # of a user's estimator, the argument's own name says enough
        name, value = name.removesuffix("._object_").rpartition(".")[2], "default" if value is None else value
    is_digest = re.fullmatch("[0-9a-f]{32,}", str(value))
    return f"{name.removeprefix('model.').removesuffix('.name')}={str(value)[:6] if is_digest else value}"
