"""CART through XGBoost's exact method, which sorts each column once where scikit-learn sorts at every node.

One round of squared error, without shrinkage or penalty, is a regression tree. On labels of 0 and 1 the squared error
is half of Gini's impurity, so it is also the classification tree. Only ties between splits may fall otherwise.
"""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from mbtibench.core.parallel import threads
from mbtibench.models.base import Context

FROM_ENTRIES = 100_000  # below this, scikit-learn is as quick
LEAF, UNDEFINED = -1, -2  # as in scikit-learn's trees


@dataclass(frozen=True)
class Grown:
    """A tree under scikit-learn's names."""

    children_left: np.ndarray
    children_right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    n_node_samples: np.ndarray
    value: np.ndarray  # (nodes, 1, classes)

    @property
    def node_count(self) -> int:
        return len(self.feature)


def suits(x: Any, context: Context) -> bool:
    """XGBoost takes an absent entry as missing. That is a zero's place in the order only if no value is negative."""
    return context.classes <= 2 and sparse.issparse(x) and x.nnz >= FROM_ENTRIES and x.data.min() > 0


def grow(x: sparse.csr_matrix, y: np.ndarray, max_depth: int | None, least_rows: int, context: Context) -> list[Grown]:
    """A tree for each column of `y`."""
    import xgboost

    # XGBoost gives a tie to the first column, and the seed should decide.
    order = np.random.default_rng(context.seed).permutation(x.shape[1])
    columns = x.astype(np.float32, copy=False).tocsc()[:, order]
    data = xgboost.DMatrix(columns, nthread=threads())
    parameters = {
        "tree_method": "exact",
        "objective": "reg:squarederror",
        "default_direction": "left",
        "max_depth": min(max_depth or len(y), len(y)),
        "min_child_weight": least_rows,
        "lambda": 0,
        "base_score": 0,
        "nthread": threads(),
    }
    trees = []
    for values in y.T:
        data.set_label((values - values.mean()) / (values.std() or 1))  # gains are compared in single precision
        saved = json.loads(xgboost.train(parameters, data, num_boost_round=1).save_raw("json"))
        [splits] = saved["learner"]["gradient_booster"]["model"]["trees"]
        trees.append(_with_statistics(splits, columns, order, values, context.is_regression))
    return trees


def _with_statistics(
    splits: dict[str, list[Any]], columns: sparse.csc_matrix, order: np.ndarray, values: np.ndarray, is_regression: bool
) -> Grown:
    """Send the rows down XGBoost's splits, to find each node's size and mean, and thresholds midway between rows."""
    reached = [(0, np.arange(len(values)))]  # XGBoost's number of each node, and its rows. It grows during the loop
    nodes = []
    for node, rows in reached:
        own = values[rows]
        children, feature, threshold = (LEAF, LEAF), UNDEFINED, float(UNDEFINED)
        if splits["left_children"][node] != LEAF and np.ptp(own) > 0:  # rounding can split a pure node
            column = _dense_column(columns, splits["split_indices"][node])[rows]
            goes_right = (column > 0) & (column >= np.float32(splits["split_conditions"][node]))
            children, feature = (len(reached), len(reached) + 1), order[splits["split_indices"][node]]
            threshold = (float(column[~goes_right].max()) + float(column[goes_right].min())) / 2
            reached.append((splits["left_children"][node], rows[~goes_right]))
            reached.append((splits["right_children"][node], rows[goes_right]))
        value = [own.mean()] if is_regression else [1 - own.mean(), own.mean()]
        nodes.append((*children, feature, threshold, len(rows), [value]))
    return Grown(*map(np.array, zip(*nodes, strict=True)))


def _dense_column(columns: sparse.csc_matrix, index: int) -> np.ndarray:
    entries, column = slice(*columns.indptr[index : index + 2]), np.zeros(columns.shape[0], np.float32)
    column[columns.indices[entries]] = columns.data[entries]
    return column
