"""Writes synthetic files in PANDORA's layout, with its proportions, at any size."""

import csv
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from mbtibench.core.traits import TYPES, type_indices
from mbtibench.data import synthetic
from mbtibench.data.pandora import BIG_FIVE, POLE_COLUMNS

FULL_BYTES, FULL_AUTHORS = 5_260_000_000, 10_295
TYPED_SHARE, SCORED_SHARE = 9_067 / FULL_AUTHORS, 1_568 / FULL_AUTHORS
SPREAD = 1.44  # of the logarithm of an author's comments: a median of 604 and a mean of 1,700
POOL = 100  # distinct texts of each author. Further comments repeat them, which keeps the writing quick
ROWS_AT_ONCE = 50_000


def write(folder: Path, size: int, seed: int) -> None:
    """Comments of about this many bytes, in no order of authors, and the profiles."""
    random, authors = np.random.default_rng(seed), max(50, round(FULL_AUTHORS * size / FULL_BYTES))
    corpus = synthetic.generate(authors, 2 * POOL, signal=0.25, seed=seed)
    names = pa.array([f"user_{number}" for number in range(authors)])
    _write_profiles(folder / "author_profiles.csv", names.to_pylist(), corpus.labels, random)

    joints = pa.array([" ", " ", "\n\n", ', "well", ', " TYPE_MENTION "], pa.large_string())
    between = joints.take(random.integers(len(joints), size=authors * POOL))
    texts = pc.binary_join_element_wise(corpus.posts[::2], corpus.posts[1::2], between)
    texts = pc.utf8_slice_codeunits(texts, 0, 250)
    activity = random.lognormal(0, SPREAD, authors)
    with (folder / "all_comments_since_2015.csv").open("wb") as file:
        while file.tell() < size:
            owners = random.choice(authors, ROWS_AT_ONCE, p=activity / activity.sum())
            columns = {
                "author": names.take(owners),
                "body": texts.take(owners * POOL + random.integers(POOL, size=ROWS_AT_ONCE)),
                "created_utc": random.integers(1_420_070_400, 1_556_668_800, ROWS_AT_ONCE),
                "lang": pa.repeat("en", ROWS_AT_ONCE),
                "link_id": pa.repeat("t3_5abcde", ROWS_AT_ONCE),
                "score": random.integers(-5, 100, ROWS_AT_ONCE),
                "subreddit": pa.repeat("AskReddit", ROWS_AT_ONCE),
                "word_count_quoteless": random.integers(1, 60, ROWS_AT_ONCE),
            }
            pyarrow.csv.write_csv(pa.table(columns), file, pyarrow.csv.WriteOptions(include_header=not file.tell()))


def _write_profiles(path: Path, names: list[str], labels: np.ndarray, random: np.random.Generator) -> None:
    rows = [["author", "type", "mbti", *POLE_COLUMNS, *BIG_FIVE]]
    for name, index in zip(names, type_indices(labels), strict=True):
        code = TYPES[index] if random.random() < TYPED_SHARE else ""
        poles = [float(letter in code) if code else "" for letter in POLE_COLUMNS.values()]
        scores = random.integers(0, 101, len(BIG_FIVE)) if random.random() < SCORED_SHARE else [""] * len(BIG_FIVE)
        rows.append([name, "percentile", code.lower(), *poles, *scores])
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
