"""Every model and command at every size that suits it, as whole processes that start from the file.

A cell holds one run's seconds and its peak memory in GB. A pair is the Python API, then the command line.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import table
from benchmarks.harness import SIZES, Finished, Setup, command, measure, python, through_python, write_columns
from mbtibench.core.settings import flatten
from mbtibench.data.synthetic import made_up_words
from mbtibench.features.hub import has_neural
from mbtibench.records import store
from mbtibench.spec.groups import local_models, options
from mbtibench.studies.base import is_network

Keywords = dict[str, Any]  # of `mbtibench.run`

# These sizes keep the whole command within an hour on two cores. Networks are timed by their steps elsewhere.
LARGEST = {"svm": 3045, "best_per_axis": 3045} | dict.fromkeys(("xgboost", "logistic", "fusion"), SIZES[-1])
LARGEST_OTHER = 8675
LARGEST_NETWORK = LARGEST_STUDY = 40
VARIANT_SIZES = (40, 8675)
FEATURES = ("svd", "function_words", "length", "lexicon")
CALLS = {
    "audit": "import sys, mbtibench as m; m.audit(m.load(sys.argv[1]))",
    "predict": "import sys, mbtibench as m; m.predict(sys.argv[2], m.load(sys.argv[1]))",
    "rerun": "import sys, mbtibench as m; m.rerun(sys.argv[2])",
}


def overrides(keywords: Keywords) -> list[str]:
    """The command line's spelling of `run`'s keywords."""
    return [f"{key.removesuffix('.name')}={value}" for key, value in flatten(keywords).items()]


@dataclass
class Column:
    """The timings at one size."""

    setup: Setup
    authors: int
    cells: dict[str, str] = field(default_factory=dict)
    scores_agree: bool = True

    def __post_init__(self) -> None:
        self.path, self.title = self.setup.file(self.authors)
        self.data, self.runs = f"data.path={self.path}", self.setup.new_folder()

    def time(self, work: str, *sides: Callable[[], Finished]) -> list[Finished]:
        timings = measure(*sides, turns=1)
        self.cells[work] = " / ".join(f"{each.median:.1f} ({each.megabytes / 1000:.1f})" for each in timings)
        return [each.value for each in timings]

    def job(self, title: str, **keywords: Any) -> float:
        """Through Python and the command line. Returns the headline score."""
        keywords, folder = {"data": {"path": self.path}} | keywords, self.setup.new_folder()
        by_command = partial(command, *overrides(keywords), f"output_dir={folder}")
        called, _ = self.time(title, partial(through_python, **keywords), by_command)
        [stored] = store.load_all(folder)
        self.scores_agree &= float(called.output.split()[-1]) == stored.headline
        return stored.headline

    def jobs_and_their_sweep(self, group: str, names: Sequence[str], folder: Path, **shared: Any) -> None:
        scores = {name: self.job(f"`{group}={name}`", **shared, **{group: name}) for name in names}
        swept = self.data, *overrides(shared), f"{group}={','.join(names)}", f"output_dir={folder}"
        self.time(f"a sweep over that column's `{group}`", partial(command, "-m", *swept))
        self.scores_agree &= scores == {run.config[group]["name"]: run.headline for run in store.load_all(folder)}

    def variants(self) -> None:
        """Ridge with each of the other features and options."""
        folder, ridge = self.setup.new_folder(), partial(self.job, model="linear")
        self.jobs_and_their_sweep("features", FEATURES, self.setup.new_folder(), model="linear")
        ridge("`features=table`, 100 columns", **self.with_own_table(folder))
        if self.authors <= _largest("bert"):
            ridge("`features=embeddings`", features="embeddings")
        (folder / "words.txt").write_text("\n".join(made_up_words(1000)))
        ridge("`text.mask_words`, 1,000 words", text={"mask_words": folder / "words.txt"})
        ridge("`task=scores`", task="scores", data={"path": self.setup.scores_file(self.authors)[0]})
        ridge("`refit=true`", refit=True)
        controls = self.data, "experiment=controls", "model=logistic", f"output_dir={self.setup.new_folder()}"
        self.time("`experiment=controls`, logistic", partial(command, *controls))

    def with_own_table(self, folder: Path) -> Keywords:
        """The corpus with ids, and random numbers to join on them."""
        people = [f"person {number}" for number in range(self.authors)]
        corpus = write_columns(folder / "people.csv", person=people, **pd.read_csv(self.path))
        numbers = np.random.default_rng(self.setup.seed).random((100, self.authors)).round(3)
        columns = {f"measure_{number}": values for number, values in enumerate(numbers)}
        own_table = write_columns(folder / "numbers.csv", person=people, **columns)
        return {"data": {"path": corpus, "id_column": "person"}, "features": {"name": "table", "path": own_table}}

    def commands(self) -> None:
        [run], folder = self.runs.glob("logistic-axes-*"), self.setup.new_folder()
        for verb, arguments in {"audit": [self.path], "predict": [run, self.path, "--json"], "rerun": [run]}.items():
            by_call = partial(python, "-c", CALLS[verb], self.path, run)
            self.time(f"`{verb}`", by_call, partial(command, verb, *arguments))
        self.time("`export`", partial(command, "export", self.path, folder / "masked.csv"))
        self.time("`score`", partial(command, "score", self.path, run / store.PREDICTIONS, f"output_dir={folder}"))
        self.time("`report` of the sweep", partial(command, "report", self.runs))
        (self.runs / "mlflow.db").unlink()
        self.time("`sync` of the sweep", partial(command, "sync", self.runs))

    def studies(self) -> None:
        for name in sorted(set(options("experiment")) - {"controls"}):
            settings = f"experiment={name}", "experiment.networks=false", f"output_dir={self.setup.new_folder()}"
            self.time(f"`experiment={name}`, no networks", partial(command, self.data, *settings))


def run(setup: Setup) -> None:
    columns = [Column(setup, authors) for authors in (SIZES[:1] if setup.quick else SIZES)]
    for column in columns:
        names = ["logistic", "xgboost"] if setup.quick else local_models()
        column.jobs_and_their_sweep("model", [name for name in names if column.authors <= _largest(name)], column.runs)
        if column.authors in VARIANT_SIZES and not setup.quick:
            column.variants()
        column.commands()
        if column.authors <= LARGEST_STUDY and not setup.quick:
            column.studies()
        column.cells["scores through all three"] = table.agree(column.scores_agree, "equal")
    table.header(["seconds (GB)", *(column.title for column in columns)])
    for work in columns[0].cells:
        table.row(work, *(column.cells.get(work, "") for column in columns))


def _largest(name: str) -> int:
    if is_network(name):
        return LARGEST_NETWORK if has_neural() else 0
    return LARGEST.get(name, LARGEST_OTHER)
