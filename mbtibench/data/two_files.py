"""Joins a corpus to a second one, and finds the people who are in both."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from mbtibench.core.arrays import offsets_of
from mbtibench.core.cache import Cache
from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import UserError
from mbtibench.core.traits import Trait
from mbtibench.data.authors import NO_COLUMN, refuse_hidden_authors
from mbtibench.data.duplicates import duplicate_groups, overlapping
from mbtibench.data.files import column_key
from mbtibench.data.ids import name_key
from mbtibench.data.layout import Reading
from mbtibench.spec.schema import DataSettings


def with_test_set(first: Reading, second: Reading, settings: DataSettings, cache: Cache) -> Corpus:
    """The test file's authors follow the others. Those who are in both keep their ids, and are not tested."""
    training, test = first.corpus, second.corpus
    if training.given_split is not None:
        raise UserError("data.split and data.test_path each give a test set; leave one out")
    joined = join(training, _with_traits_of(training, test))
    named = settings.author_column
    if named and named != NO_COLUMN and column_key(named) not in (first.author_column, second.author_column):
        raise UserError(f"data.author_column: neither {training.name} nor {test.name} has a column {named!r}")
    if not (first.author_column and second.author_column):
        refuse_hidden_authors(_columns_in_common(first, second), joined, f"{training.name} and {test.name}")
    repeated = shared_authors(training, test, joined, cache)
    if len(repeated) == len(test):
        raise UserError(
            f"every author of {test.name} is also in {training.name}, by name or by text, so nobody is left to test "
            "on; if each file numbers its own authors, give them different names"
        )
    note = f"tested on {test.name}, without its {len(repeated)} {joined.unit} who are also in {training.name}"
    return replace(
        joined,
        name=f"{training.name}, tested on {test.name}",
        first_test_author=len(training),
        left_out=tuple((len(training) + repeated).tolist()),
        notes=(*joined.notes, note) if len(repeated) else joined.notes,
    )


def shared_authors(first: Corpus, second: Corpus, joined: Corpus, cache: Cache) -> np.ndarray:
    """The authors of the second corpus who are in the first by name or by text, or are duplicates of one who is."""
    by_name: list[int] = []
    for ours, theirs in ((first.author_names, second.author_names), (first.user_ids, second.user_ids)):
        names = set(map(name_key, ours or ()))
        by_name += [len(first) + i for i, name in enumerate(theirs or ()) if name_key(name) in names]
    known = np.concatenate([np.arange(len(first)), overlapping(joined, len(first)), np.array(by_name, np.int64)])
    groups = duplicate_groups(joined, cache)
    return np.flatnonzero(np.isin(groups[len(first) :], groups[known]))


def join(first: Corpus, second: Corpus) -> Corpus:
    """The second corpus's authors after the first one's. Their binary traits must be the same."""

    def stacked(name: str) -> np.ndarray | None:
        parts = [getattr(first, name), getattr(second, name)]
        return None if any(part is None for part in parts) else np.concatenate(parts)

    return replace(
        first,
        posts=pa.concat_arrays([first.posts, second.posts]),
        post_offsets=offsets_of(np.concatenate([np.diff(first.post_offsets), np.diff(second.post_offsets)])),
        labels=np.concatenate([first.labels, second.labels]),
        clarity=stacked("clarity"),
        soft_labels=stacked("soft_labels"),
        scores=None if first.scores is None else np.concatenate([first.scores, _scores_on(first.score_traits, second)]),
        user_ids=first.user_ids + second.user_ids if first.user_ids and second.user_ids else None,
        given_split=None,
        unit="posts" if "posts" in (first.unit, second.unit) else "authors",
        author_names=None,
        notes=tuple(dict.fromkeys(first.notes + second.notes)),
    )


def _scores_on(traits: tuple[Trait, ...], corpus: Corpus) -> np.ndarray:
    """(authors, traits), NaN for a trait that the corpus lacks."""
    own = {} if corpus.scores is None else dict(zip(corpus.score_traits, corpus.scores.T, strict=True))
    return np.stack([own.get(trait, np.full(len(corpus), np.nan)) for trait in traits], axis=1)


def _columns_in_common(first: Reading, second: Reading) -> dict[str, list[str]]:
    """Each unexplained column, end to end with the other file's column that shares the most values with it."""
    second_values = {name: set(map(name_key, cells)) for name, cells in second.possible_names.items()}
    joined = {}
    for name, cells in first.possible_names.items():
        values = set(map(name_key, cells))
        shared = {other: len(values & theirs) for other, theirs in second_values.items()}
        if not any(shared.values()):
            continue
        closest = max(shared, key=lambda other: (shared[other], other == name))
        unexplained = closest if first.author_column else name
        joined[unexplained] = cells + second.possible_names[closest]
    return joined


def _with_traits_of(training: Corpus, test: Corpus) -> Corpus:
    # Scores beside labels may be in one file alone.
    compared = [corpus.traits or corpus.score_traits for corpus in (training, test)]
    if set(compared[0]) != set(compared[1]) or len(training.traits) != len(test.traits):
        ours, theirs = (", ".join(trait.name for trait in traits) for traits in compared)
        raise UserError(f"{training.name} and {test.name} have different traits or poles: {ours} against {theirs}")
    order = [test.traits.index(trait) for trait in training.traits]
    return replace(test, traits=training.traits, labels=test.labels[:, order])
