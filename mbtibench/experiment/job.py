"""Runs one job: load, tokenise, fit and predict each fold, score."""

import importlib
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict

import numpy as np

from mbtibench import cache
from mbtibench.backend import devices
from mbtibench.backend.devices import Placement
from mbtibench.backend.meters import PeakMemory, Stopwatch
from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import InputError, UserError
from mbtibench.core.result import RunResult
from mbtibench.core.tokens import Tokens
from mbtibench.core.traits import TYPES, type_indices
from mbtibench.data import sources
from mbtibench.experiment import provenance
from mbtibench.experiment.config import Job
from mbtibench.experiment.evaluate import Evaluation
from mbtibench.experiment.folds import Split, kept_authors, make_split
from mbtibench.models.base import Context
from mbtibench.pipeline.recipe import candidates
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
        Evaluation(job, corpus, split, trainer, recipes, result).run()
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
    def work(placement: Placement) -> Tokens:
        with stopwatch.stage("tokenize", placement.on_gpu):
            return tokenize.tokenize(corpus, job.text, placement)

    tokens, placement = devices.attempt(work, lambda request: tokenize.STAGE.place(request, len(corpus)), job.device)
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


def _describe(placements: set[Placement]) -> dict[str, str]:
    """A search over several models may use several libraries in one stage."""
    described = [asdict(placement) for placement in placements]
    return {key: "+".join(sorted({entry[key] for entry in described} - {""})) for key in described[0]}
