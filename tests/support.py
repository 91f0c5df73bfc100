import csv
import json
import os
import subprocess
import sys
from itertools import pairwise

import numpy as np

import mbtibench
from mbtibench.backend.devices import HOST
from mbtibench.core import presets
from mbtibench.core.traits import TYPES, type_indices
from mbtibench.experiment.api import make_job
from mbtibench.pipeline.recipe import candidates
from mbtibench.text.tokenize import tokenize


def tokens_of(texts, **text):
    corpus = mbtibench.from_texts(texts) if isinstance(texts, list) else texts
    return tokenize(corpus, make_job(text=text).text, cached=False)


def words_of(texts, **text):
    tokens = tokens_of(texts, **text)
    ids, offsets = tokens.word_sequence()
    words, starts = tokens.words.to_pylist(), offsets[tokens.post_offsets]
    return [[words[i] for i in ids[start:end]] for start, end in pairwise(starts)]


def recipe(model, features=None, **settings):
    config = presets.compose(model={"name": model, **settings}, features=features or {})
    return candidates(config["features"], config["model"])[0]


def new_model(name, **settings):
    return recipe(name, **settings).new_model()


def matrix_of(corpus, placement=HOST, **features):
    fitted = recipe("linear", features).new_features()
    return fitted.fit_transform(tokens_of(corpus), np.arange(len(corpus)), placement)


def rows_of(corpus):
    """(type, posts) for each author."""
    posts, offsets = corpus.posts.to_pylist(), corpus.post_offsets
    return [(TYPES[t], posts[offsets[i] : offsets[i + 1]]) for i, t in enumerate(type_indices(corpus.labels))]


def write_csv(path, rows, encoding="utf-8", **dialect):
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def write_corpus(path, corpus):
    return write_csv(path, [("type", "posts"), *((code, "|||".join(posts)) for code, posts in rows_of(corpus))])


def start(*arguments, cwd, env=None, **options):
    command = [sys.executable, "-m", "mbtibench", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, cwd=cwd, env=os.environ | (env or {}), **pipes, **options)


def command(*arguments, cwd, status=0, **options):
    """Run the command line in a real process; returns everything that it printed."""
    process = start(*arguments, cwd=cwd, **options)
    output = "".join(process.communicate(timeout=300))
    assert process.returncode == status, output
    assert "Traceback" not in output, output
    return output


def results(folder):
    return [json.loads(path.read_text()) for path in sorted(folder.glob("[!.]*/result.json"))]


def mlflow_runs(folder=None, uri=None):
    from mlflow import MlflowClient

    client = MlflowClient(uri or f"sqlite:///{folder}/mlflow.db")
    return client.search_runs([client.get_experiment_by_name("mbtibench").experiment_id])
