"""Scores models on synthetic text with random labels. It sets the band of the null gate, tests/runner/test_null.py."""

import argparse
from functools import cache
from itertools import product

import numpy as np

import mbtibench
from mbtibench.core.corpus import Corpus
from mbtibench.core.traits import AXES
from mbtibench.data.synthetic import made_up_words
from mbtibench.spec import compose
from mbtibench.spec.groups import options
from mbtibench.studies.base import is_network

WORDS, TOPICS = 3_000, 6
# The share of each axis's second pole. Exact ties are where one missing author moves a model the most.
MIXES = {"balanced": (0.5, 0.5, 0.5, 0.5), "skewed": (0.25, 0.15, 0.55, 0.6)}
AUTHORS = {"holdout": 80, "train_val_test": 120, "kfold": 30, "loo": 20}
TASKS = ("axes", "types")
CHEAPER = {"trees": 10, "rounds": 5, "candidates": ["majority", "naive_bayes"]}
CHEAP_SEARCHES = ("naive_bayes", "svm")  # the other models get two inner folds


@cache
def noise(authors: int, mix: str, seed: int) -> Corpus:
    """Authors differ in length, topic and pet words, as real ones do. Their labels are drawn apart from all that."""
    random, words = np.random.default_rng([seed, authors]), np.array(made_up_words(WORDS))
    zipf = 1 / (np.arange(WORDS) + 2.7)
    topics = zipf * random.lognormal(0, 1, (TOPICS, WORDS))
    texts = []
    for _ in range(authors):
        weights = random.dirichlet(np.full(TOPICS, 0.3)) @ topics
        weights[random.integers(WORDS, size=8)] += weights.sum() / 100
        length = 20 + int(random.lognormal(5, 0.6))
        text = random.choice(words, length, p=weights / weights.sum())
        texts.append([" ".join(post) for post in np.array_split(text, length // 20)])
    poles = [random.permutation(authors) < round(share * authors) for share in MIXES[mix]]
    letters = [np.array(axis.poles)[is_second.astype(int)] for axis, is_second in zip(AXES, poles, strict=True)]
    return mbtibench.from_texts(texts, ["".join(code) for code in zip(*letters, strict=True)])


def classical_models() -> list[str]:
    return [name for name in options("model") if not is_network(name)]


def balanced_accuracy(model: str, protocol: str, task: str, mix: str, seed: int) -> float:
    """The mean over the axes, with the model's costly settings turned down."""
    config = compose.from_keywords(model=model)
    cheaper = {name: value for name, value in CHEAPER.items() if name in config["model"]}
    splitting = {"name": protocol, "inner_folds": "auto" if model in CHEAP_SEARCHES else 2}
    corpus = noise(AUTHORS[protocol], mix, seed)
    run = mbtibench.run(
        corpus, model={"name": model, **cheaper}, protocol=splitting, task=task, seed=seed, device="cpu"
    )
    return run.metrics["mean/balanced_accuracy"]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.null", description=__doc__)
    parser.add_argument("models", nargs="*", default=classical_models())
    parser.add_argument("--protocols", nargs="+", default=list(AUTHORS))
    parser.add_argument("--seeds", type=int, default=20, help="counted from 100, apart from the gate's own")
    given = parser.parse_args()
    cells, seeds = list(product(TASKS, MIXES)), range(100, 100 + given.seeds)
    print("Balanced accuracy in percent on synthetic noise: the mean ± the standard deviation of one seed.\n")
    print("| model | protocol | " + " | ".join(map(", ".join, cells)) + " |\n" + "|---" * (2 + len(cells)) + "|")
    cell_spreads, model_spreads = [], []
    for model in given.models:
        scores = []  # (protocols, cells, seeds)
        for protocol in given.protocols:
            scores.append([[100 * balanced_accuracy(model, protocol, *cell, seed) for seed in seeds] for cell in cells])
            summaries = [f"{np.mean(values):.1f} ± {np.std(values, ddof=1):.1f}" for values in scores[-1]]
            print(f"| {model} | {protocol} | {' | '.join(summaries)} |", flush=True)
        cell_spreads.append(np.std(scores, axis=2, ddof=1).max())
        model_spreads.append(np.std(np.mean(scores, axis=(0, 1)), ddof=1))
    print(f"\nWidest deviation: {max(cell_spreads):.1f} in one cell, {max(model_spreads):.1f} over a model's cells.")


if __name__ == "__main__":
    main()
