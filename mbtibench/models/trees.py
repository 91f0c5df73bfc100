"""CART and random forests. scikit-learn or cuML grows them; they are kept as arrays, and predict on any machine."""

import copy
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np

from mbtibench.backend.arrays import Array, dense, to_device, to_host
from mbtibench.backend.devices import Placement, Request, Stage
from mbtibench.backend.meters import require_memory
from mbtibench.backend.rapids import import_rapids
from mbtibench.core.parallel import in_threads, in_turn, threads
from mbtibench.core.settings import Count
from mbtibench.evaluation.balance import Folds
from mbtibench.evaluation.calibration import HeldOut
from mbtibench.models import presorted_cart
from mbtibench.models.base import Context, Model
from mbtibench.models.cuml_bins import bin_settings

ROWS_AT_ONCE = 2_000
SMALL_MATRIX = 2**25  # cells


@dataclass
class TreeEnsemble(Model):
    """The nodes of all trees, end to end. A leaf has -1 for its children; `x <= threshold` goes left."""

    max_depth: Count | None
    min_samples_leaf: Count

    stage: ClassVar[Stage] = Stage(cpu="sklearn", gpu="cuml", gpu_from_authors=8_000, check="trees")
    predicts_with: ClassVar[str | None] = "numpy"

    def grow(self, x: Array, y: np.ndarray, context: Context) -> list[list[Any]]:
        """Trees with the arrays of scikit-learn's, for each target."""
        raise NotImplementedError

    def forest_settings(self) -> dict[str, Any]:
        raise NotImplementedError

    def fit(self, x: Array, y: np.ndarray, context: Context) -> None:
        require_memory(8 * x.shape[0] * x.shape[1], "the trees' dense matrix", "lower features.max_features")
        if context.is_regression:
            present, wanted = [np.zeros(1, int)] * y.shape[1], y
        else:
            present = [np.unique(column) for column in y.T]
            wanted = np.stack([np.searchsorted(*pair) for pair in zip(present, y.T, strict=True)], axis=1)
        if context.placement.on_gpu:
            bins = bin_settings(x, self.min_samples_leaf)
            matrix, kind = dense(to_device(x, context.placement)), np.float32 if context.is_regression else np.int32
            forests = [self.cuml_forest(context, **bins).fit(matrix, column.astype(kind)) for column in wanted.T]
            by_target = [_trees_of(forest.as_sklearn()) for forest in forests]
        else:
            # With 16 types and few authors, each tree would suspect a regression. A `with` block is not thread-safe.
            warnings.filterwarnings("ignore", "The number of unique classes is greater than 50%", module="sklearn")
            by_target = self.grow(to_host(x), wanted, context)
        self._keep(by_target, present, context.classes)
        if not context.is_regression:
            self.shares_ /= self.shares_.sum(axis=1, keepdims=True).clip(1e-12)

    def cuml_forest(self, context: Context, **bins: int) -> Any:
        ensemble = import_rapids("cuml.ensemble")
        kind = ensemble.RandomForestRegressor if context.is_regression else ensemble.RandomForestClassifier
        return kind(
            split_criterion="mse" if context.is_regression else "gini",
            max_depth=self.max_depth,
            min_samples_leaf=self.min_samples_leaf,
            random_state=context.seed,
            **bins,
            **self.forest_settings(),
        )

    def sklearn_settings(self, context: Context) -> dict[str, Any]:
        criterion = "squared_error" if context.is_regression else "gini"
        sizes = {"max_depth": self.max_depth, "min_samples_leaf": self.min_samples_leaf}
        return {"criterion": criterion, "random_state": context.seed, **sizes}

    def _keep(self, by_target: list[list[Any]], present: list[np.ndarray], classes: int) -> None:
        trees = [tree for own in by_target for tree in own]
        starts = np.cumsum([0] + [tree.node_count for tree in trees])
        self.roots_ = starts[:-1].reshape(len(by_target), -1)
        children = np.concatenate([np.stack([tree.children_left, tree.children_right], axis=1) for tree in trees])
        shift = np.repeat(starts[:-1], np.diff(starts))[:, None]
        self.children_ = np.where(children < 0, -1, children + shift).astype(np.int32)
        self.feature_ = np.concatenate([tree.feature for tree in trees]).astype(np.int32)
        self.threshold_ = np.concatenate([tree.threshold for tree in trees])
        self.samples_ = np.concatenate([tree.n_node_samples for tree in trees]).astype(np.int32)
        self.shares_ = np.zeros((starts[-1], classes), np.float32)  # in a regression, each node's mean score
        for own, roots, columns in zip(by_target, self.roots_, present, strict=True):
            values = np.concatenate([tree.value[:, 0, : len(columns)] for tree in own])
            self.shares_[roots[0] : roots[0] + len(values), columns] = values

    def predict_proba(self, x: Array) -> np.ndarray:
        return self.predict_at_depths(x, [None])[0]

    def predict_scores(self, x: Array) -> np.ndarray:
        return self.predict_at_depths(x, [None])[0, :, :, 0]

    def predict_at_depths(self, x: Array, depths: Sequence[int | None], voters: np.ndarray | None = None) -> np.ndarray:
        """(depths, authors, targets, classes), as if the trees had been cut at each depth.

        `voters` is (targets, trees, authors): which trees count for whom. By default all do.
        """
        x = to_host(x)
        step = max(1, min(ROWS_AT_ONCE, 2**25 // x.shape[1], -(-x.shape[0] // threads())))

        def walk(start: int) -> np.ndarray:
            rows = slice(start, start + step)
            return self._walk(dense(x[rows]), depths, True if voters is None else voters[:, :, rows, None])

        return np.concatenate(in_threads(walk, range(0, x.shape[0], step)), axis=1)

    def _walk(self, x: np.ndarray, depths: Sequence[int | None], voters: np.ndarray | bool) -> np.ndarray:
        nodes = np.repeat(self.roots_.ravel(), len(x))  # tree by tree, which keeps one tree's nodes in cache
        row_starts = np.tile(np.arange(len(x)) * x.shape[1], self.roots_.size)
        values, children = x.ravel(), self.children_.ravel()
        moving = np.arange(len(nodes)) if voters is True else np.flatnonzero(voters)
        reached, found = 0, {}
        for depth in sorted(set(depths), key=lambda depth: depth or np.inf):
            while len(moving) and reached < (depth or len(self.feature_)):
                moving = moving[children.take(2 * nodes.take(moving)) >= 0]
                at = nodes.take(moving)
                right = values.take(row_starts.take(moving) + self.feature_.take(at)) > self.threshold_.take(at)
                nodes[moving] = children.take(2 * at + right)
                reached += 1
            votes = self.shares_.take(nodes, axis=0).reshape(*self.roots_.shape, len(x), -1)
            found[depth] = votes.mean(axis=1, dtype=np.float64, where=voters).transpose(1, 0, 2)
        return np.stack([found[depth] for depth in depths])


@dataclass
class Tree(TreeEnsemble):
    """One CART tree for each target."""

    exact: bool

    fits_side_by_side: ClassVar[bool] = True
    _is_presorted = False

    def place(self, request: Request, authors: int) -> Placement:
        return Placement("cpu", self.stage.cpu, "model.exact=true") if self.exact else super().place(request, authors)

    def grow(self, x: Array, y: np.ndarray, context: Context) -> list[list[Any]]:
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        self._is_presorted = not self.exact and presorted_cart.suits(x, context)
        if self._is_presorted:
            return [[tree] for tree in presorted_cart.grow(x, y, self.max_depth, self.min_samples_leaf, context)]
        kind, columns = DecisionTreeRegressor if context.is_regression else DecisionTreeClassifier, _by_column(x)
        return in_threads(lambda wanted: [kind(**self.sklearn_settings(context)).fit(columns, wanted).tree_], y.T)

    def ran_on(self, planned: Placement) -> Placement:
        return replace(planned, library="xgboost") if self._is_presorted else planned

    def cpu_libraries(self) -> set[str]:
        return {"sklearn"} if self.exact else {"sklearn", "xgboost"}

    def forest_settings(self) -> dict[str, Any]:
        return {"n_estimators": 1, "bootstrap": False, "max_features": 1.0}  # cuML has no single tree

    @classmethod
    def search_shortcut(
        cls, candidates: Sequence[Self], x: Any, y: np.ndarray, folds: Folds, context: Context
    ) -> np.ndarray | None:
        """Grow the deepest tree once per fold, and cut it."""
        depths = [candidate.max_depth for candidate in candidates]
        deepest = max(candidates, key=lambda candidate: candidate.max_depth or np.inf)
        if context.placement.on_gpu or any(replace(c, max_depth=deepest.max_depth) != deepest for c in candidates):
            return None  # cuML's inner nodes carry no class shares to cut at
        x, outputs = to_host(x), np.zeros((len(candidates), *y.shape, context.classes), np.float32)

        def hold_out(fold: tuple[np.ndarray, np.ndarray]) -> None:
            (fitting, held_out), tree = fold, replace(deepest)
            tree.fit(x[fitting], y[fitting], context)
            outputs[:, held_out] = tree.predict_at_depths(x[held_out], depths)

        # Each fold in progress holds a dense matrix, so only small ones run side by side.
        for_each = in_threads if x.shape[0] * x.shape[1] < SMALL_MATRIX else in_turn
        for_each(hold_out, folds)
        return outputs


@dataclass
class Forest(TreeEnsemble):
    trees: Count
    features_per_split: Literal["sqrt", "log2"]

    def grow(self, x: Array, y: np.ndarray, context: Context) -> list[list[Any]]:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        kind, by_target = RandomForestRegressor if context.is_regression else RandomForestClassifier, []
        self._out_of_bag = np.ones((y.shape[1], self.trees, len(y)), bool)
        columns = _by_column(x)
        for labels, out_of_bag in zip(y.T, self._out_of_bag, strict=True):
            forest = kind(n_jobs=threads(), **self.sklearn_settings(context), **self.forest_settings())
            by_target.append(_trees_of(forest.fit(columns, labels)))
            out_of_bag[np.arange(self.trees)[:, None], forest.estimators_samples_] = False
            context.progress("forests", len(by_target), y.shape[1])
        return by_target

    def held_out(self, x: Array, y: np.ndarray, context: Context) -> HeldOut | None:
        if not hasattr(self, "_out_of_bag"):
            return None  # cuML does not say which rows a tree drew
        _, people, copies = np.unique(
            np.arange(len(y)) if context.groups is None else context.groups, return_inverse=True, return_counts=True
        )
        # A tree that left out a row may have drawn its duplicate.
        rows = np.flatnonzero((copies[people] == 1) & self._out_of_bag.any(axis=1).all(axis=0))
        if len(rows) < len(y) / 2:
            return None
        return HeldOut(self._out_of_bag_output(to_host(x)[rows], self._out_of_bag[:, :, rows]), y[rows])

    def _out_of_bag_output(self, x: Array, voters: np.ndarray) -> np.ndarray:
        """A third of the trees is noisier than all, so its votes are drawn in to the whole forest's spread."""
        with_squares = copy.copy(self)
        with_squares.shares_ = np.hstack([self.shares_, self.shares_.astype(np.float64) ** 2])
        output, mean_square = np.split(with_squares.predict_at_depths(x, [None], voters)[0], 2, axis=2)
        votes = voters.sum(axis=1).T[:, :, None]
        extra_noise = (mean_square - output**2) * (1 - votes / self.trees) / np.maximum(votes - 1, 1)
        centre, variance = output.mean(axis=0), output.var(axis=0).sum(axis=1) + 1e-30
        kept_variance = np.clip(1 - extra_noise.mean(axis=0).sum(axis=1) / variance, 1 / np.e, 1)
        return centre + np.sqrt(kept_variance)[:, None] * (output - centre)

    def forest_settings(self) -> dict[str, Any]:
        return {"n_estimators": self.trees, "bootstrap": True, "max_features": self.features_per_split}


def _by_column(x: Array) -> np.ndarray:
    return x.toarray(order="F")  # a split reads one column at a time


def _trees_of(forest: Any) -> list[Any]:
    return [estimator.tree_ for estimator in forest.estimators_]
