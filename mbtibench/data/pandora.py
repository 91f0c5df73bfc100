"""PANDORA (Gjurković et al., 2021): Reddit comments in one file, and their authors' MBTI and Big Five in another."""

import random
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mbtibench.core.arrays import as_numpy
from mbtibench.core.cache import Cache
from mbtibench.core.corpus import Corpus
from mbtibench.core.traits import AXES, MISSING, Trait
from mbtibench.data import authors, joined, labelling, labels, posts
from mbtibench.data.files import Table, read_table
from mbtibench.data.gather import NOBODY, Batch, Roll, ranks
from mbtibench.data.post_rows import PostRows
from mbtibench.data.stream import Stream
from mbtibench.spec.schema import DataSettings

BIG_FIVE = ["openness", "conscientiousness", "extraversion", "agreeableness", "neuroticism"]
POLE_COLUMNS = {"introverted": "I", "intuitive": "N", "thinking": "T", "perceiving": "P"}  # 1 stands for that letter
# With whatever clings to it: a plural or a slash would show what had stood there.
_PLACEHOLDER = r"(?i)[[:punct:]]*\w*(?:TYPE|COGFUNC)_MENTION\w*(?:['’]s)?[[:punct:]]*"
DDGCN_LAST_COMMENTS = 2000
_OVER_FIVE_PIECES = "^(?:[^ ]* ){5}"  # D-DGCN first deletes links and codes, which leaves every space


def read(comments: Path, profiles: Path, settings: DataSettings, cache: Cache) -> Corpus:
    """The labelled authors, in the order of their first comments."""
    source = Stream.open(comments, {"author", "body"}.issubset, "the columns author and body", settings.encoding)
    batches = _as_ddgcn_chose if settings.comments == "ddgcn" else PostRows.batches
    rows = PostRows.of_stream(source, "author", "body")
    corpus = joined.join(_people(profiles, settings), rows, settings, cache, batches, _without_placeholders)
    if settings.comments == "ddgcn":
        corpus = corpus.noting("the comments are those that D-DGCN chose")
    if settings.split:
        corpus = replace(corpus, given_split=_ddgcn_split(len(corpus))).noting("the split is drawn as D-DGCN drew it")
    return corpus


def _people(profiles: Path, settings: DataSettings) -> Corpus:
    columns = ["author", "mbti", *POLE_COLUMNS, *BIG_FIVE]
    table = read_table(profiles, set(columns).issubset, f"the columns {', '.join(columns)}", settings.encoding)
    types = labels.types_among(table.texts("mbti"))  # the others are blank, or partial ones such as inxp
    rows = replace(joined.without_posts(table), traits=AXES, labels=np.where(types == MISSING, _poles(table), types))
    rows = labelling.with_scores(rows, table, BIG_FIVE)
    if settings.split:  # it was drawn among those with a whole type, so the others count as unlabelled
        is_typed = types[:, :1] != MISSING
        rows = replace(rows, labels=types, scores=np.where(is_typed, np.asarray(rows.scores), np.nan))
    return authors.by_author(rows, table, "author", "author")


def _poles(table: Table) -> np.ndarray:
    """(rows, 4) labels from the columns for single axes."""
    found = []
    for axis, (column, letter) in zip(AXES, POLE_COLUMNS.items(), strict=True):
        holds = labels.read_poles(table, column, Trait(column, labels.NO_YES), may_lack=True)
        label = axis.poles.index(letter)
        found.append(np.select([holds == 1, holds == 0], [label, 1 - label], MISSING))
    return np.stack(found, axis=1).astype(np.int8)


def _without_placeholders(comments: pa.Array) -> tuple[pa.LargeStringArray, np.ndarray]:
    """A comment is one post: on Reddit, bars draw tables."""
    has_one = pc.match_substring_regex(comments, "(?i)_MENTION")
    cleaned = pc.replace_substring_regex(comments.filter(has_one), _PLACEHOLDER, " ")
    return posts.whole_cells(pc.replace_with_mask(comments, has_one, cleaned))


def _as_ddgcn_chose(rows: PostRows, roll: Roll) -> Iterator[Batch]:
    """Each author's last long comments. A first pass counts them, so that the earlier ones need not be held."""

    def long_comments() -> Iterator[Batch]:
        for owners, cells in rows.batches(roll):
            is_long = as_numpy(pc.match_substring_regex(cells, _OVER_FIVE_PIECES))
            yield Batch(np.where(is_long, owners, NOBODY), cells)

    to_skip = np.full(len(roll.names) + 1, -DDGCN_LAST_COMMENTS)  # the last entry is NOBODY's
    for owners, _ in long_comments():
        np.add.at(to_skip, owners, 1)
    for owners, cells in long_comments():
        yield Batch(np.where(ranks(owners) >= to_skip[owners], owners, NOBODY), cells)
        np.subtract.at(to_skip, owners, 1)


def _ddgcn_split(count: int) -> np.ndarray:
    order = list(range(count))
    random.Random(0).shuffle(order)
    parts = np.full(count, "validation")
    parts[order[: int(0.6 * count)]], parts[order[int(0.8 * count) :]] = "train", "test"
    return parts
