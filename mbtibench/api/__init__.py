"""The Python API. Jobs run in the caller's process, and MLflow is not loaded."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from mbtibench import report
from mbtibench.api.display import notebook_progress
from mbtibench.api.returned import Answers, Audit, Boards, Run, boards_of, runs_frame
from mbtibench.core import estimators
from mbtibench.core.corpus import Corpus
from mbtibench.core.display import warn
from mbtibench.core.errors import UserError
from mbtibench.core.settings import build, flatten
from mbtibench.data import frames, sources
from mbtibench.data.layout import from_texts
from mbtibench.records import store
from mbtibench.records.record import Record
from mbtibench.runner.executors import NO_LIMITS, InProcess
from mbtibench.runner.inputs import corpus_for
from mbtibench.runner.job import Job
from mbtibench.runner.plan import spec_of
from mbtibench.runner.runner import Runner
from mbtibench.runner.workspace import Workspace
from mbtibench.spec.schema import DataSettings, Spec
from mbtibench.tools import audit as auditing
from mbtibench.tools import predict as predicting
from mbtibench.tools import predict_files
from mbtibench.tools import rerun as rerunning

if TYPE_CHECKING:
    import pandas

WORKSPACE = Workspace()  # calls share it, as the jobs of a sweep share their worker's
Group = str | Mapping[str, Any] | None  # a name, or settings with an optional "name"
Device = Literal["auto", "cpu", "cuda"]
ESTIMATOR = "mbtibench.models.estimator.Estimator"


def load(
    path: Any,
    *,
    text_column: str | Sequence[str] | None = None,
    type_column: str | None = None,
    trait_columns: Sequence[str] | None = None,
    author_column: str | None = None,
    id_column: str | None = None,
    labels_path: str | Path | None = None,
    test_path: str | Path | None = None,
    encoding: str | None = None,
    max_posts: int | None = None,
    title: str | None = None,
    name: str | None = None,
    comments: str | None = None,
    split: str | None = None,
) -> Corpus:
    """Read a file, a folder, or a pandas, polars or Arrow table.

    Keywords are the `data` settings. `title` names the corpus in results, and `name` is that of a named corpus.
    """
    given = _given(locals(), but="path")
    if frames.is_frame(path):
        return frames.read_frame(path, spec_of(data={"name": "file", **given}).data)
    if not isinstance(path, str | Path):
        raise UserError(f"load takes a path, or a pandas, polars or Arrow table, and not a {type(path).__name__}")
    return sources.load(spec_of(data={"path": path, **given}).data, WORKSPACE.cache)


def synthetic(
    *, authors: int | None = None, posts: int | None = None, signal: float | None = None, seed: int | None = None
) -> Corpus:
    """Generate a corpus. The defaults are those of `data=demo`."""
    return sources.load(spec_of(data={"name": "demo", **_given(locals())}).data, WORKSPACE.cache)


def run(
    corpus: Corpus | None = None,
    *,
    model: Any = None,
    features: Any = None,
    task: Group = None,
    protocol: Group = None,
    text: Mapping[str, Any] | None = None,
    data: Group = None,
    seed: int | None = None,
    device: Device | None = None,
    refit: bool | None = None,
    output_dir: str | Path | None = None,
    **settings: Any,
) -> Run:
    """Run one job. Keywords are the command line's keys: `model="svm"`, or `model={"name": "svm", "C": 1}`.

    `model` also takes a scikit-learn estimator, a Pipeline or an instance of your own class, and `features` a table.
    With `output_dir`, the run's folder is written there. Bad input or settings raise a UserError.
    """
    given = _given(locals(), but="corpus settings") | settings
    if corpus is not None:
        if not isinstance(corpus, Corpus):
            raise UserError("the first argument must be a corpus, from mbtibench.load, from_texts or synthetic")
        if data is not None:
            raise UserError("give either a corpus or `data`; mbtibench.load takes the data settings, such as test_path")
        given["data"] = "file"
    spec = _spec_with_objects(given)
    if spec.experiment:
        raise UserError("a study is several jobs; run it with mbtibench.study")
    if corpus is not None and corpus.read_with:  # so that `predict` and `rerun` read as `load` did
        spec = replace(spec, data=DataSettings(**corpus.read_with))
    with _runner() as runner:
        record = runner.run_or_raise(Job(spec, corpus, saves=output_dir is not None, resumes=False, returns_model=True))
    return Run.of(record, corpus_for(spec, WORKSPACE.cache, corpus))


def study(name: str, *, data: Group = None, output_dir: str | Path | None = None, **settings: Any) -> Path:
    """Run a study and return its report. Keywords are the study's settings and the command line's keys:

    `study("tree_study", data={"path": "mbti_1.csv"}, networks=False, output_dir="runs")`
    """
    from mbtibench import studies

    own = {key: settings.pop(key) for key in studies.setting_names(name) if key in settings}
    settings |= _given({"data": data, "output_dir": output_dir})
    spec = _spec_with_objects(settings | {"experiment": settings.get("experiment", {}) | own | {"name": name}})
    with _runner() as runner:
        studies.run([spec], runner)
    return studies.write_report(spec.output_folder)


def open_run(folder: str | Path) -> Run:
    """A stored run, as `run` returned it. Its model is read when `predict` needs it."""
    return Run.of(store.load(Path(folder).expanduser()))


def results(runs: str | Path | Iterable[Record] = "runs") -> "pandas.DataFrame":
    """A row for each of some runs, or of those in an output folder, with its settings, scores and times."""
    return runs_frame(_records(runs))


def rank(runs: str | Path | Iterable[Record] = "runs") -> Boards:
    """Ranked tables of some runs, or of those in an output folder. Runs that can be compared share one."""
    return boards_of(_records(runs))


def write_report(output_dir: str | Path = "runs") -> Path:
    """Write an output folder's report, with its tables and figures as files, and return its page."""
    from mbtibench import studies

    return studies.write_report(Path(output_dir).expanduser())


