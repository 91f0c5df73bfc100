"""Scores models on synthetic text with random labels. It sets the band of the null gate, tests/runner/test_null.py."""

import argparse
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np

import mbtibench
from mbtibench.core.corpus import Corpus
from mbtibench.core.traits import AXES, LOW_HIGH, Trait
from mbtibench.data.synthetic import made_up_words
from mbtibench.pipeline.candidates import candidates_of
from mbtibench.runner.plan import spec_of
from mbtibench.spec import compose
from mbtibench.spec.groups import local_models
from mbtibench.studies.base import is_network
from mbtibench.tasks import task_of

WORDS, TOPICS = 3_000, 6
# The share of each axis's second pole. Exact ties are where one missing author moves a model the most.
MIXES = {"balanced": (0.5, 0.5, 0.5, 0.5), "skewed": (0.25, 0.15, 0.55, 0.6)}
AUTHORS = {"holdout": 80, "train_val_test": 120, "kfold": 30, "loo": 20}
TASKS = ("axes", "types", "scores")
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


def with_scores(corpus: Corpus, seed: int, mix: str = "balanced") -> Corpus:
    """With four random scores in place of the types: normal ones, or skewed."""
    scores = np.random.default_rng([seed, 1]).normal(size=(len(corpus), len(AXES)))
    traits = tuple(Trait(f"trait_{number}", LOW_HIGH) for number in range(len(AXES)))
    no_labels = replace(corpus, traits=(), labels=corpus.labels[:, :0])
    return replace(no_labels, scores=scores if mix == "balanced" else np.exp(scores / 2), score_traits=traits)


def classical_models() -> list[str]:
    return [name for name in local_models() if not is_network(name)]


def tasks_of(model: str) -> list[str]:
    """Those that the model has a form for."""
    models = [candidate.new_model() for candidate in candidates_of(model=model)]
    return [
        task for task in TASKS if any(each.offers(task_of(spec_of(task=task).task).model_method) for each in models)
    ]


def score(model: str, protocol: str, task: str, mix: str, seed: int) -> float:
    """The mean over the traits, with the model's costly settings turned down. Chance is one half.

    It is the balanced accuracy, or for scores half of one plus the correlation, which has about the same spread.
    """
    config = compose.from_keywords(model=model)
    cheaper = {"name": model} | {name: value for name, value in CHEAPER.items() if name in config["model"]}
    splitting = {"name": protocol, "inner_folds": "auto" if model in CHEAP_SEARCHES else 2}
    corpus = noise(AUTHORS[protocol], mix, seed)
    if task == "scores":
        corpus = with_scores(corpus, seed, mix)
    metrics = mbtibench.run(corpus, model=cheaper, protocol=splitting, task=task, seed=seed, device="cpu").metrics
    return (1 + metrics["mean/pearson"]) / 2 if task == "scores" else metrics["mean/balanced_accuracy"]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.null", description=__doc__)
    parser.add_argument("models", nargs="*", default=classical_models())
    parser.add_argument("--protocols", nargs="+", default=list(AUTHORS))
    parser.add_argument("--tasks", nargs="+", default=list(TASKS))
    parser.add_argument("--seeds", type=int, default=20, help="counted from 100, apart from the gate's own")
    given = parser.parse_args()
    seeds = range(100, 100 + given.seeds)
    print("Percent on synthetic noise, where chance is 50: the mean ± the standard deviation of one seed.\n")
    cell_spreads, model_spreads = [], []
    for model in given.models:
        cells = list(product([task for task in tasks_of(model) if task in given.tasks], MIXES))
        scores = []  # (protocols, cells, seeds)
        for protocol in given.protocols if cells else ():
            scores.append([[100 * score(model, protocol, *cell, seed) for seed in seeds] for cell in cells])
            summaries = [
                f"{' '.join(cell)} {np.mean(values):.1f} ± {np.std(values, ddof=1):.1f}"
                for cell, values in zip(cells, scores[-1], strict=True)
            ]
            print(f"{model}, {protocol}: {'; '.join(summaries)}", flush=True)
        if scores:
            cell_spreads.append(np.std(scores, axis=2, ddof=1).max())
            model_spreads.append(np.std(np.mean(scores, axis=(0, 1)), ddof=1))
    print(f"\nWidest deviation: {max(cell_spreads):.1f} in one cell, {max(model_spreads):.1f} over a model's cells.")


if __name__ == "__main__":
    main()
