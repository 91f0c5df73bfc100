import csv
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from itertools import pairwise

import numpy as np
import pytest

import mbtibench
from mbtibench.backend.devices import HOST
from mbtibench.core.cache import Cache
from mbtibench.core.traits import TYPES, type_indices
from mbtibench.pipeline.candidates import candidates_of
from mbtibench.records.identity import Identity
from mbtibench.records.record import Record
from mbtibench.runner.executors import InProcess
from mbtibench.runner.plan import spec_of
from mbtibench.runner.runner import Runner
from mbtibench.runner.workspace import Workspace
from mbtibench.text.mask import MASK_VERSION
from mbtibench.text.tokenize import ON_CPU, tokenize
from mbtibench.tools.score import ScoreJob


def tokens_of(texts, placement=ON_CPU, **text):
    corpus = mbtibench.from_texts(texts) if isinstance(texts, list) else texts
    return tokenize(corpus, spec_of(text=text).text, Cache(), placement, is_stored=False)


def words_of(texts, **text):
    tokens = tokens_of(texts, **text)
    ids, offsets = tokens.word_sequence()
    words, starts = tokens.words.to_pylist(), offsets[tokens.post_offsets]
    return [[words[i] for i in ids[start:end]] for start, end in pairwise(starts)]


def candidate(model, features=None, **settings):
    return candidates_of(model={"name": model, **settings}, features=features or {})[0]


def new_model(name, **settings):
    return candidate(name, **settings).new_model()


def score_file(spec, path, column=None):
    return Runner(InProcess(Workspace())).run_or_raise(ScoreJob(spec, path=path, column=column, saves=False))


def failure(config, error):
    identity = Identity.from_config(config, MASK_VERSION)
    return Record(config, identity.digest, identity, status="failed", error=error)


def matrix_of(corpus, placement=HOST, **features):
    fitted = candidate("linear", features).new_features()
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
    # Tests that run in the background would pass on that they ignore Ctrl-C.
    options.setdefault("preexec_fn", lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    return subprocess.Popen(command, cwd=cwd, env=os.environ | (env or {}), **pipes, **options)


def command(*arguments, cwd, status=0, **options):
    """Run the command line in a real process; returns everything that it printed."""
    process = start(*arguments, cwd=cwd, **options)
    output = "".join(process.communicate(timeout=300))
    assert process.returncode == status, output
    assert "Traceback" not in output, output
    return output


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError):
            if condition():
                return
        time.sleep(0.1)
    pytest.fail("timed out")


def results(folder):
    return [json.loads(path.read_text()) for path in sorted(folder.glob("[!.]*/result.json"))]


def mlflow_runs(folder=None, uri=None):
    from mlflow import MlflowClient

    client = MlflowClient(uri or f"sqlite:///{folder}/mlflow.db")
    return client.search_runs([client.get_experiment_by_name("mbtibench").experiment_id])
