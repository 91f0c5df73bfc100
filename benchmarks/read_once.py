"""Reads files in PANDORA's layout, as a process: SIDE FOLDER MAX_POSTS.

Prints the seconds that it took, with the imports, and a digest of each author's comments.
"""

import hashlib
import json
import sys
import time
from collections.abc import Iterator
from itertools import pairwise

Comments = Iterator[tuple[str, list[str]]]  # by author; lazy, so that making Python's strings is not timed
LABELS = ["mbti", "openness", "conscientiousness", "extraversion", "agreeableness", "neuroticism"]


def ours(folder: str, most: int) -> Comments:
    import mbtibench

    corpus = mbtibench.load(folder, name="pandora", max_posts=most)
    ranges = zip(corpus.user_ids, pairwise(corpus.post_offsets), strict=True)
    return ((author, corpus.posts[start:end].to_pylist()) for author, (start, end) in ranges)


def pandas(folder: str, most: int) -> Comments:
    import pandas as pd

    labelled = pd.read_csv(f"{folder}/author_profiles.csv").dropna(subset=LABELS, how="all")["author"]
    comments = pd.read_csv(f"{folder}/all_comments_since_2015.csv", usecols=["author", "body"])
    kept = comments.groupby("author", sort=False).head(most)
    kept = kept[kept["author"].isin(labelled)]
    bodies = kept["body"].str.replace("TYPE_MENTION", " ").str.strip()
    return ((author, own.tolist()) for author, own in bodies.groupby(kept["author"], sort=False))


if __name__ == "__main__":
    side, folder, most = sys.argv[1:]
    started = time.perf_counter()
    comments = {"ours": ours, "pandas": pandas}[side](folder, int(most))
    seconds, digest = time.perf_counter() - started, hashlib.sha256()
    for entry in comments:
        digest.update(json.dumps(entry).encode())
    print(seconds, digest.hexdigest())
