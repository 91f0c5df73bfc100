"""Kernel support vector machines. The kernel is ours, so one Gram matrix serves every target and a whole search."""

import importlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
from scipy import sparse

from mbtibench.backend.arrays import Array, array_module, dense, to_device, to_host
from mbtibench.backend.devices import Stage
from mbtibench.backend.meters import require_memory
from mbtibench.backend.products import gram
from mbtibench.backend.rapids import import_rapids
from mbtibench.core.parallel import in_threads, in_turn
from mbtibench.core.settings import Count, Positive
from mbtibench.evaluation.balance import Folds
from mbtibench.evaluation.thresholds import balanced_weights, softmax
from mbtibench.models.base import Context, Model

TUBE = 0.1  # in a regression, errors below so many standard deviations cost nothing
ROWS_AT_ONCE = 1_000
ROWS_FOR_THREADS = 500
CUML_MOST_ROWS = 46_340  # it indexes the rows by rows kernel with 32 bits
DIRECT_CALL_VERSIONS = ("1.7.", "1.8.", "1.9.")  # of scikit-learn, whose private solver takes these arguments


@dataclass
class SVM(Model):
    """With 16 classes, each is set against the rest. Its own probabilities are only the softmax of its margins."""

    kernel: Literal["linear", "rbf", "polynomial"]
    C: Positive
    gamma: Positive
    degree: Count
    balanced: bool

    stage: ClassVar[Stage] = Stage(
        cpu="sklearn", gpu="cuml", gpu_from_authors=8_000, check="svm", gpu_up_to_authors=CUML_MOST_ROWS
    )
    predicts_with: ClassVar[str | None] = "scipy"

    def fit(self, x: Array, y: np.ndarray, context: Context) -> None:
        kernel = self._training_kernel(_products(x, context))
        duals, self.bias_ = self._solve(kernel, y, context)
        if self.kernel == "linear":  # its support vectors, which are authors' own rows, add up to one weight per word
            self.weights_ = (to_host(x).T @ duals.reshape(len(y), -1)).reshape(-1, *self.bias_.shape)
            return
        support = duals.any(axis=(1, 2))
        self.duals_ = duals[support]
        vectors = to_host(x)[support]
        self.vector_values_, self.vector_columns_, self.vector_offsets_ = vectors.data, vectors.indices, vectors.indptr

    def predict_proba(self, x: Array) -> np.ndarray:
        return softmax(self._scores(to_host(x)))

    def predict_scores(self, x: Array) -> np.ndarray:
        return self._scores(to_host(x))[:, :, 0]

    def _scores(self, x: sparse.csr_matrix) -> np.ndarray:
        if (weights := self.word_weights()) is not None:
            scores = (x @ weights.reshape(len(weights), -1)).reshape(-1, *self.bias_.shape)
            return scores + self.bias_
        arrays = (self.vector_values_, self.vector_columns_, self.vector_offsets_)
        vectors = sparse.csr_matrix(arrays, shape=(len(self.duals_), x.shape[1]))
        lengths, transposed = _squared_lengths(vectors), vectors.T.tocsr()

        def margins(start: int) -> np.ndarray:
            rows = x[start : start + ROWS_AT_ONCE]
            kernel = self._kernel(dense(rows @ transposed).astype(np.float64), _squared_lengths(rows), lengths)
            return np.tensordot(kernel, self.duals_, 1) + self.bias_

        return np.concatenate(in_threads(margins, range(0, x.shape[0], ROWS_AT_ONCE)))

    def word_weights(self) -> np.ndarray | None:
        return getattr(self, "weights_", None)

    def keeps_rows(self) -> bool:
        return self.word_weights() is None

    def unused_settings(self) -> dict[str, str]:
        names = {"linear": ("gamma", "degree"), "rbf": ("degree",), "polynomial": ()}[self.kernel]
        return dict.fromkeys(names, f"with model.kernel={self.kernel}")

    def _kernel(self, products: Array, left_lengths: Array, right_lengths: Array) -> Array:
        if self.kernel == "rbf":
            return array_module(products).exp(-self.gamma * (left_lengths[:, None] + right_lengths - 2 * products))
        return products if self.kernel == "linear" else (self.gamma * products + 1) ** self.degree

    def _training_kernel(self, products: Array) -> Array:
        return self._kernel(products, products.diagonal(), products.diagonal())

    def _solve(self, kernel: Array, y: np.ndarray, context: Context) -> tuple[np.ndarray, np.ndarray]:
        """Dual coefficients (rows, targets, classes) and biases (targets, classes)."""
        problems = [(target, label) for target in range(y.shape[1]) for label in range(context.classes)]
        problems = problems[1::2] if context.classes == 2 else problems
        duals, bias = np.zeros((*y.shape, context.classes)), np.zeros((y.shape[1], context.classes))

        def solve(problem: tuple[int, int]) -> None:
            target, label = problem
            if context.is_regression:
                duals[:, target, label], bias[target, label] = self._regress(kernel, y[:, target], context)
            else:
                duals[:, target, label], bias[target, label] = self._separate(kernel, y[:, target] == label, context)

        # Threads pay only when libsvm, which releases the GIL, outlasts the Python around it.
        for_each = in_turn if context.placement.on_gpu or len(y) < ROWS_FOR_THREADS else in_threads
        for_each(solve, problems)
        return duals, bias

    def _separate(self, kernel: Array, positive: np.ndarray, context: Context) -> tuple[np.ndarray, float]:
        duals, share = np.zeros(len(positive)), positive.mean()
        if share in (0, 1):
            return duals, 10.0 if share else -10.0
        weights = balanced_weights(positive[:, None].astype(int), 2)[:, 0] if self.balanced else np.ones(len(positive))
        if context.placement.on_gpu:
            machine = self.cuml_machine().fit(kernel, positive.astype(np.float64), sample_weight=weights)
            support, coefficients, bias = machine.support_, machine.dual_coef_, machine.intercept_
        else:
            support, coefficients, bias = solve_on_cpu(kernel, positive, weights, self.C)
        duals[support] = np.ravel(coefficients)
        if (np.abs(duals) >= (1 - 1e-5) * self.C * weights).all():
            # With every row at its bound, a range of biases fits, and rounding would pick one of its ends.
            margins = to_host(kernel @ array_module(kernel).asarray(duals))
            return duals, -float(margins[positive].max() + margins[~positive].min()) / 2
        return duals, float(np.ravel(bias)[0])

    def _regress(self, kernel: Array, scores: np.ndarray, context: Context) -> tuple[np.ndarray, float]:
        """On standardised scores, so that C and the tube mean the same on any scale."""
        library = import_rapids("cuml.svm") if context.placement.on_gpu else importlib.import_module("sklearn.svm")
        duals, centre, spread = np.zeros(len(scores)), scores.mean(), scores.std()
        if not spread:
            return duals, centre
        machine = library.SVR(kernel="precomputed", C=self.C, epsilon=TUBE).fit(kernel, (scores - centre) / spread)
        duals[to_host(machine.support_)] = np.ravel(to_host(machine.dual_coef_))
        return spread * duals, centre + spread * float(np.ravel(to_host(machine.intercept_))[0])

    def cuml_machine(self) -> Any:
        return import_rapids("cuml.svm").SVC(kernel="precomputed", C=self.C, output_type="numpy")

    def _margins(self, kernel: Array, y: np.ndarray, folds: Folds, context: Context) -> np.ndarray:
        margins = np.zeros((*y.shape, context.classes))
        for fitting, held_out in folds:
            columns = kernel.take(array_module(kernel).asarray(fitting), axis=1)
            duals, bias = self._solve(columns[fitting], y[fitting], context)
            margins[held_out] = np.tensordot(to_host(columns[held_out]), duals, 1) + bias
        return margins

    @classmethod
    def search_shortcut(
        cls, candidates: Sequence[Self], x: Any, y: np.ndarray, folds: Folds, context: Context
    ) -> np.ndarray:
        products = _products(x, context)
        margins = np.array([c._margins(c._training_kernel(products), y, folds, context) for c in candidates])
        return margins if context.is_regression else softmax(margins)


