"""How much of a corpus's signal is a leak, and how much of it is repeated."""

import gc
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc
from scipy import sparse

from mbtibench.backend.meters import release_unused_memory
from mbtibench.core.arrays import as_numpy
from mbtibench.core.cache import Cache
from mbtibench.core.corpus import Corpus
from mbtibench.core.tokens import Tokens
from mbtibench.core.traits import MISSING, TYPE_LETTERS, TYPES, type_indices
from mbtibench.data import duplicates, two_files
from mbtibench.evaluation import metrics
from mbtibench.runner.executors import InProcess
from mbtibench.runner.inputs import corpus_for
from mbtibench.runner.job import Job
from mbtibench.runner.plan import spec_of
from mbtibench.runner.runner import Runner
from mbtibench.text import mask
from mbtibench.text.split import Chunked, split_with_arrow
from mbtibench.text.tokenize import tokenize

FOLDS = 5
MASK_LEVELS = ("none", "published", "strict")  # strict comes last, since it changes the chunks that they share
FIXED_MODEL: dict[str, Any] = {
    "model": {"name": "logistic", "C": 1.0, "balanced": True},
    "features": "tfidf",
    "task": {"decision": "plain"},
}


def audit(corpus: Corpus, other: Corpus | None, runner: Runner, *, seed: int, device: str) -> dict[str, Any]:
    """Class shares, duplicates, what each masking level leaves, and who of `other` is here too."""
    cache = Cache(most_kept=1)  # no job here comes back to an earlier one's tokens or folds
    runner = replace(runner, executor=InProcess(replace(runner.executor.workspace, cache=cache)))
    corpus = corpus_for(spec_of(), cache, corpus)
    matches = duplicates.duplicate_pairs(corpus, cache)
    groups = duplicates.duplicate_groups(corpus, cache)
    people = len(np.unique(groups))
    chunked = split_with_arrow(corpus.posts)
    second_poles = corpus.labels.mean(axis=0, where=corpus.labels != MISSING)
    report: dict[str, Any] = {
        "name": corpus.name,
        "authors": len(corpus),
        "unit": corpus.unit,
        "posts": len(corpus.posts),
        "notes": list(corpus.notes),
        "pole_shares": {
            trait.name: dict(zip(trait.poles, (1 - share, share), strict=True))
            for trait, share in zip(corpus.traits, second_poles.tolist(), strict=True)
        },
        "exact_duplicates": matches.exact.tolist(),
        "near_duplicates": matches.near.tolist(),
        "duplicates_with_other_labels": int((corpus.labels != corpus.labels[groups]).any(axis=1).sum()),
        "masks": {
            level: _mask_report(corpus, chunked, level, people, runner, seed=seed, device=device)
            for level in MASK_LEVELS
        },
    }
    if corpus.has_types:
        counts = np.bincount(type_indices(corpus.labels[corpus.has_every_label]), minlength=len(TYPES))
        report["type_counts"] = dict(zip(TYPES, counts.tolist(), strict=True))
    if other is not None:  # only its text and names matter here
        text_only = replace(other, traits=corpus.traits, labels=np.zeros((len(other), len(corpus.traits)), np.int8))
        shared = two_files.shared_authors(corpus, other, two_files.join(corpus, text_only), cache)
        report["overlap"] = {"name": other.name, "authors": len(other), "unit": other.unit, "shared": shared.tolist()}
    return report


def _mask_report(
    corpus: Corpus, chunked: Chunked, level: str, people: int, runner: Runner, **settings: Any
) -> dict[str, Any]:
    protocol = {"name": "kfold", "folds": FOLDS}
    spec = spec_of(data="file", text={"mask": level}, protocol=protocol, **FIXED_MODEL, **settings)
    gc.collect()  # the last level's job holds its tokens in a cycle of references
    release_unused_memory()
    is_default_mask = spec.text == spec_of().text  # later jobs seldom ask for the others
    tokens = tokenize(corpus, spec.text, runner.executor.workspace.cache, is_stored=is_default_mask, chunked=chunked)
    patterns = [mask.CODE, rf"\b(?:{mask.TRAIT_WORD})\b"]
    suspects = np.flatnonzero(_matching(tokens, str(mask.suspect_pattern("strict", False))))
    jargon = np.zeros(len(tokens.chunks), bool)
    jargon[suspects] = [mask.mask(c, "strict") != c for c in tokens.chunks.take(suspects).to_pylist()]
    leaks = [*(_matching(tokens, pattern) for pattern in patterns), jargon]
    counts = _per_author(tokens, [*leaks, *(_matching(tokens, code) for code in TYPES)])
    found, type_mentions = counts[:, : len(leaks)] > 0, counts[:, len(leaks) :]
    report: dict[str, Any] = dict(
        zip(("type_codes", "trait_words", "jargon"), found.mean(axis=0).tolist(), strict=True)
    )

    if corpus.has_types and (is_typed := corpus.has_every_label).any():
        letters = corpus.labels[is_typed]
        types, mentions = type_indices(letters), type_mentions[is_typed]
        report["own_type"] = float((mentions[np.arange(len(types)), types] > 0).mean())
        # The rule: the type that an author mentions most. Ties, and no mention at all, go to the commoner type.
        guesses = (mentions + np.bincount(types, minlength=len(TYPES)) / (len(types) + 1)).argmax(axis=1)
        outcomes = metrics.outcomes(corpus.traits, letters, TYPE_LETTERS[guesses])
        report["mention_rule"] = metrics.decision_scores(corpus.traits, outcomes)
    if people >= FOLDS and len(tokens.words):
        report["linear_model"] = runner.run_or_raise(Job(spec, corpus, saves=False, resumes=False)).metrics
    return report


def _matching(tokens: Tokens, pattern: str) -> np.ndarray:
    return as_numpy(pc.match_substring_regex(tokens.chunks, pattern, ignore_case=True))


def _per_author(tokens: Tokens, per_chunk: list[np.ndarray]) -> np.ndarray:
    return tokens.per_author(sparse.csr_matrix(np.stack(per_chunk, axis=1), dtype=np.float32)).toarray()
