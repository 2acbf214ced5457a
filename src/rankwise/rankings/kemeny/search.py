"""The Kemeny order: the one that reverses the least weight of pairwise preferences.

Labels that lie on a common cycle of strict majorities form a group. An order is optimal exactly
when it is optimal within each group and follows every majority between groups.

Ties: labels are renumbered by net votes, highest first, and then by index. Each group takes its
lexicographically first optimal order, and the groups are merged by the same rule.
"""

import numpy as np

from rankwise.core.arrays import Floats, Integers, Mask, ThreeD, TwoD
from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import inner_kernel, kernel
from rankwise.rankings.kemeny.branch_and_bound import TOLERANCE, branch_and_bound, make_scratch

# The prefixes that branch and bound may try in one group, before the integer program takes over.
MAX_PREFIXES = 500_000
MAX_PREFIXES_TO_PREDICT = 50_000


def kemeny_positions(W: Floats) -> tuple[Integers, Mask]:
    """Return each problem's positions, from 1, and whether they are proved optimal.

    `W` is finite and of shape (n, m, m). `W[p, i, j]` is the weight for `i` before `j`.
    """
    return _solve(W, MAX_PREFIXES, finish=True)


def predicted_positions(W: Floats) -> Integers:
    """Return each problem's positions, with a lower work limit, since a ranker has many problems.

    If a long cycle of labels exceeds that limit, the result is the best order found so far.
    """
    return _solve(W, MAX_PREFIXES_TO_PREDICT, finish=False)[0]


def _solve(W: Floats, max_prefixes: int, *, finish: bool) -> tuple[Integers, Mask]:
    W = np.ascontiguousarray(W, dtype=np.float64)
    n, m, _ = W.shape
    positions, groups = np.empty((n, m), np.int64), np.empty((n, m), np.int64)
    optimal = np.empty(n, np.bool_)
    done = 0
    while done < n:
        done = _solve_from(done, W, positions, groups, optimal, max_prefixes)
        if finish and not optimal[done - 1]:
            optimal[done - 1] = _finish(W[done - 1], positions[done - 1], groups[done - 1])
    return positions, optimal


def _finish(W: Floats, positions: Integers, groups: Integers) -> bool:
    """Solve the groups that the search gave up on, and update `positions`."""
    from rankwise.rankings.kemeny.integer_program import solve_group

    m = len(W)
    labels, margin, optimal = np.empty(m, np.int64), np.empty((m, m)), True
    _renumber(W, labels, margin, np.empty(m))
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        order = np.argsort(positions[labels[members]])
        if group < 0:
            order, proved = solve_group(margin[np.ix_(members, members)], order)
            optimal &= proved
        _impose(margin, members, order, len(members))
    _merge(margin, labels, positions, np.empty(m, np.int64))
    return optimal


@kernel
def _solve_from(
    first: int,
    W: ThreeD[Floats],
    positions: TwoD[Integers],
    groups: TwoD[Integers],
    optimal: Mask,
    limit: int,
) -> int:
    """Solve problems from `first` on, and return the index of the next one to solve.

    It returns early after a problem that it could not prove, whose `groups` are negative where the
    search gave up. It also returns after a fixed amount of work, so that Python can handle Ctrl-C.
    """
    n, m, _ = W.shape
    margin, inner, votes = np.empty((m, m)), np.empty((m, m)), np.empty(m)
    labels, members, order = np.empty(m, np.int64), np.empty(m, np.int64), np.empty(m, np.int64)
    reach, scratch = np.empty((m, m), np.bool_), make_scratch(m)
    last = min(n, first + max(1, 2**24 // m**4))
    for p in range(first, last):
        _renumber(W[p], labels, margin, votes)
        optimal[p] = True
        if _merge(margin, labels, positions[p], order):
            continue
        _find_groups(margin, reach, groups[p])
        for group in range(m):
            k = 0
            for i in range(group, m):
                if groups[p, i] == group:
                    members[k], order[k] = i, k
                    k += 1
            if k < 2:
                continue
            for i in range(k):
                for j in range(k):
                    inner[i, j] = margin[members[i], members[j]]
            if not branch_and_bound(inner, order, k, limit, scratch):
                optimal[p] = False
                for i in range(k):
                    groups[p, members[i]] = -1 - group
            _impose(margin, members, order, k)
        _merge(margin, labels, positions[p], order)
        if not optimal[p]:
            return p + 1
    return last


@kernel
def _renumber(W: TwoD[Floats], labels: Integers, margin: TwoD[Floats], votes: Floats) -> None:
    """Sort `labels` by net votes, and fill `margin` in that order, scaled by the largest weight."""
    m, largest = len(W), 0.0
    for i in range(m):
        votes[i] = 0.0
        for j in range(m):
            votes[i] += W[i, j] - W[j, i]
            if i != j:
                largest = max(largest, abs(W[i, j]))
    unit = largest if largest > 0 else 1.0
    for i in range(m):
        place = i
        while place > 0 and votes[i] > votes[labels[place - 1]] + TOLERANCE * unit:
            labels[place] = labels[place - 1]
            place -= 1
        labels[place] = i
    for i in range(m):
        margin[i, i] = 0.0
        for j in range(i):
            net = (W[labels[i], labels[j]] - W[labels[j], labels[i]]) / unit
            margin[i, j] = net if abs(net) > TOLERANCE else 0.0
            margin[j, i] = -margin[i, j]


@inner_kernel
def _find_groups(margin: Floats, reach: Mask, groups: Integers) -> None:
    """Name each label's strongly connected component by its first label (Warshall's closure)."""
    m = len(margin)
    for i in range(m):
        for j in range(m):
            reach[i, j] = i == j or margin[i, j] > 0
    for via in range(m):
        if m > 64:
            check_interrupt()
        for i in range(m):
            if i != via and reach[i, via]:
                for j in range(m):
                    reach[i, j] |= reach[via, j]
    for i in range(m):
        groups[i] = 0
        while not (reach[i, groups[i]] and reach[groups[i], i]):
            groups[i] += 1


@kernel
def _impose(margin: TwoD[Floats], members: Integers, order: Integers, k: int) -> None:
    """Make the majorities among `k` members follow `order`, which removes their cycles."""
    for i in range(k):
        for j in range(i):
            earlier, later = members[order[j]], members[order[i]]
            margin[earlier, later], margin[later, earlier] = 1.0, -1.0


@kernel
def _merge(margin: TwoD[Floats], labels: Integers, positions: Integers, waiting: Integers) -> bool:
    """Give each position to the first label that no remaining label beats.

    Return False if a cycle makes that impossible.
    """
    m = len(margin)
    for i in range(m):
        waiting[i] = 0
        for j in range(m):
            waiting[i] += margin[i, j] < 0
    for position in range(1, m + 1):
        i = 0
        while i < m and waiting[i] != 0:
            i += 1
        if i == m:
            return False
        positions[labels[i]], waiting[i] = position, -1
        for j in range(m):
            waiting[j] -= margin[i, j] > 0
    return True
