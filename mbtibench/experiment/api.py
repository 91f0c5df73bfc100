"""The Python API. It needs neither Hydra nor MLflow."""

from pathlib import Path
from typing import Any

from mbtibench import store
from mbtibench.core import presets
from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import UserError
from mbtibench.core.result import RunResult
from mbtibench.data import sources
from mbtibench.experiment.config import Job
from mbtibench.experiment.job import run_job
from mbtibench.experiment.unused import checked_jobs


def make_job(**settings: Any) -> Job:
    return checked_jobs([presets.compose(**settings)])[0]


def load(path: str | Path, **settings: Any) -> Corpus:
    """Read a file. Keywords are the `data` settings, such as `text_column`."""
    return sources.load(make_job(data={"path": path, **settings}).data)


def synthetic(**settings: Any) -> Corpus:
    """Generate a corpus. Keywords: `authors`, `posts`, `signal` and `seed`."""
    return sources.load(make_job(data={"name": "demo", **settings}).data)


def run(corpus: Corpus | None = None, **settings: Any) -> RunResult:
    """Run one job. Keywords are the command line's keys: `model="svm"`, or `model={"name": "svm", "C": 1}`.

    With `output_dir`, the run's folder is written there.
    """
    if corpus is not None and not isinstance(corpus, Corpus):
        raise UserError("the first argument must be a corpus, from mbtibench.load, from_texts or synthetic")
    if corpus is not None and "data" in settings:
        raise UserError("give either a corpus or `data`; mbtibench.load takes the data settings, such as test_path")
    job = make_job(**(settings if corpus is None else settings | {"data": "file"}))
    if job.experiment:
        raise UserError("a study is several jobs; run it with mbtibench.study")
    result = run_job(job, corpus)
    if "output_dir" in settings:
        from mbtibench.report.run_figures import draw_run

        store.save(result, job.output_folder, draw_run)
    return result
