"""Runs one job: load, tokenise, fit and predict each fold, score."""

import importlib
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace

import numpy as np

from mbtibench import cache
from mbtibench.backend import devices
from mbtibench.backend.devices import Placement
from mbtibench.backend.meters import PeakMemory, Stopwatch
from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import InputError, UserError
from mbtibench.core.result import Predictions, RunResult
from mbtibench.core.tokens import Tokens
from mbtibench.core.traits import TYPES, type_indices
from mbtibench.data import sources
from mbtibench.evaluation import metrics
from mbtibench.evaluation.splits import NOBODY, Fold
from mbtibench.experiment import provenance, scoring
from mbtibench.experiment.config import Job
from mbtibench.experiment.folds import Split, kept_authors, make_split
from mbtibench.models.base import Context
from mbtibench.models.majority import Majority
from mbtibench.pipeline.fitted import Part, Predictor, by_trait
from mbtibench.pipeline.recipe import Recipe, candidates
from mbtibench.pipeline.training import Trainer
from mbtibench.text import tokenize
from mbtibench.text.mask import MASK_VERSION

Progress = Callable[[str, int, int], None]
_WARM_UP = {"sklearn": "sklearn.ensemble", "scipy": "scipy.optimize", "torch": "pytorch_lightning"}


def run_job(job: Job, corpus: Corpus | None = None, progress: Progress = Context.progress) -> RunResult:
    """Run a job in memory. `corpus` takes the place of the one that the job names."""
    devices.require(job.device)
    recipes = candidates(job.features, job.model)
    result = RunResult(job.config(), provenance.identity(job, corpus), started=time.time())
    for library in {recipe.new_model().stage.cpu for recipe in recipes}:
        with suppress(ImportError):  # imported before the clock starts, or a sweep's first job would pay for all
            importlib.import_module(_WARM_UP.get(library, library))
    stopwatch = Stopwatch()
    with PeakMemory() as memory, cache.billing() as bill, stopwatch.stage("score"):
        corpus, split = prepare(job, corpus, stopwatch)
        trainer = make_trainer(job, corpus, split, stopwatch, progress)
        _evaluate(result, job, corpus, split, trainer, recipes)
    total = sum(stopwatch.seconds.values())
    result.seconds = {"vectorize": 0.0, **stopwatch.seconds, "total": total, "cold_total": total + bill.saved_seconds}
    result.peak_memory_mb = memory.bytes / 1e6
    result.devices = {stage: _describe(placements) for stage, placements in trainer.ran.items()}
    result.hardware = provenance.hardware()
    result.versions = provenance.versions(p.library for placements in trainer.ran.values() for p in placements)
    result.versions["mask"] = str(MASK_VERSION)
    return result


def prepare(job: Job, corpus: Corpus | None, stopwatch: Stopwatch) -> tuple[Corpus, Split]:
    """The work that comes before any model."""
    try:
        with stopwatch.stage("load"):
            corpus = sources.load(job.data) if corpus is None else corpus
            split = make_split(corpus, job.protocol)
            kept_authors(corpus, job.task.clearest)
        _tokens(job, corpus, stopwatch)
    except UserError as error:
        raise InputError(str(error)) from None
    return corpus, split


def _tokens(job: Job, corpus: Corpus, stopwatch: Stopwatch) -> tuple[Tokens, Placement]:
    placement = tokenize.STAGE.place(job.device, len(corpus))
    with stopwatch.stage("tokenize", placement.on_gpu):
        tokens = tokenize.tokenize(corpus, job.text, placement)
    if not len(tokens.words):
        raise UserError(f"the vocabulary is empty: {corpus.name} has no words left after the text steps")
    return tokens, placement


def make_trainer(job: Job, corpus: Corpus, split: Split, stopwatch: Stopwatch, progress: Progress) -> Trainer:
    by_type = job.task.name == "types"
    if by_type and not corpus.has_types:
        raise UserError(f"task=types needs the four MBTI axes, and {corpus.name} has other traits; use task=axes")
    tokens, placement = _tokens(job, corpus, stopwatch)
    y = type_indices(corpus.labels)[:, None] if by_type else corpus.labels.astype(np.int64)
    context = Context(len(TYPES) if by_type else 2, job.seed, progress=progress)
    inner_folds, is_loo = job.protocol.inner_folds, split.is_leave_one_out
    trainer = Trainer(tokens, y, split.groups, context, job.device, inner_folds, is_loo, stopwatch)
    trainer.ran["load"].add(Placement("cpu", "numpy"))
    trainer.ran["tokenize"].add(placement)
    return trainer


