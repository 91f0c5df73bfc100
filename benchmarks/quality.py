"""Models' scores on a file: by default over five folds and three seeds."""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import mbtibench
from benchmarks import table
from mbtibench.core.corpus import Corpus
from mbtibench.evaluation.splits import deal
from mbtibench.report.cells import with_interval

SET_ASIDE_SEED = 2027  # of the fifth that played no part in choosing any default


def set_aside(corpus: Corpus, folder: Path) -> dict[str, Path]:
    """The protocol that tests on the set-aside fifth."""
    parts = np.array(["train", "test"])[deal(corpus.labels, None, [0.8, 0.2], SET_ASIDE_SEED)]
    np.savetxt(folder / "split.csv", list(enumerate(parts)), "%s", ",", header="id,fold", comments="")
    return {"split_file": folder / "split.csv"}


def show(corpus: Corpus, seeds: list[int], **settings: Any) -> None:
    [entry] = mbtibench.rank([mbtibench.run(corpus, seed=seed, **settings) for seed in seeds])[0].entries
    task, calibration = entry.task, entry.score("mean/ece")
    scores = [f"{title} {task.text(entry.score(name))}" for title, name in task.shown.items() if entry.score(name)]
    scores += [f"ECE {calibration:.4f}"] if calibration else []
    headline = with_interval(entry, task.headline)
    baseline = task.text(entry.score(f"baseline/{task.headline}"))
    table.row(entry.label, headline, baseline, ", ".join(scores[1:]), f"{entry.seconds:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.quality", description=__doc__)
    parser.add_argument("file")
    parser.add_argument("models", nargs="+")
    parser.add_argument("--features", help="in place of each model's own")
    parser.add_argument("--encoder", help="add its embeddings to fusion")
    parser.add_argument("--labels", help="a file of labels")
    parser.add_argument("--task", default="axes")
    parser.add_argument("--mask", default="published")
    parser.add_argument("--protocol", default="kfold")
    parser.add_argument("--set-aside", action="store_true", help="train on four fifths, and score the other one")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], help="defaults were chosen on 100 and up")
    options = parser.parse_args()
    features = {"embeddings": True, "encoder": options.encoder} if options.encoder else options.features
    corpus = mbtibench.load(options.file, labels_path=options.labels)
    table.header(["model", "headline [95%]", "baseline", "other scores", "seconds a seed"])
    with tempfile.TemporaryDirectory() as folder:
        protocol, seeds = (
            (set_aside(corpus, Path(folder)), [0]) if options.set_aside else (options.protocol, options.seeds)
        )
        for model in options.models:
            show(
                corpus,
                seeds,
                model=model,
                features=features,
                text={"mask": options.mask},
                task=options.task,
                protocol=protocol,
            )


if __name__ == "__main__":
    main()
