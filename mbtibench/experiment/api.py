"""The Python API. It needs neither Hydra nor MLflow."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mbtibench import store
from mbtibench.core import presets
from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import UserError
from mbtibench.core.result import RunResult
from mbtibench.core.traits import AXES
from mbtibench.data import sources
from mbtibench.data.files import Table
from mbtibench.data.labels import read_types
from mbtibench.data.layout import pack_posts, split_posts
from mbtibench.experiment.config import Job
from mbtibench.experiment.job import run_job


def make_job(**settings: Any) -> Job:
    return Job.from_config(presets.compose(**settings))


def load(path: str | Path, **settings: Any) -> Corpus:
    """Read a file. Keywords are the `data` settings, such as `text_column`."""
    return sources.load(make_job(data={"path": path, **settings}).data)


def synthetic(**settings: Any) -> Corpus:
    """Generate a corpus. Keywords: `authors`, `posts`, `signal` and `seed`."""
    return sources.load(make_job(data={"name": "demo", **settings}).data)


def from_texts(texts: Sequence[str | Sequence[str]], types: Sequence[str] | None = None) -> Corpus:
    """A corpus from each author's text, or list of posts, and their type."""
    if isinstance(texts, str) or not len(texts) or (types is not None and len(types) != len(texts)):
        raise UserError("pass a list of texts, one per author, and as many types")
    labels = np.zeros((len(texts), len(AXES)), np.int8)
    if types is not None:
        labels = read_types(Table("types", {"type": list(types)}, list(range(len(types)))), "type")
    return Corpus(*pack_posts([split_posts(text) for text in texts]), labels, name="texts")


def run(corpus: Corpus | None = None, **settings: Any) -> RunResult:
    """Run one job. Keywords are the command line's keys: `model="svm"`, or `model={"name": "svm", "C": 1}`.

    With `output_dir`, the run's folder is written there.
    """
    job = make_job(**(settings if corpus is None else settings | {"data": "file"}))
    if job.experiment:
        raise UserError("a study is several jobs; run it with mbtibench.study")
    result = run_job(job, corpus)
    if "output_dir" in settings:
        store.save(result, Path(job.output_dir).expanduser())
    return result
