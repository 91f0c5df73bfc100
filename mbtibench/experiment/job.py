"""Runs one job: load, tokenise, fit and predict each fold, score."""

import importlib
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np

from mbtibench import cache
from mbtibench.backend import devices
from mbtibench.backend.devices import Placement
from mbtibench.backend.meters import PeakMemory, Stopwatch
from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import InputError, UserError
from mbtibench.core.progress import Progress, silent
from mbtibench.core.result import RunResult
from mbtibench.core.tokens import Tokens
from mbtibench.core.traits import TYPES, type_indices
from mbtibench.data import sources
from mbtibench.experiment import provenance
from mbtibench.experiment.config import Job
from mbtibench.experiment.evaluate import Evaluation
from mbtibench.experiment.folds import Split, kept_authors, make_split
from mbtibench.models.base import Context
from mbtibench.pipeline.recipe import Recipe, candidates
from mbtibench.pipeline.training import Trainer
from mbtibench.text import tokenize
from mbtibench.text.mask import MASK_VERSION

_WARM_UP = {"sklearn": "sklearn.ensemble", "scipy": "scipy.optimize", "torch": "pytorch_lightning"}


@dataclass(frozen=True, eq=False)
class Inputs:
    corpus: Corpus
    split: Split
    kept: np.ndarray  # (authors, traits): who counts on each trait
    tokens: Tokens
    tokenized_on: Placement


def run_job(job: Job, corpus: Corpus | None = None, progress: Progress = silent) -> RunResult:
    """Run a job in memory. `corpus` takes the place of the one that the job names."""
    devices.require(job.device)
    recipes = candidates(job.features, job.model)
    result = RunResult(job.config(), provenance.identity(job, corpus), started=time.time())
    warm_up(libraries(recipes))
    stopwatch = Stopwatch()
    with PeakMemory() as memory, cache.billing() as bill, stopwatch.stage("score"):
        inputs = prepare(job, corpus, stopwatch)
        trainer = make_trainer(job, inputs, stopwatch, progress)
        Evaluation(job, inputs.corpus, inputs.split, inputs.kept, trainer, recipes, result).run()
    total = sum(stopwatch.seconds.values())
    result.seconds = {"vectorize": 0.0, **stopwatch.seconds, "total": total, "cold_total": total + bill.saved_seconds}
    result.peak_memory_mb = memory.bytes / 1e6
    result.devices = {stage: _describe(placements) for stage, placements in trainer.ran.items()}
    result.hardware = provenance.hardware()
    result.versions = provenance.versions(p.library for placements in trainer.ran.values() for p in placements)
    result.versions["mask"] = str(MASK_VERSION)
    return result


def libraries(recipes: list[Recipe]) -> set[str]:
    return {recipe.new_model().stage.cpu for recipe in recipes}


def warm_up(names: set[str]) -> None:
    """Import libraries before the clock starts, or a sweep's first job would pay for all."""
    for name in names:
        with suppress(Exception):  # a broken library fails the jobs that use it, and no others
            importlib.import_module(_WARM_UP.get(name, name))


def prepare(job: Job, corpus: Corpus | None = None, stopwatch: Stopwatch | None = None) -> Inputs:
    """The work that comes before any model."""
    stage = (stopwatch or Stopwatch()).stage
    try:
        with stage("load"):
            loaded = sources.load(job.data) if corpus is None else corpus
            split, kept = make_split(loaded, job.protocol), kept_authors(loaded, job.task.clearest)

        def work(placement: Placement) -> Tokens:
            with stage("tokenize", placement.on_gpu):
                return tokenize.tokenize(loaded, job.text, placement)

        tokens, placement = devices.attempt(work, partial(tokenize.STAGE.place, authors=len(loaded)), job.device)
    except UserError as error:
        raise InputError(str(error)) from None
    if not len(tokens.words):
        raise InputError(f"the vocabulary is empty: {loaded.name} has no words left after the text steps")
    return Inputs(loaded, split, kept, tokens, placement)


def make_trainer(job: Job, inputs: Inputs, stopwatch: Stopwatch, progress: Progress = silent) -> Trainer:
    corpus, split, by_type = inputs.corpus, inputs.split, job.task.name == "types"
    if by_type and not corpus.has_types:
        raise UserError(f"task=types needs the four MBTI axes, and {corpus.name} has other traits; use task=axes")
    y = type_indices(corpus.labels)[:, None] if by_type else corpus.labels.astype(np.int64)
    context = Context(len(TYPES) if by_type else 2, job.seed, progress=progress)
    inner_folds, is_loo = job.protocol.inner_folds, split.is_leave_one_out
    trainer = Trainer(inputs.tokens, y, split.groups, context, job.device, inner_folds, is_loo, stopwatch)
    trainer.ran["load"].add(devices.HOST)
    trainer.ran["tokenize"].add(inputs.tokenized_on)
    return trainer


def _describe(placements: set[Placement]) -> dict[str, str]:
    """A search over several models may use several libraries in one stage."""
    described = [asdict(placement) for placement in placements]
    return {key: "+".join(sorted({entry[key] for entry in described} - {""})) for key in described[0]}
