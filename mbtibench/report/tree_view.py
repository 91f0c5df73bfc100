"""A fitted tree as a list of readable nodes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mbtibench.models.trees import Tree

IMPURE = 0.5  # the most that two classes can reach


@dataclass(frozen=True)
class Node:
    """A split or a leaf."""

    path: str  # the turns from the root: "l" where the condition holds, "r" where it does not
    counts: list[int]  # training authors of each class
    feature: str | None = None  # None in a leaf
    threshold: float | None = None

    @property
    def gini(self) -> float:
        return 1 - sum(count**2 for count in self.counts) / max(sum(self.counts), 1) ** 2


def view_tree(tree: Tree, target: int, names: Sequence[str], max_depth: int | None = None) -> list[Node]:
    """One target's nodes, each before its children, as if cut at `max_depth`."""
    nodes, waiting = [], [(int(tree.roots_[target, 0]), "")]
    while waiting:
        index, path = waiting.pop()
        counts = np.rint(tree.shares_[index] * tree.samples_[index]).astype(int).tolist()
        left, right = tree.children_[index].tolist()
        if left < 0 or len(path) == max_depth:
            nodes.append(Node(path, counts))
        else:
            nodes.append(Node(path, counts, names[tree.feature_[index]], float(tree.threshold_[index])))
            waiting += [(right, path + "r"), (left, path + "l")]
    return nodes


def tree_facts(nodes: Sequence[Node]) -> dict[str, float]:
    """A tree's size, and how impure its nodes are."""
    return {
        "depth": max(len(node.path) for node in nodes),
        "nodes": len(nodes),
        "features_used": len({node.feature for node in nodes} - {None}),
        "mixed_share": sum(node.gini > 0 for node in nodes) / len(nodes),
        "impure_share": sum(node.gini > IMPURE for node in nodes) / len(nodes),
    }
