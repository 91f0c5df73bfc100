"""Ridge regression with a free intercept, on NumPy or CuPy: exact for thousands of rows, iterative beyond."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mbtibench.backend.arrays import Array, array_module, dense, is_on_gpu, is_sparse, to_host
from mbtibench.backend.meters import require_memory
from mbtibench.backend.products import Multiplier, gram
from mbtibench.core.cache import Cache
from mbtibench.core.files import digest
from mbtibench.evaluation.splits import Fold, cross_validation

EXACT_ROWS = {False: 4_500, True: 20_000}  # on a CPU and on a GPU; the exact solver is cubic
TOLERANCE = 2e-3
MAX_ITERATIONS = 2_000
SELECTION_FOLDS = 5


@dataclass(frozen=True)
class Solution:
    weights: np.ndarray  # (features, indicators)
    intercept: np.ndarray  # (indicators,)
    held_out: np.ndarray  # (rows, indicators): predictions for `rows`, each made without that row
    rows: np.ndarray
    converged: bool = True


def solve(
    x: Array,
    indicators: np.ndarray,
    penalties: Sequence[float],
    groups: np.ndarray | None = None,
    seed: int = 0,
    cache: Cache | None = None,
) -> Solution:
    """Each (rows, targets, classes) target gets the penalty with the least held-out squared error."""
    if min(x.shape) <= EXACT_ROWS[is_on_gpu(x)]:
        return _exact(x, indicators, np.array(penalties, np.float32), groups, cache or Cache())
    folds = cross_validation(indicators.argmax(axis=2), groups, SELECTION_FOLDS, seed)
    if indicators.shape[2] != 2:
        return _iterative(x, indicators, np.array(penalties, np.float32), folds[0])
    return _with_complements(_iterative(x, indicators[:, :, 1:], np.array(penalties, np.float32), folds[0]))


def _with_complements(second_class: Solution) -> Solution:
    """Two classes' indicators add up to one, and so do their fits. Solving for one halves the products."""

    def both(values: np.ndarray, total: int) -> np.ndarray:
        return np.stack([total - values, values], axis=-1).reshape(*values.shape[:-1], -1)

    weights, intercept = both(second_class.weights, 0), both(second_class.intercept, 1)
    return replace(second_class, weights=weights, intercept=intercept, held_out=both(second_class.held_out, 1))


def _best_penalty(errors: np.ndarray, targets: int) -> np.ndarray:
    """(penalties, rows, indicators) to the index of each indicator's penalty, which a target's classes share."""
    losses = (errors**2).sum(axis=1).reshape(len(errors), targets, -1)
    return np.repeat(losses.sum(axis=2).argmin(axis=0), losses.shape[2])


def _exact(
    x: Array, indicators: np.ndarray, penalties: np.ndarray, groups: np.ndarray | None, cache: Cache
) -> Solution:
    """One eigendecomposition gives every penalty's fit, and its leave-one-out errors in closed form."""
    xp, rows = array_module(x), x.shape[0]
    require_memory(24 * rows * min(x.shape), "the ridge solver", "lower features.max_features", is_on_gpu(x))
    # Single precision is twice as fast, and enough for rows of about unit length under a real penalty.
    if penalties.min() < 0.01 or ((x.data if is_sparse(x) else x) ** 2).sum() > 10 * rows:
        x = x.astype(np.float64)
    flat = indicators.reshape(rows, -1)
    centred = xp.asarray(flat - flat.mean(axis=0), dtype=x.dtype)
    means = xp.asarray(x.sum(axis=0)).ravel() / rows
    values, basis = _decompose(x, means) if is_on_gpu(x) else _shared_decomposition(x, means, cache)
    projected, squares = basis.T @ centred, basis**2

    errors = []
    for penalty in penalties.tolist():
        kept = values / (values + penalty)
        residuals = centred - basis @ (kept[:, None] * projected)
        left_out = residuals / xp.maximum(1 - 1 / rows - squares @ kept, 1e-6)[:, None]
        for members in _shared_groups(groups):  # duplicates leave together, or each would predict the other
            hat = (basis[members] * kept) @ basis[members].T + 1 / rows
            left_out[members] = xp.linalg.solve((1 + 1e-6) * xp.eye(len(members)) - hat, residuals[members])
        errors.append(to_host(left_out))
    chosen = _best_penalty(np.array(errors), indicators.shape[1])
    dual = basis @ (projected / (values[:, None] + xp.asarray(penalties[chosen])))
    weights = x.T @ dual - means[:, None] * dual.sum(axis=0)
    held_out = flat - np.array(errors)[chosen, :, np.arange(len(chosen))].T
    # Without its own row, a class's share is lower. Left in, that would count against the model in a small sample.
    held_out += flat.mean(axis=0) - _means_of_others(flat, groups)
    intercept = flat.mean(axis=0) - to_host(means @ weights)
    return Solution(to_host(weights), intercept, held_out, np.arange(rows))


def _decompose(x: Array, means: Array) -> tuple[Array, Array]:
    """The eigenvalues and eigenvectors of the centred kernel."""
    if x.shape[0] <= x.shape[1]:
        kernel = gram(x)
        row_means = kernel.mean(axis=0)
        return _eigen(kernel - row_means - row_means[:, None] + row_means.mean())
    matrix = dense(x) - means
    values, directions = _eigen(matrix.T @ matrix)
    return values, matrix @ directions / array_module(x).sqrt(values)