def predict(
    run: Record | str | Path,
    authors: Any,
    *,
    features: Any = None,
    trust_code: bool = False,
    model: Mapping[str, str | None] | None = None,
    training: Any = None,
) -> Answers:
    """For each author: the pole and probability, or the score, on each trait, and the words that weighed most.

    `run` is what `mbtibench.run` returned, or a run's folder. `authors` is a list of texts, a corpus, or a table or
    a `Path` that is read with the run's own columns. After `features=table`, `features` has these authors' numbers.
    After `model="llm"`, `model` may have another `url` and `key_env`, and `training` the authors who were examples.
    """
    record = run if isinstance(run, Record) else open_run(run)
    if hasattr(authors, "to_frame") and getattr(authors, "ndim", 0) == 1:  # a pandas Series, with its index
        authors = authors.to_frame("text")
    if isinstance(authors, str):
        raise UserError('give a file as Path("new.csv"), and one text in a list')
    if frames.is_frame(authors) or isinstance(authors, Path):
        authors = predict_files.read_authors(authors, record, DataSettings())
    corpus = authors if isinstance(authors, Corpus) else from_texts(authors)
    return Answers(predicting.predict(record, corpus, trust_code, features, model, training), corpus)


def rerun(
    folder: str | Path, corpus: Any = None, *, features: Any = None, trust_code: bool = False, **changes: Any
) -> rerunning.Rerun:
    """Repeat a stored run, and compare. Keywords say where files have moved to, as in `data={"path": "new.csv"}`.

    A run on a table in memory needs that table or its corpus again, and likewise its table of `features`.
    """
    if frames.is_frame(corpus):
        corpus = frames.read_frame(corpus, build(DataSettings, open_run(folder).config["data"], "data"))
    if corpus is not None and not isinstance(corpus, Corpus):
        raise UserError('the second argument is a corpus or a table; name a file with data={"path": ...}')
    table = features if frames.is_frame(features) else None
    changes |= {"features": features} if table is None and features is not None else {}
    dotted = {name: str(value) if isinstance(value, Path) else value for name, value in flatten(changes).items()}
    with _runner() as runner:
        return rerunning.rerun(Path(folder).expanduser(), runner, dotted, trust_code, corpus, table)


def audit(corpus: Corpus, other: Corpus | None = None, *, seed: int = 0, device: Device = "auto") -> Audit:
    """Class shares, label leakage under each masking level, duplicates, and the overlap with another corpus."""
    with _runner() as runner:
        return Audit(auditing.audit(corpus, other, runner, seed=seed, device=device))


@contextmanager
def _runner() -> Iterator[Runner]:
    with notebook_progress() as progress:
        yield Runner(InProcess(replace(WORKSPACE, progress=progress)), report.draw_run)


def _given(arguments: Mapping[str, Any], but: str = "") -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value is not None and name not in but.split()}


def _records(runs: str | Path | Iterable[Record]) -> list[Record]:
    if not isinstance(runs, str | Path):
        return list(runs)
    if not (records := store.load_all(Path(runs).expanduser(), on_damaged=warn)):
        raise UserError(f"there are no runs in {runs}; give `run` an output_dir to keep one")
    return records


def _spec_with_objects(settings: dict[str, Any]) -> Spec:
    """An estimator or a table is described in the settings, and travels beside them."""
    model = settings.get("model")
    model = {"estimator": model} if estimators.is_estimator(model) else model
    estimator = model.get("estimator") if isinstance(model, Mapping) else None
    table = settings.get("features") if frames.is_frame(settings.get("features")) else None
    if table is not None:
        settings = settings | {"features": "table"}
    elif hasattr(settings.get("features"), "shape"):
        raise UserError("features takes your own numbers as a DataFrame, with a column of ids to join them on")
    if isinstance(model, Mapping) and estimators.is_estimator(estimator):
        named = {"name": estimators.name_of(estimator), "_target_": ESTIMATOR, **model}
        usual = {"features": "posts"} if estimators.has_pipeline(estimator) else {}
        settings = usual | settings | {"model": named | {"estimator": estimators.describe(estimator)}}
    else:
        estimator = None
    spec = spec_of(objects={"model": estimator, "features": table}, **settings)
    if spec.limits != NO_LIMITS:
        raise UserError("limits need the command line: the Python API runs in your own process, which it cannot stop")
    return spec