def solve_on_cpu(
    kernel: np.ndarray, positive: np.ndarray, weights: np.ndarray, penalty: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The support rows, their dual coefficients and the bias, as scikit-learn's SVC finds them."""
    import sklearn
    from sklearn import svm

    if not sklearn.__version__.startswith(DIRECT_CALL_VERSIONS):
        machine = svm.SVC(kernel="precomputed", C=penalty).fit(kernel, positive, sample_weight=weights)
        return machine.support_, machine.dual_coef_, machine.intercept_
    # SVC's checks take several times as long as a small problem, and a nested search solves thousands.
    svm._libsvm.set_verbosity_wrap(0)
    labels = (~positive).astype(np.float64)
    support, _, _, coefficients, bias, *_ = svm._libsvm.fit(
        kernel, labels, kernel="precomputed", C=penalty, sample_weight=weights
    )
    return support, coefficients, bias


def _products(x: Array, context: Context) -> Array:
    work = f"an SVM on {x.shape[0]:,} authors"
    require_memory(40 * x.shape[0] ** 2, work, "use model=linear or model=fusion", context.placement.on_gpu)
    return gram(to_device(x, context.placement)).astype(np.float64)


def _squared_lengths(rows: sparse.csr_matrix) -> np.ndarray:
    return np.asarray(rows.multiply(rows).sum(axis=1), dtype=np.float64).ravel()
