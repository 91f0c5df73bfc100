"""The work that comes before any model: load, split, tokenise."""

from dataclasses import dataclass
from functools import partial
from typing import cast

import numpy as np

from mbtibench.backend import devices
from mbtibench.backend.devices import Placement
from mbtibench.backend.meters import Stopwatch
from mbtibench.core.cache import Cache
from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import InputError, UserError
from mbtibench.core.progress import Progress, silent
from mbtibench.core.tokens import Tokens
from mbtibench.data import sources
from mbtibench.evaluation.splits import Split, split_digest
from mbtibench.models.base import Context
from mbtibench.pipeline.training import Trainer
from mbtibench.records.identity import Identity
from mbtibench.records.record import DataSummary
from mbtibench.runner.folds import make_split, with_shuffled_labels
from mbtibench.spec.schema import Spec
from mbtibench.tasks import task_of
from mbtibench.text import tokenize
from mbtibench.text.word_list import read_word_list


@dataclass(frozen=True, eq=False)
class Inputs:
    """A spec with its corpus, folds and tokens."""

    spec: Spec
    corpus: Corpus
    split: Split
    tokens: Tokens
    tokenized_on: Placement

    def trainer(self, stopwatch: Stopwatch | None = None, progress: Progress = silent) -> Trainer:
        """A trainer for the spec's task on these inputs."""
        spec, task = self.spec, task_of(self.spec.task)
        targets = task.targets(self.corpus)
        context = Context(
            targets.classes, spec.seed, progress=progress, cache=self.tokens.cache, traits=self.corpus.traits
        )
        trainer = Trainer(self.tokens, task, targets, self.split.groups, context, spec.device, stopwatch or Stopwatch())
        trainer.ran["load"].add(devices.HOST)
        trainer.ran["tokenize"].add(self.tokenized_on)
        return trainer

    def summary(self) -> DataSummary:
        """What a record says about the data."""
        corpus, authors = self.corpus, len(self.corpus)
        people, groups = len(np.unique(self.split.people)), len(np.unique(self.split.groups))
        summary = DataSummary(
            name=corpus.name,
            authors=authors,
            unit=corpus.unit,
            sha256=corpus.file_sha256 or corpus.content_sha256,
            content_sha256=corpus.content_sha256,
            split_sha256=split_digest(self.split.folds),
            synthetic=corpus.synthetic,
            traits={trait.name: list(trait.poles) for trait in corpus.traits},
            test_rows=int(np.count_nonzero(self.split.held_out_by >= 0)),
            duplicates=authors - people,
            duplicates_apart=groups > people,
        )
        return cast(DataSummary, summary | task_of(self.spec.task).describe(corpus))

    def complete(self, identity: Identity) -> Identity:
        """The identity with the part that only the data can give."""
        split_file = split_digest(self.split.folds) if self.spec.protocol.split_file else None
        return identity.with_data(self.corpus.content_sha256, self.corpus.unit, split_file)


def corpus_for(spec: Spec, cache: Cache, corpus: Corpus | None = None) -> Corpus:
    """The spec's corpus, or the given one, as the spec's task sees it."""
    loaded = sources.load(spec.data, cache) if corpus is None else corpus
    loaded.require_labels()
    return task_of(spec.task).view(loaded)


def prepare(spec: Spec, cache: Cache, corpus: Corpus | None = None, stopwatch: Stopwatch | None = None) -> Inputs:
    """`corpus` takes the place of the one that the spec names. Raises an InputError, which no model could avoid."""
    stage = (stopwatch or Stopwatch()).stage
    try:
        with stage("load"):
            loaded = corpus_for(spec, cache, corpus)
            if listed := read_word_list(spec.text.mask_words):
                loaded = loaded.noting(f"further words on a list were removed from the text: {len(listed):,}")
            if spec.protocol.shuffle_labels:
                loaded = with_shuffled_labels(loaded, spec.protocol.seed, cache)
            split = make_split(loaded, spec.protocol, cache)
            task_of(spec.task).kept_authors(loaded)  # it may need scores that the data lacks

        def tokenize_on(placement: Placement) -> Tokens:
            with stage("tokenize", placement.on_gpu):
                return tokenize.tokenize(loaded, spec.text, cache, placement)

        tokens, placement = devices.attempt(
            tokenize_on, partial(tokenize.STAGE.place, authors=len(loaded)), spec.device
        )
    except UserError as error:
        raise InputError(str(error)) from None
    if not len(tokens.words):
        raise InputError(f"the vocabulary is empty: {loaded.name} has no words left after the text steps")
    return Inputs(spec, loaded, split, tokens, placement)
