"""What others have published on the named corpora, and how a run's conditions differ from theirs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from mbtibench.records.record import Record
from mbtibench.report.board import Entry
from mbtibench.report.measures import Measure, measure_of
from mbtibench.report.naming import masking


class Published(NamedTuple):
    """One system's figures, with the digits that were printed."""

    system: str
    source: str
    scores: Mapping[str, str]  # by our name of the metric
    is_second_hand: bool = False  # taken from another's account, and not read in its paper


class Standard(NamedTuple):
    """How a corpus is usually scored."""

    title: str
    measures: tuple[str, ...]  # the first is the one that a table of several corpora shows
    traits: int
    authors: int | None  # None if the papers' counts vary
    figures: Sequence[Published] = ()
    own_differences: Callable[[Record], Iterator[str]] = lambda run: iter(())
    note: str = ""


def _by_trait(traits: str, **measures: str) -> dict[str, str]:
    return {
        f"{trait}/{measure}": figure
        for measure, figures in measures.items()
        for trait, figure in zip(traits.split(), figures.split(), strict=True)
    }


def _unlike_ddgcn(run: Record) -> Iterator[str]:
    data = run.config["data"]
    if data.get("split") != "ddgcn":
        yield "the split is not D-DGCN's (data.split=ddgcn)"
    elif not run.config["protocol"].get("validation_share"):
        yield "D-DGCN's validation rows are trained on (protocol=train_val_test keeps them out)"
    if data.get("comments") != "ddgcn" or data.get("max_posts") != 100:
        yield "the comments are not D-DGCN's (data.comments=ddgcn data.max_posts=100)"
    if masking(run) != "masking published":
        yield f"the text has {masking(run)}, where D-DGCN deletes the 16 codes (text.mask=published)"


def _unlike_the_text_as_given(run: Record) -> Iterator[str]:
    if posts := run.config["data"].get("max_posts"):
        yield f"no more than the first {posts:,} posts of each are read (data.max_posts)"
    if masking(run) != "masking none":
        yield f"the text has {masking(run)}, which is no part of the published protocol (text.mask=none)"


def _unlike_pan15(run: Record) -> Iterator[str]:
    if not run.config["data"].get("test_path") or run.data.get("test_rows") != 142:
        yield "the split is not the fixed English one, with 142 in the test set (data.test_path)"
    yield from _unlike_the_text_as_given(run)


def _unlike_the_essays(run: Record) -> Iterator[str]:
    if run.identity_parts.split.get("protocol.folds") != 10:
        yield "the split is not the usual ten folds (protocol=tenfold)"
    yield from _unlike_the_text_as_given(run)


def _unlike_mbtibench(run: Record) -> Iterator[str]:
    yield "the paper has no split, since its models are prompted, while ours are scored on held-out rows"
    if (tested := run.data.get("test_rows", run.data["authors"])) < run.data["authors"]:
        yield f"only {tested:,} are tested (protocol=tenfold tests everyone)"
    yield from _unlike_the_text_as_given(run)


_PAN_TRAITS, _PAN_OVERVIEW = "mean extroverted stable agreeable conscientious open", "Rangel et al. (2015), table 4"
_AXES, _LI = "mean IE NS TF JP", "Li et al. (2025)"
STANDARDS = {
    "pandora": (
        Standard(
            "PANDORA",
            ("macro_f1",),
            traits=4,
            authors=9067,
            figures=(
                Published("D-DGCN", "Yang et al. (AAAI 2023)", {"mean/macro_f1": "61.40"}, is_second_hand=True),
                Published("ETM", "as reported", {"mean/macro_f1": "65.77"}, is_second_hand=True),
                Published(
                    "PerDet-R1", "Cao et al. (arXiv 2601.18582)", {"mean/macro_f1": "66.10"}, is_second_hand=True
                ),
            ),
            own_differences=_unlike_ddgcn,
            note="The conditions are checked against D-DGCN's code; those of the other systems are not.",
        ),
        Standard(
            "PANDORA",
            ("pearson",),
            traits=5,
            authors=None,
            note="Gjurković et al. (2021) score the Big Five by Pearson's r. We list none of their figures.",
        ),
    ),
    "pan15": (
        Standard(
            "PAN 2015 in English",
            ("rmse",),
            traits=5,
            authors=152 + 142,
            figures=(
                Published(
                    "Álvarez-Carmona et al.",
                    _PAN_OVERVIEW,
                    _by_trait(_PAN_TRAITS, rmse="0.1442 0.1278 0.2253 0.1305 0.1172 0.1202"),
                ),
                Published(
                    "Sulea and Dichiu",
                    _PAN_OVERVIEW,
                    _by_trait(_PAN_TRAITS, rmse="0.1442 0.1318 0.1951 0.1396 0.1297 0.1246"),
                ),
            ),
            own_differences=_unlike_pan15,
        ),
    ),
    "essays": (
        Standard(
            "Pennebaker and King's essays",
            ("accuracy",),
            traits=5,
            authors=2467,
            figures=(
                Published("BERT with an SVM", "as reported", {"mean/accuracy": "58.7"}, is_second_hand=True),
                Published("Mehta et al.", "ICDM 2020", {"mean/accuracy": "60.6"}, is_second_hand=True),
                Published("PsyCoT", "Yang et al. (2023)", {"mean/accuracy": "59.64"}, is_second_hand=True),
            ),
            own_differences=_unlike_the_essays,
            note="PsyCoT's figure is from one held-out test set.",
        ),
    ),
    "mbtibench": (
        Standard(
            "MbtiBench",
            ("s_rmse", "s_mae"),
            traits=4,
            authors=286,
            figures=(
                Published(
                    "GPT-4o-mini, zero-shot",
                    _LI,
                    _by_trait(_AXES, s_rmse="2.76 2.78 2.77 2.37 3.11", s_mae="2.25 2.17 2.24 1.99 2.60"),
                ),
                Published(
                    "mean of everyone",
                    _LI,
                    _by_trait(_AXES, s_rmse="2.81 2.66 2.70 2.82 3.04", s_mae="2.41 2.29 2.31 2.43 2.59"),
                ),
            ),
            own_differences=_unlike_mbtibench,
            note="The paper gives no means: those here average its rounded figures.",
        ),
    ),
}


def standard_of(entry: Entry) -> Standard | None:
    """That of a named corpus, if the entry has its usual metric."""
    standards = STANDARDS.get(entry.runs[0].config["data"].get("name"), ())
    return next((each for each in standards if entry.score(f"mean/{each.measures[0]}") is not None), None)


def usual_measure(entries: Sequence[Entry]) -> Measure:
    """What papers print for these entries' corpus, if ties on it can be tested; otherwise the task's headline."""
    standard = next(filter(None, map(standard_of, entries)), None)
    if standard and all(f"mean/{standard.measures[0]}" in entry.resamples for entry in entries):
        return measure_of(entries[0].task, standard.measures[0])
    return measure_of(entries[0].task)


def differences(run: Record, standard: Standard) -> list[str]:
    """Each way in which a run's data, split, posts or masking are not those of the published figures."""
    found = []
    if standard.authors not in (None, run.data["authors"]):
        found.append(f"the data has {run.data['authors']:,} {run.unit}, not {standard.authors:,}")
    if len(run.traits) != standard.traits:
        found.append(f"the mean is over {len(run.traits)} of the traits, not {standard.traits}")
    if run.task.clearest < 1:
        found.append(f"only the clearest {run.task.clearest:.0%} count")
    return [*found, *standard.own_differences(run)]
