"""The best order of a group that is too hard for branch and bound, by HiGHS.

`x[i, j]`, for `i < j`, is 1 when `i` comes first. It is an order when every triangle `i < j < k`
has `0 <= x[i, j] + x[j, k] - x[i, k] <= 1`. Few triangles bind, so each is added once it is broken.
"""

from itertools import combinations

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import csr_array

from rankwise.rankings.branching import Integers, improve
from rankwise.rankings.matrix import Floats

MAX_LABELS = 100
MAX_ROUNDS = 40
MAX_NODES = 2_000


def solve_group(margin: Floats, order: Integers) -> tuple[Integers, bool]:
    """Return an order that is no worse than `order`, and whether it is proved optimal."""
    k = len(margin)
    if k > MAX_LABELS:
        return order, False
    first, second = np.triu_indices(k, 1)
    pair = np.zeros((k, k), np.int64)
    pair[first, second] = np.arange(len(first))
    a, b, c = np.array(list(combinations(range(k), 3))).T
    sides = np.column_stack([pair[a, b], pair[b, c], pair[a, c]])
    signs = np.array([1.0, 1.0, -1.0])
    objective = -margin[first, second] * 1e4
    x, active, whole = (objective <= 0).astype(float), np.zeros(len(sides), bool), False
    for _ in range(MAX_ROUNDS):
        broken = abs(x[sides] @ signs - 0.5) > 0.5 + 1e-6
        if not broken.any():
            if np.allclose(x, x.round(), atol=1e-5):
                before = np.bincount(np.where(x > 0.5, second, first), minlength=k)
                return np.argsort(before), True
            whole = True
        active |= broken
        n = active.sum()
        rows = csr_array(
            (np.tile(signs, n), sides[active].ravel(), 3 * np.arange(n + 1)), (n, len(x))
        )
        result = milp(
            objective,
            constraints=LinearConstraint(rows, 0, 1),
            integrality=whole,
            bounds=Bounds(0, 1),
            options={"node_limit": MAX_NODES, "mip_rel_gap": 0},
        )
        if not result.success:
            break
        x = result.x
    improve(margin, order, k)
    return order, False
