"""What a reviewer asks of one model: does it score on noise, on length, on style, on leaks, or for want of data?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, get_args

from pydantic import Field

from mbtibench.core.cache import Cache
from mbtibench.core.errors import UserError
from mbtibench.core.settings import Several
from mbtibench.data import sources
from mbtibench.evaluation import statistics
from mbtibench.features.controls import function_words
from mbtibench.records.record import Record
from mbtibench.report.blocks import WITH_INTERVAL, Block, Picture, Table
from mbtibench.report.board import Entry
from mbtibench.report.cells import baseline_rows, baselines, score_cell
from mbtibench.report.measures import measure_of
from mbtibench.report.naming import masking
from mbtibench.report.phrases import setting
from mbtibench.report.terminal import headline_cell
from mbtibench.spec import compose
from mbtibench.spec.groups import LLM
from mbtibench.spec.schema import Component, MaskLevel, Spec
from mbtibench.studies.base import Measured, Study
from mbtibench.text.tokenize import tokenize

CONTROL_FEATURES = {"length": "text length alone", "function_words": "function words alone"}
STAND_IN = "linear"  # for a model that reads the words in order


@dataclass(frozen=True)
class Controls(Study):
    """`experiment=controls`. The model, the task and the protocol are the user's."""

    train_shares: Several[Annotated[float, Field(gt=0, lt=1)]]

    title: ClassVar[str] = "Controls"

    def overrides(self, name: str, spec: Spec) -> bool:
        return name in ("protocol.shuffle_labels", "protocol.train_share")

    def specs(self, spec: Spec, cache: Cache) -> list[Spec]:
        if spec.features.name in CONTROL_FEATURES:
            raise UserError(f"features={spec.features.name} is one of the controls; leave it out")
        protocols: list[dict[str, Any]] = [{"shuffle_labels": True}]
        protocols += [{"train_share": share} for share in sorted(set(self.train_shares))]
        levels = [(level, False) for level in get_args(MaskLevel)[::-1]] + [("strict", True)]
        texts = [replace(spec.text, mask=level, mask_trait_words=traits) for level, traits in levels]
        texts.append(replace(spec.text, mask_words=None))
        if spec.model.name == LLM:  # a server gets no more of the text than the user chose to send
            texts = []
        return [
            spec,
            *(replace(spec, protocol=replace(spec.protocol, **changes)) for changes in protocols),
            *_with_control_features(spec, cache),
            *(replace(spec, text=text) for text in texts if text != spec.text),
        ]

    @staticmethod
    def controls(runs: Sequence[Record]) -> list[str]:
        """The masking levels keep their rankings, where other models may stand beside them."""
        return [run.identity for run in runs if _is_handicapped(run)] if _reference(runs) else []

    @staticmethod
    def summary(runs: Sequence[Record]) -> Table | None:
        reference = _reference(runs)
        if reference is None:
            return None
        task, name = reference.task, reference.model_name
        others = sorted((run for run in runs if run is not reference), key=_is_on_the_curve)
        rows = [[f"{name}, {masking(reference)}", headline_cell(reference), ""]]
        rows += [[_question(run, reference), headline_cell(run), _difference(run, reference)] for run in others]
        rows += [[*row, ""] for row in baseline_rows([Entry([reference])], [task.headline])]
        caption = (
            f"Controls for {name}, by mean {measure_of(task).axis_title}. Each row changes one thing from the first. "
            f"Data: {setting([reference])}."
        )
        columns = ("run", task.headline_title + WITH_INTERVAL, "difference" + WITH_INTERVAL)
        return Table("controls", caption, columns, rows, stands_alone=True)

    @staticmethod
    def blocks(runs: Sequence[Record], measured: Measured) -> list[Block]:
        reference, table = _reference(runs), Controls.summary(runs)
        if reference is None or table is None:
            return []
        explanation = (
            "With shuffled labels there is nothing to learn, so only an interval that is wholly better than guessing "
            "would show a fault. "
            "Length and function words show how far one gets without knowing what a text is about. The masking levels "
            "show how much of the score comes from words that name the label. Differences are paired over the same "
            f"test {reference.unit}: where the interval excludes 0, the change matters."
        )
        return [explanation, table, _learning_curve([*filter(_is_on_the_curve, runs), reference])]


def _with_control_features(spec: Spec, cache: Cache) -> list[Spec]:
    text = replace(spec.text, stem=False, remove_stop_words=False)
    names = list(CONTROL_FEATURES)
    if not len(function_words(tokenize(sources.load(spec.data, cache), text, cache)).terms):
        names.remove("function_words")  # the text is not English
    model = spec.model if _reads_a_matrix(spec) else _default("model", STAND_IN)
    return [replace(spec, model=model, features=_default("features", name), text=text) for name in names]


def _reads_a_matrix(spec: Spec) -> bool:
    """Told from the features' name, since a user's own classes are imported only in a worker."""
    return spec.features.name not in ("sequences", "posts")


def _default(group: str, name: str) -> Component:
    return Component.from_config(compose.from_keywords(**{group: name})[group])


def _is_on_the_curve(run: Record) -> bool:
    return run.config["protocol"]["train_share"] < 1


def _is_handicapped(run: Record) -> bool:
    """Whether it was denied its labels, its training rows or its words."""
    return run.has_shuffled_labels or _is_on_the_curve(run) or run.config["features"]["name"] in CONTROL_FEATURES


def _reference(runs: Sequence[Record]) -> Record | None:
    """The user's own run: the first, unless it failed."""
    return runs[0] if runs and not _is_handicapped(runs[0]) else None


def _question(run: Record, reference: Record) -> str:
    if run.has_shuffled_labels:
        guessing = baselines([Entry([run])], run.task.headline).popitem()
        return f"labels shuffled (there, {guessing[0]} {run.task.text(guessing[1])})"
    if _is_on_the_curve(run):
        return f"trained on {run.data['training_rows']:,} of {reference.data['training_rows']:,} {run.unit}"
    if features := CONTROL_FEATURES.get(run.config["features"]["name"]):
        return features if run.model_name == reference.model_name else f"{features} ({run.model_name})"
    if reference.config["text"]["mask_words"] and not run.config["text"]["mask_words"]:
        return "without your word list"
    return masking(run)


def _difference(run: Record, reference: Record) -> str:
    if run.has_shuffled_labels:  # it has other labels and folds, so nothing pairs
        return ""
    assert run.predictions is not None and reference.predictions is not None
    task = reference.task
    ours, theirs = task.resample([[run.predictions], [reference.predictions]], reference.traits)
    interval = statistics.interval(ours[task.headline] - theirs[task.headline])
    return score_cell(measure_of(task), run.headline - reference.headline, interval)


def _learning_curve(runs: Sequence[Record]) -> Picture:
    from mbtibench.report import charts  # it loads matplotlib

    last = runs[-1]
    measure = measure_of(last.task)
    points = [
        (run.data["training_rows"], charts.Bar(run.model_name, run.headline, run.headline_interval)) for run in runs
    ]
    figure = charts.learning_curve(points, baselines([Entry([last])], measure.mean), measure, last.unit)
    caption = (
        f"{last.model_name}, trained on more and more {last.unit} and always tested on the same ones. "
        f"{charts.INTERVALS}"
    )
    return Picture("learning-curve", caption, figure, runs=[last])