def _evaluate(
    result: RunResult, job: Job, corpus: Corpus, split: Split, trainer: Trainer, recipes: list[Recipe]
) -> None:
    kept = kept_authors(corpus, job.task.clearest)
    heads = list(range(trainer.y.shape[1]))
    problems = [heads] if kept.all() else [[head] for head in heads]  # heads that share their authors
    head_names = ["type"] if job.task.name == "types" else [trait.name for trait in corpus.traits]
    test = Predictions.empty(corpus.labels)
    matrices: dict[str, dict[str, np.ndarray]] = {"train": {}, "validation": {}}
    chosen: dict[str, Counter[str]] = defaultdict(Counter)
    context, saved = trainer.context, []

    def fit(fold: Fold, problem: list[int], curve_prefix: str | None = None) -> list[Part]:
        def curve(name: str, step: int, value: float) -> None:
            if curve_prefix is not None and np.isfinite(value):
                result.curves.setdefault(curve_prefix + name, []).append((int(step), float(value)))

        if not len(fold.train):
            raise UserError("a fold has nobody to train on; raise task.clearest")
        trainer.context = replace(context, curve=curve)
        return trainer.fit(recipes, problem, fold)

    def predict(parts: list[Part], rows: np.ndarray, fold: Fold, into: Predictions) -> None:
        for part in parts if len(rows) else ():
            probabilities = trainer.predict(part, rows, fold.train)
            cells = np.ix_(rows, range(len(corpus.traits)) if job.task.name == "types" else part.heads)
            into.probabilities[cells], into.decisions[cells] = by_trait(probabilities, part.model.decide(probabilities))

    for number, whole in enumerate(split.folds):
        others = {name: Predictions.empty(corpus.labels) for name in matrices}
        fold_parts = []
        for problem in problems:
            fold = whole.within(kept[:, problem[0]])
            if split.is_leave_one_out and not len(fold.test):
                continue
            prefix = f"fold_{number}/" * (len(split.folds) > 1) + f"{head_names[problem[0]]}/" * (len(problems) > 1)
            parts = fit(fold, problem, None if split.is_leave_one_out else prefix)
            predict(parts, fold.test, fold, test)
            if not split.is_leave_one_out:
                predict(parts, fold.train, fold, others["train"])
            predict(parts, fold.validation, fold, others["validation"])
            if job.protocol.validate and not len(fold.validation):
                for inner in trainer.inner(recipes, problem, fold):
                    predict(fit(inner, problem), inner.test, inner, others["validation"])
            for part in parts if len(recipes) > 1 else ():
                for head in part.heads:
                    chosen[head_names[head]][part.recipe.label] += 1
            fold_parts += parts
        test.folds[whole.test] = number
        _add_confusions(matrices, others, corpus)
        saved += [] if split.is_leave_one_out else [fold_parts]
        context.progress("folds", number + 1, len(split.folds))

    if split.is_leave_one_out:  # one model on everyone is kept, not one per author
        train, saved = Predictions.empty(corpus.labels), [[]]
        for problem in problems:
            fold = Fold(np.flatnonzero(kept[:, problem[0]]), NOBODY)
            saved[0] += (parts := fit(fold, problem, ""))
            predict(parts, fold.train, fold, train)
        _add_confusions(matrices, {"train": train}, corpus)
        if isinstance(recipes[0].new_model(), Majority) and len(recipes) == 1:
            test = scoring.majority_baseline(corpus, split, kept, by_type=job.task.name == "types")
    if (test.decisions < 0).all(axis=0).any():
        raise UserError("an axis has nobody to test on; raise task.clearest")

    result.data = scoring.describe_data(corpus, split)
    scoring.score(result, test, corpus, split, kept)
    for name, found in matrices.items():
        result.metrics |= {f"{name}/{k}": float(v) for k, v in metrics.summarise(found).items()} if found else {}
    result.chosen = {head: dict(counts) for head, counts in chosen.items()}
    result.features_label = saved[0][0].features.label()
    result.notes = list(corpus.notes)
    result.predictor = Predictor(job.text, saved, corpus.author_digests)


def _add_confusions(totals: dict[str, dict[str, np.ndarray]], sets: dict[str, Predictions], corpus: Corpus) -> None:
    for name, predictions in sets.items():
        if (predictions.decisions >= 0).any():
            for target, outcome in metrics.outcomes(corpus.traits, corpus.labels, predictions.decisions).items():
                totals[name][target] = totals[name].get(target, 0) + outcome.confusion


def _describe(placements: set[Placement]) -> dict[str, str]:
    """A search over several models may use several libraries in one stage."""
    described = [asdict(placement) for placement in placements]
    return {key: "+".join(sorted({entry[key] for entry in described} - {""})) for key in described[0]}
