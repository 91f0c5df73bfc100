"""Fusion's scores: its mean macro-F1 over five folds and three seeds."""

import argparse
import time
from typing import Any

import numpy as np

import mbtibench
from mbtibench.core.corpus import Corpus
from mbtibench.evaluation.splits import deal
from mbtibench.records.record import Record

SET_ASIDE_SEED = 2027  # of the fifth that played no part in choosing fusion's design


def fusion(
    corpus: Corpus, embeddings: bool = False, mask: str = "published", protocol: Any = "kfold", **settings: Any
) -> Record:
    features = {"embeddings": embeddings}
    return mbtibench.run(corpus, model="fusion", features=features, text={"mask": mask}, protocol=protocol, **settings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--embeddings", action="store_true")
    parser.add_argument("--mask", default="published")
    parser.add_argument("--set-aside", metavar="SPLIT.csv", help="score the set-aside fifth; writes this split file")
    options = parser.parse_args()
    corpus, runs, started = mbtibench.load(options.file), [], time.perf_counter()
    if options.set_aside:
        parts = np.array(["train", "test"])[deal(corpus.labels, None, [0.8, 0.2], SET_ASIDE_SEED)]
        np.savetxt(options.set_aside, list(enumerate(parts)), "%s", ",", header="id,fold", comments="")
        runs = [fusion(corpus, options.embeddings, options.mask, {"split_file": options.set_aside})]
    runs = runs or [fusion(corpus, options.embeddings, options.mask, seed=seed) for seed in range(3)]
    [entry] = mbtibench.rank(runs)[0].entries
    scores = [entry.headline, *entry.intervals["mean/macro_f1"], entry.score("baseline/mean/macro_f1")]
    text = "macro-F1 {:.1f} [{:.1f}, {:.1f}], majority {:.1f}".format(*(100 * score for score in scores))
    seconds = (time.perf_counter() - started) / len(runs)
    print(f"{corpus.name}, {entry.label}, {options.mask}: {text}; {seconds:.0f} s a seed")


if __name__ == "__main__":
    main()
