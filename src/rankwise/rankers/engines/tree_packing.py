"""The trees of a forest in the few numbers that a file needs.

Nodes are numbered in the order in which they were made, and the children of a node divide its
rows. So the size of each first child gives all the links and all the ranges of rows.
"""

import numpy as np

from rankwise.core.arrays import Int32s, Integers, TwoD
from rankwise.core.kernels import kernel
from rankwise.core.state import Array, State
from rankwise.rankers.engines.trees import CHILD, FEATURE, FIRST, STOP, Singles

LAYOUT = {
    "first_sizes": Array("int32", "k"),  # For each node, the rows of its first child. 0 in a leaf.
    "features": Array("int32", "s"),  # These two are only for the nodes that split.
    "cuts": Array("float32", "s"),
}


def pack(roots: Integers, nodes: Int32s, cuts: Singles, leaf_size: int) -> State:
    """The arrays of `LAYOUT`. A node of at most `leaf_size` rows becomes a leaf."""
    sizes = nodes[:, STOP] - nodes[:, FIRST]
    splits = np.flatnonzero((nodes[:, CHILD] > 0) & (sizes > leaf_size))
    children = roots[roots.searchsorted(splits, "right") - 1] + nodes[splits, CHILD]
    first_sizes, kept = np.zeros_like(sizes), np.zeros(len(nodes), bool)
    first_sizes[splits] = sizes[children]
    kept[roots[:-1]] = kept[children] = kept[children + 1] = True
    features = nodes[splits, FEATURE]
    return {"first_sizes": first_sizes[kept], "features": features, "cuts": cuts[splits]}


def unpack(packed: State, n_trees: int, n_rows: int, n_features: int) -> State:
    """The `roots`, `nodes` and `cuts` of a `Forest`. Trees that are not valid are a ValueError."""
    first_sizes, features = packed["first_sizes"], packed["features"]
    splits, n_nodes = np.flatnonzero(first_sizes), len(first_sizes)
    roots, nodes = np.zeros(n_trees + 1, np.int64), np.zeros((n_nodes, 4), np.int32)
    if not (
        n_trees * n_rows > 0
        and len(splits) == len(features)
        and ((features >= 0) & (features < n_features)).all()
        and _link(first_sizes, n_rows, roots, nodes)
    ):
        raise ValueError("its forest is not valid")
    cuts = np.zeros(n_nodes, np.float32)
    nodes[splits, FEATURE], cuts[splits] = features, packed["cuts"]
    return {"roots": roots, "nodes": nodes, "cuts": cuts}


@kernel
def _link(first_sizes: Int32s, n_rows: int, roots: Integers, nodes: TwoD[Int32s]) -> bool:
    """Fill in the roots, and each node's child and rows. Return whether they make whole trees."""
    for tree in range(len(roots) - 1):
        root = node = roots[tree]
        end = root + 1
        if end > len(nodes):
            return False
        nodes[root, STOP] = n_rows
        while node < end:
            size = first_sizes[node]
            if size:
                first, stop = nodes[node, FIRST], nodes[node, STOP]
                if not 0 < size < stop - first or end + 2 > len(nodes):
                    return False
                nodes[node, CHILD] = end - root
                nodes[end, FIRST], nodes[end, STOP] = first, first + size
                nodes[end + 1, FIRST], nodes[end + 1, STOP] = first + size, stop
                end += 2
            node += 1
        roots[tree + 1] = end
    return bool(roots[-1] == len(nodes))
