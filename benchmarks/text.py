"""Text in memory to a TF-IDF matrix of 2,000 words, from a cold cache."""

import re
from dataclasses import replace
from functools import cache, partial

import numpy as np
import polars as pl
from nltk.stem import PorterStemmer
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer

from benchmarks import table
from benchmarks.harness import SIZES, Setup, measure, texts_of
from benchmarks.plain_script import HANDLE, LINK, TYPE_CODE, WORD, clean
from mbtibench.backend.devices import HOST
from mbtibench.core.cache import Cache
from mbtibench.core.corpus import Corpus
from mbtibench.features.bag import Bag
from mbtibench.runner.plan import spec_of
from mbtibench.spec.schema import TextSettings
from mbtibench.text.tokenize import tokenize

Vectors = tuple[sparse.csr_matrix, list[str]]  # with the words of their columns
WORDS = 2000
OPTIONS = {"sublinear_tf": True, "dtype": np.float32}


def ours(corpus: Corpus, text: TextSettings) -> Vectors:
    bag = Bag("sublinear_tfidf", WORDS, 1)
    # A copy, so that the text is hashed again.
    matrix = bag.fit_transform(tokenize(replace(corpus), text, Cache()), np.arange(len(corpus)), HOST)
    return matrix, bag.names()


def stemming_script(texts: list[str]) -> Vectors:
    porter, find = PorterStemmer(PorterStemmer.ORIGINAL_ALGORITHM), re.compile(WORD).findall
    stem = cache(lambda word: porter.stem(word).rstrip("'"))
    vectorizer = TfidfVectorizer(
        analyzer=lambda text: filter(None, map(stem, find(clean(text)))), max_features=WORDS, **OPTIONS
    )
    return vectorizer.fit_transform(texts), list(vectorizer.get_feature_names_out())


def one_pass(texts: list[str]) -> Vectors:
    """One regular expression skips links and type codes, and finds the words."""
    find = re.compile(f"{LINK}|{HANDLE}|{TYPE_CODE}|({WORD})").findall
    vectorizer = TfidfVectorizer(
        analyzer=lambda text: filter(None, find(text.lower().replace("\u2019", "'"))),
        max_features=WORDS,
        **OPTIONS,
    )
    return vectorizer.fit_transform(texts), list(vectorizer.get_feature_names_out())


def with_polars(frame: pl.DataFrame) -> Vectors:
    text = pl.col("text").str.to_lowercase().str.replace_all("\u2019", "'", literal=True)
    words = text.str.replace_all(f"{LINK}|{HANDLE}|{TYPE_CODE}", "").str.extract_all(WORD)
    counts = frame.lazy().with_row_index().select("index", word=words).explode("word").drop_nulls()
    counts = counts.group_by("index", "word").len().collect()
    totals = counts.group_by("word").agg(pl.col("len").sum()).sort(["len", "word"], descending=[True, False])
    vocabulary = totals.head(WORDS).select("word").sort("word").with_row_index("column")
    kept = counts.join(vocabulary, on="word")
    entries = kept["len"].to_numpy().astype(np.float32), (kept["index"].to_numpy(), kept["column"].to_numpy())
    matrix = sparse.csr_matrix(entries, shape=(len(frame), len(vocabulary)))
    return TfidfTransformer(sublinear_tf=True).fit_transform(matrix), vocabulary["word"].to_list()


def similar(first: Vectors, second: Vectors) -> str:
    """The peers' shorter patterns treat a few odd tokens differently."""
    _, ours_at, theirs_at = np.intersect1d(first[1], second[1], return_indices=True)
    cosine = first[0][:, ours_at].multiply(second[0][:, theirs_at]).data.sum(dtype=np.float64) / first[0].shape[0]
    return table.agree(cosine > 0.98, f"row cosine {cosine:.3f}")


def run(setup: Setup) -> None:
    table.header()
    published, strict = spec_of(text={"mask": "published"}).text, spec_of().text
    for authors, turns in [(3045, 3)] if setup.quick else zip(SIZES[1:], (9, 5, 1), strict=True):
        corpus, size = setup.corpus(authors)
        texts = texts_of(corpus)
        sides = {
            "published": partial(ours, corpus, published),
            "scikit-learn, one pass": partial(one_pass, texts),
            "polars": partial(with_polars, pl.DataFrame({"text": texts})),
        }
        rows = [("published", "scikit-learn, one pass"), ("published", "polars")]
        if authors == 3045:
            sides["strict"] = partial(ours, corpus, strict)
            sides["stemmed"] = partial(ours, corpus, replace(published, stem=True))
            sides["scikit-learn, NLTK memoised"] = partial(stemming_script, texts)
            rows += [("strict", "scikit-learn, one pass"), ("stemmed", "scikit-learn, NLTK memoised")]
        times = dict(zip(sides, measure(*sides.values(), turns=turns, warm_up=authors < 10_000), strict=True))
        for mine, peer in rows:
            check = similar(times[mine].value, times[peer].value)
            table.versus(f"text to TF-IDF, {mine}", size, times[mine], peer, times[peer], check)
