"""Every model and command at every size that suits it, as whole processes that start from the file.

A cell holds one run's seconds and its peak memory in GB.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from benchmarks import table
from benchmarks.harness import SIZES, Finished, Setup, command, measure, python
from mbtibench.features.hub import has_neural
from mbtibench.records import store
from mbtibench.spec.groups import local_models, options
from mbtibench.studies.base import is_network

# These sizes keep the whole command within an hour on two cores. Networks are timed by their steps elsewhere.
LARGEST = {"svm": 3045, "best_per_axis": 3045, "tree": 8675, "forest": 8675, "majority": 8675, "naive_bayes": 8675}
LARGEST_NETWORK = LARGEST_STUDY = 40
CALLS = {
    "audit": "import sys, mbtibench as m; m.audit(m.load(sys.argv[1]))",
    "predict": "import sys, mbtibench as m; m.predict(sys.argv[2], m.load(sys.argv[1]))",
}


@dataclass
class Column:
    """The timings at one size."""

    setup: Setup
    authors: int
    cells: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.path, self.title = self.setup.file(self.authors)
        self.data, self.runs = f"data.path={self.path}", self.setup.new_folder()

    def time(self, work: str, *sides: Callable[[], Finished]) -> list[Finished]:
        timings = measure(*sides, turns=1)
        self.cells[work] = " / ".join(f"{each.median:.1f} ({each.megabytes / 1000:.1f})" for each in timings)
        return [each.value for each in timings]

    def models(self, names: list[str]) -> None:
        scores: dict[str, list[float]] = {}
        for name in names:
            folder = self.setup.new_folder()
            by_command = partial(command, self.data, f"model={name}", f"output_dir={folder}")
            called, _ = self.time(
                f"{name}: Python / command", partial(python, "-m", "benchmarks.one_job", self.path, name), by_command
            )
            scores[name] = [float(called.output.split()[-1]), store.load_all(folder)[0].metrics["mean/macro_f1"]]
        swept = ",".join(names)
        self.time("sweep of those", partial(command, "-m", self.data, f"model={swept}", f"output_dir={self.runs}"))
        for run in store.load_all(self.runs):
            scores[run.model_name].append(run.metrics["mean/macro_f1"])
        same = all(max(values) == min(values) for values in scores.values())
        self.cells["scores through the three"] = table.agree(same, "equal")

    def commands(self) -> None:
        [run], folder = self.runs.glob("logistic-axes-*"), self.setup.new_folder()
        for verb, arguments in {"audit": [self.path], "predict": [run, self.path, "--json"]}.items():
            by_call = partial(python, "-c", CALLS[verb], self.path, run)
            self.time(f"{verb} a file: Python / command", by_call, partial(command, verb, *arguments))
        self.time("export", partial(command, "export", self.path, folder / "masked.csv"))
        self.time("score", partial(command, "score", self.path, run / store.PREDICTIONS, f"output_dir={folder}"))
        self.time("report of the sweep", partial(command, "report", self.runs))
        (self.runs / "mlflow.db").unlink()
        self.time("sync of the sweep", partial(command, "sync", self.runs))

    def studies(self) -> None:
        for name in options("experiment"):
            own = "model=logistic" if name == "controls" else "experiment.networks=false"
            settings = f"experiment={name}", own, f"output_dir={self.setup.new_folder()}"
            self.time(f"{name}, no networks", partial(command, self.data, *settings))


def run(setup: Setup) -> None:
    columns = [Column(setup, authors) for authors in (SIZES[:1] if setup.quick else SIZES)]
    for column in columns:
        names = ["logistic", "xgboost"] if setup.quick else local_models()
        column.models([name for name in names if column.authors <= _largest(name)])
        column.commands()
        if column.authors <= LARGEST_STUDY and not setup.quick:
            column.studies()
    table.header(["seconds (GB)", *(column.title for column in columns)])
    for work in columns[0].cells:
        table.row(work, *(column.cells.get(work, "") for column in columns))


def _largest(name: str) -> int:
    if is_network(name):
        return LARGEST_NETWORK if has_neural() else 0
    return LARGEST.get(name, SIZES[-1])
