"""The best order of one group of labels: local search, then branch and bound over prefixes.

`margin[i, j]` is the weight for `i` before `j`, less the weight against. An order's cost is the sum
of the positive margins that it reverses. Of `margin` and `order`, only the first `k` labels count.
"""

import numpy as np

from rankwise.core.arrays import Floats, Integers, TwoD
from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import inner_kernel, kernel

Scratch = tuple[
    TwoD[Floats],
    TwoD[Floats],
    TwoD[Floats],
    TwoD[Integers],
    TwoD[Integers],
    TwoD[Floats],
    Integers,
    Floats,
]

# Margins are scaled so that the largest weight is 1. Sums this close are equal.
TOLERANCE = 1e-10
# A move must gain far more than that to rule out a prefix. Otherwise a few near ties and one slight
# gain could lead in a circle, and rule out every best order.
CLEAR_GAIN = 1e-6
# A set of labels is one integer.
MAX_LABELS = 62


@inner_kernel
def make_scratch(m: int) -> Scratch:
    """The working memory of `branch_and_bound`, for any group of up to `m` labels."""
    k = min(m, MAX_LABELS)
    return (
        np.empty((k, k)),
        np.empty((k + 1, 4 * k)),
        np.empty((k + 1, 2)),
        np.empty((k + 1, 2), np.int64),
        np.empty((k, k * k), np.int64),
        np.empty((k, k * k)),
        np.empty(k**3, np.int64),
        np.empty(k**3),
    )


@kernel
def improve(margin: TwoD[Floats], order: Integers, k: int) -> float:
    """Move one label at a time to its best place, until no move helps. Return the cost."""
    moved = True
    while moved:
        moved = False
        for start in range(k):
            if start % 256 == 255:
                check_interrupt()
            label, best, target = order[start], 0.0, start
            for step in (-1, 1):
                gain, place = 0.0, start + step
                while 0 <= place < k:
                    gain -= step * margin[label, order[place]]
                    if gain > best + TOLERANCE:
                        best, target, moved = gain, place, True
                    place += step
            step = 1 if target > start else -1
            for place in range(start, target, step):
                order[place] = order[place + step]
            order[target] = label
    cost = 0.0
    for i in range(k):
        for j in range(i):
            cost += max(margin[order[i], order[j]], 0.0)
    return cost


@kernel
def branch_and_bound(
    margin: TwoD[Floats], order: Integers, k: int, limit: int, scratch: Scratch
) -> bool:
    """Replace `order` by the lexicographically first of least cost, within `limit` prefixes.

    Return whether that was proved. If not, `order` is the best one found.

    Prefixes are tried in lexicographic order. One is dropped when
    - its cost, plus a lower bound for the labels left, cannot beat the best order;
    - moving one label lowers the cost, or keeps it and gives an earlier order;
    - an earlier prefix of the same labels cost no more, as in dynamic programming over subsets.
    """
    spare, sums, costs, path, cycles, shares, seen, seen_cost = scratch
    to_beat = improve(margin, order, k) + 2 * TOLERANCE
    if k > MAX_LABELS:
        return False
    # At each depth, four sums for each label. Over the labels left: the positive margins against
    # it, its net margin, and its share of the bound. Once placed: its net margin over later ones.
    against, net, share, lead = 0, k, 2 * k, 3 * k
    for i in range(k):
        sums[0, against + i] = sums[0, net + i] = sums[0, share + i] = cycles[i, 0] = 0
        for j in range(k):
            spare[i, j] = margin[i, j]
            sums[0, against + i] += max(margin[j, i], 0.0)
            sums[0, net + i] += margin[i, j]
    costs[0, 0], costs[0, 1] = 0.0, _pack_cycles(spare, k, cycles, shares)
    for i in range(k):
        for t in range(1, cycles[i, 0] + 1):
            sums[0, share + i] += shares[i, t]
    n_slots = min(1 << k, k**3 - 1 | 1)
    for slot in range(n_slots):
        seen[slot] = 0

    depth, path[0, 0], path[0, 1] = 0, -1, 0
    while depth >= 0:
        path[depth, 0] += 1
        label, placed = path[depth, 0], path[depth, 1]
        if label == k:
            depth -= 1
            continue
        if placed >> label & 1 or sums[depth, net + label] < -CLEAR_GAIN:
            continue
        cost = costs[depth, 0] + sums[depth, against + label]
        bound = costs[depth, 1] - sums[depth, share + label]
        if cost + bound >= to_beat:
            continue
        place, behind = depth - 1, 0.0
        while place >= 0:
            other = path[place, 0]
            behind += margin[other, label]
            ahead = sums[depth, lead + place] + margin[other, label]
            if behind < (TOLERANCE if label < other else -CLEAR_GAIN):
                break
            if ahead < (TOLERANCE if path[place + 1, 0] < other else -CLEAR_GAIN):
                break
            sums[depth + 1, lead + place] = ahead
            place -= 1
        if place >= 0:
            continue
        if depth == k - 1:
            to_beat = cost - TOLERANCE
            for place in range(k):
                order[place] = path[place, 0]
            continue
        placed |= 1 << label
        slot = placed % n_slots
        if seen[slot] == placed and seen_cost[slot] <= cost + TOLERANCE:
            continue
        seen[slot], seen_cost[slot] = placed, cost
        limit -= 1
        if limit < 0:
            return False
        if limit % 1024 == 0:
            check_interrupt()

        sums[depth + 1, lead + depth] = 0.0
        for i in range(k):
            sums[depth + 1, against + i] = sums[depth, against + i] - max(margin[label, i], 0.0)
            sums[depth + 1, net + i] = sums[depth, net + i] + margin[label, i]
            sums[depth + 1, share + i] = sums[depth, share + i]
        for t in range(1, cycles[label, 0] + 1):
            i, j = cycles[label, t] >> 6, cycles[label, t] & 63
            if not (placed >> i | placed >> j) & 1:
                sums[depth + 1, share + i] -= shares[label, t]
                sums[depth + 1, share + j] -= shares[label, t]
        depth += 1
        costs[depth, 0], costs[depth, 1], path[depth, 0], path[depth, 1] = cost, bound, -1, placed
    return True


@inner_kernel
def _pack_cycles(spare: Floats, k: int, cycles: Integers, shares: Floats) -> float:
    """Share the margins `spare` out among the cycles of three labels, and return the total.

    Every order reverses an edge of each cycle, so the shares of the cycles within any set of labels
    bound its cost from below. Late labels go first, as they stay longest in the search.
    `cycles[i]` is a count, then the two other labels of each cycle through `i`, six bits each.
    """
    total = 0.0
    for a in range(k - 3, -1, -1):
        for b in range(k - 1, a, -1):
            for c in range(a + 1, k):
                if spare[b, a] <= 0:
                    break
                share = min(spare[b, a], spare[a, c], spare[c, b])
                if share > 0:
                    total += share
                    for i, j, other in ((b, a, c), (a, c, b), (c, b, a)):
                        spare[i, j] -= share
                        cycles[i, 0] += 1
                        cycles[i, cycles[i, 0]], shares[i, cycles[i, 0]] = j << 6 | other, share
    return total
