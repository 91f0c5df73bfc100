"""Bootstrap intervals over people, and paired tests. Both are conditional on the fitted models."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from scipy import sparse

from mbtibench.evaluation.metrics import Outcome, summarise

RESAMPLES = 1000
LEVEL = 0.05
Repeats = Sequence[dict[str, Outcome]]  # one model's outcomes under each seed


def bootstrap(
    models: Sequence[Repeats], seed: int = 0, resamples: int = RESAMPLES, people: np.ndarray | None = None
) -> list[dict[str, np.ndarray]]:
    """Each model's scores on each resample of the people, averaged over its seeds.

    `people` numbers each author's group of duplicates, which is drawn whole. All models and seeds share the resamples.
    So differences are paired, and a person who was tested under several seeds is still drawn as one.
    """
    flat = [outcome for repeats in models for found in repeats for outcome in found.values()]
    tested = [outcome.authors if people is None else people[outcome.authors] for outcome in flat]
    distinct = np.unique(np.concatenate(tested))
    starts = np.cumsum([0] + [outcome.classes**2 for outcome in flat])
    cells = [start + o.truth.astype(np.int64) * o.classes + o.predicted for start, o in zip(starts, flat, strict=False)]
    members = np.concatenate([np.searchsorted(distinct, persons) for persons in tested])
    membership = sparse.csc_matrix(  # by person, so that the product reads the weights in order
        (np.ones(len(members), np.float32), (np.concatenate(cells), members)), shape=(starts[-1], len(distinct))
    )
    blocks = resampling_weights(len(distinct), seed, resamples)
    counts = np.concatenate([(membership @ weights.T).T for weights in blocks])
    matrices = iter(np.split(counts, starts[1:-1], axis=1))
    samples = []
    for repeats in models:
        by_seed = [
            summarise({name: _with_every_class(next(matrices), outcome) for name, outcome in found.items()})
            for found in repeats
        ]
        samples.append(over_seeds(by_seed))
    return samples


def resampling_weights(people: int, seed: int = 0, resamples: int = RESAMPLES) -> Iterator[np.ndarray]:
    """(resamples, people): how often each is drawn. It comes in blocks, to bound the memory."""
    random = np.random.default_rng(seed)
    for first in range(0, resamples, 100):
        draws = random.integers(people, size=(min(100, resamples - first), people))
        yield np.array([np.bincount(draw, minlength=people) for draw in draws], dtype=np.float32)


def over_seeds(by_seed: Sequence[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """The mean of each score that every seed has."""
    shared = [name for name in by_seed[0] if all(name in scores for scores in by_seed)]
    return {name: np.mean([scores[name] for scores in by_seed], axis=0) for name in shared}


def _with_every_class(cells: np.ndarray, outcome: Outcome) -> np.ndarray:
    """A trace of the whole sample keeps a rare class in the averages when a resample draws none of it."""
    return cells.reshape(-1, outcome.classes, outcome.classes) + 1e-9 * outcome.confusion


def interval(samples: np.ndarray) -> tuple[float, float]:
    """The 95 % interval of a score's resamples."""
    low, high = np.quantile(samples, [LEVEL / 2, 1 - LEVEL / 2])
    return float(low), float(high)


def paired_p_values(scores: Sequence[float], samples: Sequence[np.ndarray]) -> np.ndarray:
    """(models, models) two-sided p-values, with Holm's correction for the number of pairs.

    Each difference is set against its bootstrap standard error. Counting resamples could not give p-values small
    enough to survive the correction.
    """
    raw = {}
    for a, b in combinations(range(len(scores)), 2):
        spread = max(float(np.std(samples[a] - samples[b])), 1e-9)
        raw[a, b] = math.erfc(abs(scores[a] - scores[b]) / spread / math.sqrt(2))
    corrected, floor = np.ones((len(scores), len(scores))), 0.0
    for position, (a, b) in enumerate(sorted(raw, key=raw.__getitem__)):
        floor = corrected[a, b] = corrected[b, a] = min(1.0, max(floor, raw[a, b] * (len(raw) - position)))
    return corrected


def ranks(scores: Sequence[float], p_values: np.ndarray) -> list[int]:
    """Going down the scores, a model shares the current rank until one is significantly worse than its leader."""
    order = sorted(range(len(scores)), key=lambda model: -scores[model])
    places, leader = [1] * len(scores), order[0]
    for position, model in enumerate(order, 1):
        if p_values[leader, model] < LEVEL:
            leader, places[model] = model, position
        places[model] = places[leader]
    return places
