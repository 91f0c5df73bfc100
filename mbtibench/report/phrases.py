"""A run's corpus, protocol and cost, as sentences and captions say them."""

from collections.abc import Sequence

from mbtibench.core.traits import AXES
from mbtibench.records.record import Record
from mbtibench.report.blocks import listed
from mbtibench.report.naming import masking, overstatements, with_overstatements


def corpus_name(run: Record) -> str:
    """The corpus, as a sentence calls it."""
    found = "synthetic data" if run.data["synthetic"] else run.data["name"]
    return f"{found} with shuffled labels" if run.has_shuffled_labels else found


def pole_name(trait: str, pole: str) -> str:
    """A letter speaks for itself; "yes" needs its trait."""
    return pole if any(trait == axis.name for axis in AXES) else f"{trait}: {pole}"


def duration(seconds: float) -> str:
    """Such as "3.2 s" or "12 min"."""
    if seconds < 0.1:
        return "under 0.1 s"
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


def setting(runs: Sequence[Record], with_name: bool = True) -> str:
    """For a caption: the corpus, its size, the masking, the protocol and the seeds of some runs on one corpus."""
    run = runs[0]
    size = f"{run.data['authors']:,} {run.unit}"
    parts = [
        f"{corpus_name(run)}, {size}" if with_name else size,
        " or ".join(dict.fromkeys(map(masking, runs))),
        protocol(run),
        seeds(runs),
    ]
    if run.task.clearest < 1 and all(each.task.clearest == run.task.clearest for each in runs):
        parts.insert(1, f"the clearest {run.task.clearest:.0%} on each trait")
    shared = [reason for reason in overstatements(run) if all(reason in overstatements(each) for each in runs)]
    return with_overstatements("; ".join(parts), shared)


def protocol(run: Record) -> str:
    """Such as "5-fold cross-validation"."""
    split = run.identity_parts.split
    if split.get("protocol.name") == "loo":
        return "leave-one-out cross-validation"
    if split.get("protocol.name") == "kfold":
        return f"{split['protocol.folds']}-fold cross-validation"
    kind = "one split" if "protocol.name" in split else "a split file"
    if run.config["data"].get("split"):
        kind = "D-DGCN's split"
    elif run.config["data"].get("test_path"):
        kind = "a given test set"
    assert run.predictions is not None
    return f"{kind} with {(run.predictions.folds >= 0).sum():,} {run.unit} held out for testing"


def seeds(runs: Sequence[Record]) -> str:
    """Such as "seed 0", with the split's seeds where those are others."""
    own = sorted({run.seed for run in runs})
    of_splits = sorted({run.identity_parts.seeds["protocol.seed"] for run in runs})
    text = f"seed {own[0]}" if len(own) == 1 else f"averaged over seeds {listed(list(map(str, own)))}"
    return text if of_splits == own else f"{text}, split by seed {listed(list(map(str, of_splits)))}"
