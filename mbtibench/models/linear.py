"""Linear regression on indicator targets, and logistic regression."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from threadpoolctl import threadpool_limits

from mbtibench.backend.arrays import Array, array_module, to_device, to_host
from mbtibench.backend.devices import Stage
from mbtibench.backend.products import Multiplier, column_moments, times
from mbtibench.core.settings import NonNegative, Positive, Several
from mbtibench.evaluation.calibration import HeldOut
from mbtibench.evaluation.thresholds import balanced_weights, one_hot, softmax
from mbtibench.models import ridge_solver
from mbtibench.models.base import Context, Model

ABSENT = -1e4  # the bias of a class that no training row has
MAX_STEPS = 5_000


@dataclass
class LinearModel(Model):
    """Probabilities are softmax(x @ weights + bias), with weights shaped (features, targets, classes)."""

    stage: ClassVar[Stage] = Stage(cpu="scipy", gpu="cupy", gpu_from_authors=50_000, check="linear")
    predicts_with: ClassVar[str | None] = "scipy"

    def keep(self, weights: np.ndarray, bias: np.ndarray, y: np.ndarray) -> None:
        self.weights_: np.ndarray = weights.astype(np.float32)
        self.bias_ = np.where(one_hot(y, bias.shape[1]).any(axis=0), bias, ABSENT)

    def predict_proba(self, x: Array) -> np.ndarray:
        return softmax(self.linear_scores(x))

    def linear_scores(self, x: Array) -> np.ndarray:
        """(authors, targets, classes)"""
        scores = times(to_host(x), self.weights_.reshape(len(self.weights_), -1))
        return scores.reshape(-1, *self.bias_.shape) + self.bias_

    def word_weights(self) -> np.ndarray:
        return self.weights_


@dataclass
class Ridge(LinearModel):
    """Regression on scores or on each class's indicator, with the penalty that does best on held-out rows."""

    penalties: Several[NonNegative]

    def fit(self, x: Array, y: np.ndarray, context: Context) -> None:
        centre = y.mean(axis=0)[:, None] if context.is_regression else 0  # the solver works in single precision
        wanted = (y[:, :, None] - centre).astype(np.float32) if context.is_regression else one_hot(y, context.classes)
        x, shape = to_device(x, context.placement), wanted.shape[1:]
        solution = ridge_solver.solve(x, wanted, self.penalties, context.groups, context.seed, context.cache)
        if not solution.converged:
            context.unconverged()
        weights, bias = solution.weights.reshape(-1, *shape), solution.intercept.reshape(shape)
        held_out = solution.held_out.reshape(-1, *shape)
        if context.is_regression:
            self.weights_, self.bias_, output = weights.astype(np.float32), bias + centre, held_out + centre
        else:  # the largest prediction is the likeliest class; doubling them keeps their slope at one half
            self.keep(2 * weights, 2 * bias, y)
            output = softmax(np.where(wanted.any(axis=0), 2 * held_out, ABSENT))
        self._held_out = HeldOut(output, y[solution.rows])

    def predict_scores(self, x: Array) -> np.ndarray:
        return self.linear_scores(x)[:, :, 0]

    def held_out(self, x: Array, y: np.ndarray, context: Context) -> HeldOut:
        return self._held_out


@dataclass
class Logistic(LinearModel):
    """scikit-learn's objective, minimised for all targets at once, with the products on either device."""

    C: Positive
    balanced: bool

    def fit(self, x: Array, y: np.ndarray, context: Context) -> None:
        from scipy.optimize import minimize

        x = to_device(x, context.placement)
        multiplier, xp, targets = Multiplier(x), array_module(x), y.shape[1]
        free = 1 if context.classes == 2 else context.classes  # two classes need one score
        # Classes come first, (classes, rows, targets): NumPy is slow to reduce a short last axis.
        indicators = xp.asarray(np.moveaxis(one_hot(y, context.classes), 2, 0).copy())
        importance = xp.asarray(balanced_weights(y, context.classes) if self.balanced else np.ones(y.shape))
        floor = xp.where(indicators.any(axis=1, keepdims=True), 0, ABSENT)
        # The optimiser sees centred features, each scaled by its curvature: the same minimum in far fewer steps.
        means, variances = column_moments(x)
        curvature = len(y) * (context.classes - 1) / context.classes**2
        scales = xp.append(curvature * variances + 1 / self.C, curvature)[:, None] ** -0.5

        def unpack(flat: np.ndarray) -> tuple[Array, Array]:
            parameters = xp.asarray(flat).reshape(-1, targets * free) * scales
            return parameters[:-1], parameters[-1] - means @ parameters[:-1]

        def widen(scores: Array) -> Array:
            """(classes, rows, targets), from the free scores."""
            wide = xp.zeros((context.classes, scores.size // (targets * free), targets))
            wide[-free:] = xp.moveaxis(scores.reshape(-1, targets, free), 2, 0)
            return wide

        def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
            weights, bias = unpack(flat)
            scores = widen(multiplier.times(weights.astype(np.float32)) + bias) + floor
            scores -= scores.max(axis=0)
            odds = xp.exp(scores)
            total_odds = odds.sum(axis=0)
            surprise = xp.log(total_odds) - (indicators * scores).sum(axis=0)
            loss = (weights**2).sum() / (2 * self.C) + (importance * surprise).sum()
            errors = importance * (odds[-free:] / total_odds - indicators[-free:])
            errors = xp.moveaxis(errors, 0, 2).reshape(len(y), -1)
            totals = errors.sum(axis=0)
            slope = multiplier.transposed_times(errors.astype(np.float32)) - means[:, None] * totals + weights / self.C
            return float(loss), to_host(xp.vstack([slope, totals]) * scales).ravel()

        start = np.zeros((x.shape[1] + 1) * targets * free)
        options = {"maxiter": MAX_STEPS, "gtol": 1e-3, "ftol": 1e-9}
        # The optimiser's small BLAS calls would leave threads spinning on the cores that the products need.
        with threadpool_limits(1, "blas"):
            solution = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options)
        if solution.status == 1:  # at the limit; 2 is a line search that has reached the precision of the products
            context.unconverged()
        weights, bias = (np.moveaxis(to_host(widen(part)), 0, 2) for part in unpack(solution.x))
        self.keep(np.ascontiguousarray(weights), bias[0], y)
