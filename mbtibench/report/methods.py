"""A paper's paragraph on the methods. Each sentence follows from the records of one board."""

import re
from collections.abc import Callable, Iterator, Mapping

from mbtibench.evaluation import statistics
from mbtibench.records.record import Record
from mbtibench.report import cells, naming, phrases
from mbtibench.report.blocks import listed
from mbtibench.report.board import Board, Entry, group_by, names
from mbtibench.report.standards import usual_measure
from mbtibench.report.standing import contenders

Labels = Mapping[Entry, str]
_ADVICE = re.compile(r"data\.(?:author_column|encoding|trait_columns)")  # such a note speaks to the user
_ADDRESSES = "Links, e-mail addresses and handles were removed from the text"
_MASKS = {
    "strict": f"{_ADDRESSES}, as were type codes, their parts and variants, cognitive functions and related jargon",
    "published": f"{_ADDRESSES}, as were the 16 type codes",
    "none": f"{_ADDRESSES}, but type names were left in",
    "unknown": "It is not known what was removed from the text",
}
_WORD_STEPS = {
    ("lowercase", False): "words kept their case",
    ("remove_stop_words", True): "NLTK's English stop words were removed",
    ("stem", True): "words were stemmed with Porter's algorithm",
}
_BASELINES = {
    "majority baseline": "the commonest class of the training data",
    "chance": "guesses in proportion to the training classes",
    "training mean": "the mean of the training data",
}


def methods(board: Board) -> str:
    """The data, the masking, the protocol, how decisions were set, the statistics and the software."""
    all_labels = names(board)
    labels = {entry: all_labels[entry] for entry in contenders(board)}
    steps = (_data, _masking, _protocol, _fitting, _decisions, _scoring, _software)
    return " ".join(sentence for step in steps for sentence in step(board, labels))


def _data(board: Board, labels: Labels) -> Iterator[str]:
    run = board.run
    corpus = f"{phrases.corpus_name(run)} ({run.data['authors']:,} {run.unit})"
    traits = listed([trait.name for trait in run.traits])
    forms = " or ".join(dict.fromkeys(entry.task.description for entry in labels))
    yield f"We evaluated {listed(list(labels.values()))} on {corpus}, predicting {traits} with {forms}."
    if posts := run.config["data"].get("max_posts"):
        yield f"At most the first {posts:,} posts of each person were read."
    if run.task.clearest < 1:
        yield f"On each trait, only the {run.task.clearest:.0%} with the clearest preference were kept."
    if notes := [note for note in board.notes if not _ADVICE.search(note)]:
        yield f"Notes on the data: {'; '.join(notes)}."


def _masking(board: Board, labels: Labels) -> Iterator[str]:
    yield f"{_MASKS[board.run.mask]} ({naming.masking(board.run)})."
    for (setting, value), step in _WORD_STEPS.items():
        if own := [label for entry, label in labels.items() if entry.runs[0].config["text"].get(setting) == value]:
            yield f"For {'every model' if len(own) == len(labels) > 1 else listed(own)}, {step}."


def _protocol(board: Board, labels: Labels) -> Iterator[str]:
    run = board.run
    runs = [each for entry in labels for each in entry.runs]
    yield f"Scores come from {phrases.protocol(run)} ({phrases.seeds(runs)})."
    if reasons := naming.overstatements(run):
        yield f"They overstate what holds for new people, since {listed(reasons)}."
    elif run.data["duplicates"]:
        yield f"The {run.data['duplicates']:,} duplicate {run.unit} were kept on one side of each split."


def _fitting(board: Board, labels: Labels) -> Iterator[str]:
    if elsewhere := [label for entry, label in labels.items() if not _was_fitted_here(entry.runs[0])]:
        yield f"The predictions of {listed(elsewhere)} were made elsewhere, and only scored here."
    asked = {label: entry.runs[0] for entry, label in labels.items() if "requests" in entry.runs[0].metrics}
    for label, run in asked.items():
        examples = run.config["model"]["examples"]
        shown = f"with {examples} training {run.unit} as examples" if examples else "without examples"
        yield f"For {label}, {run.config['model']['llm']} rated each trait from 1 to 9, {shown}."
    for entry, label in labels.items():
        if entry.refusals:
            yield f"Answers of {label} that were missing ({entry.refusals}) were scored as the baseline's guess."
    if len(elsewhere) + len(asked) < len(labels):
        whose = "The other models" if elsewhere or asked else "Models"
        yield f"{whose} and their vocabularies were fitted to the training data alone."
    if searched := [label for entry, label in labels.items() if _has_a_search(entry.runs[0])]:
        yield f"The settings of {listed(searched)} were searched within the training data."
    if chosen := [label for entry, label in labels.items() if entry.is_chosen]:
        yield f"The settings of {listed(chosen)} were chosen on validation data, among several."


def _decisions(board: Board, labels: Labels) -> Iterator[str]:
    def decision(entry: Entry) -> str | None:
        return entry.runs[0].config["task"].get("decision")

    groups = group_by(labels, decision)
    for entries in groups:
        if meaning := entries[0].task.decisions.get(decision(entries[0]) or ""):
            whose = (
                listed([labels[entry] for entry in entries]) if len(groups) > 1 or len(labels) == 1 else "every model"
            )
            yield f"For {whose}, {meaning} (task.decision={decision(entries[0])})."


def _scoring(board: Board, labels: Labels) -> Iterator[str]:
    measure = usual_measure(list(labels))
    baselines = [_BASELINES.get(name, name) for name in cells.baselines(list(labels), measure.mean)]
    yield f"We report {measure.axis_title}, averaged over the traits, beside that of {' and of '.join(baselines)}."
    yield (
        f"Intervals are 95 % percentile intervals from {statistics.RESAMPLES:,} bootstrap resamples of the test "
        f"{board.run.unit}, conditional on the fitted models."
    )
    if len(labels) > 1:
        yield (
            "Differences between models were tested in pairs against their standard errors on the same resamples, "
            f"with Holm's correction, at the {100 * statistics.LEVEL:g} % level."
        )


def _software(board: Board, labels: Labels) -> Iterator[str]:
    runs = [run for entry in labels for run in entry.runs if _was_fitted_here(run)]

    def each(fact: Callable[[Record], str | None]) -> str:
        return listed(list(dict.fromkeys(filter(None, map(fact, runs)))))

    if runs:
        yield f"The runs used mbtibench {each(lambda run: run.versions.get('mbtibench'))} on {each(_machine)}."


def _machine(run: Record) -> str:
    gpus = run.hardware.get("gpus")
    if gpus and any(stage["device"] != "cpu" for stage in run.devices.values()):
        return f"a GPU ({gpus[0]})"
    return f"a CPU ({run.hardware.get('cpu', 'of unknown make')})"


def _has_a_search(run: Record) -> bool:
    return bool(run.chosen) or len(run.config["model"].get("penalties", ())) > 1


def _was_fitted_here(run: Record) -> bool:
    return "fit" in run.devices
