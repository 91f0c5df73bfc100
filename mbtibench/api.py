"""The Python API. Jobs run in the caller's process, and MLflow is not loaded."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mbtibench import report
from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import UserError
from mbtibench.data import sources
from mbtibench.data.layout import from_texts
from mbtibench.records import store
from mbtibench.records.record import Record
from mbtibench.runner.executors import NO_LIMITS, InProcess
from mbtibench.runner.job import Job
from mbtibench.runner.plan import spec_of
from mbtibench.runner.runner import Runner
from mbtibench.runner.workspace import Workspace
from mbtibench.spec.schema import Spec
from mbtibench.tools import audit as auditing
from mbtibench.tools import predict as predicting

WORKSPACE = Workspace()  # calls share it, as the jobs of a sweep share their worker's


def load(path: str | Path, **settings: Any) -> Corpus:
    """Read a file or a folder. Keywords are the `data` settings, such as `labels_path` or `name="pandora"`."""
    return sources.load(spec_of(data={"path": path, **settings}).data, WORKSPACE.cache)


def synthetic(**settings: Any) -> Corpus:
    """Generate a corpus. Keywords: `authors`, `posts`, `signal` and `seed`."""
    return sources.load(spec_of(data={"name": "demo", **settings}).data, WORKSPACE.cache)


def run(corpus: Corpus | None = None, **settings: Any) -> Record:
    """Run one job. Keywords are the command line's keys: `model="svm"`, or `model={"name": "svm", "C": 1}`.

    With `output_dir`, the run's folder is written there. Bad input or settings raise a UserError.
    """
    if corpus is not None:
        if not isinstance(corpus, Corpus):
            raise UserError("the first argument must be a corpus, from mbtibench.load, from_texts or synthetic")
        if "data" in settings:
            raise UserError("give either a corpus or `data`; mbtibench.load takes the data settings, such as test_path")
        settings["data"] = "file"
    spec = _spec_for_this_process(settings)
    if spec.experiment:
        raise UserError("a study is several jobs; run it with mbtibench.study")
    return _runner().run_or_raise(Job(spec, corpus, saves="output_dir" in settings, resumes=False, returns_model=True))


def study(name: str, **settings: Any) -> Path:
    """Run a study and return its report. Keywords are the study's settings and the command line's keys:

    `study("tree_study", data={"path": "mbti_1.csv"}, networks=False, output_dir="runs")`
    """
    from mbtibench import studies

    own = {key: settings.pop(key) for key in studies.setting_names(name) if key in settings}
    spec = _spec_for_this_process(settings | {"experiment": settings.get("experiment", {}) | own | {"name": name}})
    studies.run([spec], _runner())
    return studies.write_report(spec.output_folder)


def predict(
    run: Record | str | Path, authors: Corpus | Sequence[Any], *, trust_code: bool = False
) -> list[dict[str, Any]]:
    """For each author: the pole and probability on each trait, the type, and the words that weighed most.

    `run` is what `mbtibench.run` returned, or a run's folder. `authors` is a corpus, or a list of texts.
    """
    record = run if isinstance(run, Record) else store.load(Path(run))
    return predicting.predict(record, authors if isinstance(authors, Corpus) else from_texts(authors), trust_code)


def audit(corpus: Corpus, other: Corpus | None = None, *, seed: int = 0, device: str = "auto") -> dict[str, Any]:
    """Class shares, label leakage under each masking level, duplicates, and the overlap with another corpus."""
    return auditing.audit(corpus, other, _runner(), seed=seed, device=device)


def _runner() -> Runner:
    return Runner(InProcess(WORKSPACE), report.draw_run)


def _spec_for_this_process(settings: dict[str, Any]) -> Spec:
    spec = spec_of(**settings)
    if spec.limits != NO_LIMITS:
        raise UserError("limits need the command line: the Python API runs in your own process, which it cannot stop")
    return spec
