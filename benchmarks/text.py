"""Text in memory to a TF-IDF matrix of 2,000 words, from a cold cache."""

import re
from dataclasses import replace
from functools import cache, partial

import numpy as np
import polars as pl
from nltk.stem import PorterStemmer
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer

from benchmarks.harness import Setup, agree, measure, report, texts_of
from benchmarks.plain_script import HANDLE, LINK, TYPE_CODE, WORD, clean
from mbtibench.backend.devices import HOST
from mbtibench.experiment.api import make_job
from mbtibench.features.bag import Bag
from mbtibench.text.tokenize import tokenize

OPTIONS = {"sublinear_tf": True, "dtype": np.float32}


def features(authors: int) -> int:
    """A tiny corpus keeps every word: its cut at 2,000 would fall among ties, which scikit-learn breaks otherwise."""
    return 2000 if authors > 100 else 10**6


def ours(corpus, **text):
    bag = Bag("sublinear_tfidf", features(len(corpus)), 1)
    # A copy, so that the text is hashed again.
    matrix = bag.fit_transform(tokenize(replace(corpus), make_job(text=text).text), np.arange(len(corpus)), HOST)
    return matrix, bag.names()


def script(texts, stem=False):
    stemmer = cache(lambda word: PorterStemmer.stem(porter, word).rstrip("'"))
    porter, find = PorterStemmer(PorterStemmer.ORIGINAL_ALGORITHM), re.compile(WORD).findall
    analyzer = (lambda text: [stem for word in find(text) if (stem := stemmer(word))]) if stem else find
    vectorizer = TfidfVectorizer(analyzer=analyzer, max_features=features(len(texts)), **OPTIONS)
    return vectorizer.fit_transform(map(clean, texts)), list(vectorizer.get_feature_names_out())


def one_pass(texts):
    """One regular expression skips the links and finds the words; type codes that stand alone are stop words."""
    find = re.compile(f"{LINK}|{HANDLE}|{TYPE_CODE}|({WORD})").findall
    vectorizer = TfidfVectorizer(
        analyzer=lambda text: filter(None, find(text.lower().replace("\u2019", "'"))),
        max_features=features(len(texts)),
        **OPTIONS,
    )
    return vectorizer.fit_transform(texts), list(vectorizer.get_feature_names_out())


def with_polars(frame):
    text = pl.col("text").str.to_lowercase().str.replace_all("\u2019", "'", literal=True)
    words = text.str.replace_all(f"{LINK}|{HANDLE}|{TYPE_CODE}", "").str.extract_all(WORD)
    counts = frame.lazy().with_row_index().select("index", word=words).explode("word").drop_nulls()
    counts = counts.group_by("index", "word").len().collect()
    totals = counts.group_by("word").agg(pl.col("len").sum()).sort(["len", "word"], descending=[True, False])
    vocabulary = totals.head(features(len(frame))).select("word").sort("word").with_row_index("column")
    kept = counts.join(vocabulary, on="word")
    entries = kept["len"].to_numpy().astype(np.float32), (kept["index"].to_numpy(), kept["column"].to_numpy())
    matrix = sparse.csr_matrix(entries, shape=(len(frame), len(vocabulary)))
    return TfidfTransformer(sublinear_tf=True).fit_transform(matrix), vocabulary["word"].to_list()


def similar(first, second) -> str:
    """The peers' shorter patterns treat a few odd tokens differently."""
    _, ours_at, theirs_at = np.intersect1d(first[1], second[1], return_indices=True)
    cosine = first[0][:, ours_at].multiply(second[0][:, theirs_at]).sum() / first[0].shape[0]
    return agree(cosine > 0.95, f"mean row cosine {cosine:.3f}")


def run(setup: Setup) -> None:
    for authors in (3045,) if setup.quick else (40, 3045, 8675):
        corpus, size = setup.corpus(authors)
        texts = texts_of(corpus)
        sides = {
            "published": partial(ours, corpus, mask="published"),
            "strict": partial(ours, corpus),
            "stemmed": partial(ours, corpus, mask="published", stem=True),
            "script": partial(script, texts),
            "script stemmed": partial(script, texts, stem=True),
            "one pass": partial(one_pass, texts),
            "polars": partial(with_polars, pl.DataFrame({"text": texts})),
        }
        timed = dict(zip(sides, measure(*sides.values(), repeats=5 if authors == 3045 else 2), strict=True))
        for work, mine, theirs, target in [
            ("text to TF-IDF; plain script", "published", "script", 4),
            ("with stemming; plain script, memoised", "stemmed", "script stemmed", 4),
            ("text to TF-IDF; scikit-learn in one pass", "published", "one pass", 5),
            ("text to TF-IDF; polars", "published", "polars", 2),
            ("with `strict`; plain script with its lighter mask", "strict", "script", 4),
        ]:
            report(work, size, timed[mine], timed[theirs], target, similar(timed[mine].value, timed[theirs].value))