def _shared_decomposition(x: Array, means: Array, cache: Cache) -> tuple[Array, Array]:
    """It involves no labels, so the second task of a sweep can use the first one's."""
    parts = (x.data, x.indices, x.indptr) if is_sparse(x) else (x,)
    key = digest(x.shape, [hashlib.sha256(np.ascontiguousarray(part).data).hexdigest() for part in parts])
    return cache.in_memory("ridge", key, lambda: _decompose(x, means), keep=1)


def _means_of_others(indicators: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    own, sizes = indicators.copy(), np.ones((len(indicators), 1))
    for members in _shared_groups(groups):
        own[members], sizes[members] = indicators[members].sum(axis=0), len(members)
    return (indicators.sum(axis=0) - own) / np.maximum(len(indicators) - sizes, 1)


def _shared_groups(groups: np.ndarray | None) -> list[np.ndarray]:
    if groups is None:
        return []
    names, sizes = np.unique(groups, return_counts=True)
    return [np.flatnonzero(groups == name) for name in names[sizes > 1]]


def _eigen(matrix: Array) -> tuple[Array, Array]:
    """Without the null space, so that a penalty of zero gives the minimum-norm least squares."""
    if is_on_gpu(matrix):
        values, vectors = array_module(matrix).linalg.eigh(matrix)
    else:
        from scipy.linalg import eigh  # NumPy's computes in double precision whatever it is given

        values, vectors = eigh(matrix, driver="evd", overwrite_a=True, check_finite=False)
    kept = values > max(float(values[-1]), 1e-12) * (1e-6 if matrix.dtype == np.float32 else 1e-11)
    return values[kept], vectors[:, kept]


def _iterative(x: Array, indicators: np.ndarray, penalties: np.ndarray, fold: Fold) -> Solution:
    """Choose penalties on a held-out fifth, then solve on all rows. Time and memory are linear in the entries of x."""
    flat = indicators.reshape(len(indicators), -1)
    multiplier = Multiplier(x)
    every_penalty = np.repeat(penalties[:, None], flat.shape[1], axis=1)
    trials = _conjugate_gradients(multiplier, flat, fold.train, every_penalty)
    predictions = trials.predictions[:, fold.test]
    chosen = _best_penalty(predictions - flat[fold.test], indicators.shape[1])
    final = _conjugate_gradients(multiplier, flat, np.arange(len(flat)), penalties[None, chosen])
    weights = multiplier.transposed_times(final.duals[0])
    intercept = flat.mean(axis=0) - to_host(multiplier.times(weights)).mean(axis=0, dtype=np.float64)
    held_out = predictions[chosen, :, np.arange(len(chosen))].T
    return Solution(to_host(weights), intercept, held_out, fold.test, final.converged)


class _Trials(NamedTuple):
    duals: Array  # (trials, rows, indicators); x.T times them gives the weights
    predictions: np.ndarray  # the same shape, for the rows that were left out too
    converged: bool


def _conjugate_gradients(x: Multiplier, indicators: np.ndarray, rows: np.ndarray, penalties: np.ndarray) -> _Trials:
    """A fit to some rows for each row of (trials, indicators) penalties.

    Systems that differ by a penalty share their Krylov space, so one pass over x per step serves them all: the
    smallest penalty is iterated, and the others follow by the shifted recurrence. That recurrence is linear, so the
    products with the kernel follow it too, and give the predictions.
    """
    xp = x.module
    used = xp.zeros((len(indicators), 1), np.float32)
    used[xp.asarray(rows)] = 1

    def centre(values: Array) -> Array:
        return values - (values * used).sum(axis=-2, keepdims=True) / len(rows)

    base = xp.asarray(penalties.min(axis=0))
    shifts = xp.asarray(penalties)[:, None, :] - base  # (trials, 1, indicators)
    residual = centre(xp.asarray(indicators)) * used
    direction, norms = residual.copy(), (residual**2).sum(axis=0)
    goal = TOLERANCE**2 * norms
    # On the first axis: the vectors themselves, and their products with the kernel.
    directions = xp.zeros((2, len(penalties), *residual.shape), np.float32)
    solutions, kernel_product = xp.zeros_like(directions), xp.zeros_like(residual)
    scale = previous_scale = change = xp.ones_like(shifts, dtype=np.float64)
    previous_step, momentum = xp.ones_like(norms), xp.zeros_like(norms)
    for _ in range(MAX_ITERATIONS):
        if bool((norms <= goal).all()):
            break
        previous_product, kernel_product = kernel_product, centre(x.times(x.transposed_times(direction)))
        residuals = xp.stack([residual, kernel_product - momentum * previous_product])[:, None]
        directions = scale.astype(np.float32) * residuals + (momentum * change**2).astype(np.float32) * directions
        product = kernel_product * used + base * direction
        step = xp.maximum(norms, 1e-30) / xp.maximum((direction * product).sum(axis=0), 1e-30)
        change = (
            previous_scale
            * previous_step
            / (step * momentum * (previous_scale - scale) + previous_scale * previous_step * (1 + step * shifts))
        )
        previous_scale, scale = scale, xp.maximum(scale * change, 1e-200)
        solutions += (step * change).astype(np.float32) * directions
        residual = residual - step * product
        norms, previous_norms = (residual**2).sum(axis=0), norms
        previous_step, momentum = step, norms / xp.maximum(previous_norms, 1e-30)
        direction = residual + momentum * direction
    predictions = to_host(solutions[1]) + indicators[rows].mean(axis=0)
    return _Trials(centre(solutions[0]) * used, predictions, bool((norms <= goal).all()))
