"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006) that split on pairs of labels.

A row's *ballot* has an entry for each pair of labels: +1, -1 or 0 for before, after or tied, and
NaN if it does not rank both. So a tie counts as evidence that neither comes first, and an unknown
pair does not count. Any other numbers can serve as ballots too.

The features stand in a random order. A node takes a *run* of neighbouring features, and tries one
random cut on each. The innermost loops go along the run, so the processor tries several at once.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Int32s, Integers, Mask, Rows, Singles, TwoD
from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import inner_kernel, kernel

# Loops are vectorised only if no index can count from the end, so the indices have no sign.
Indices = NDArray[np.uint32]

FEATURE, CHILD, FIRST, STOP = range(4)  # The columns of `nodes`. A leaf's child is 0.
_MAX_LEAF_SIZE = 32  # Even rows that all agree are split to this size, to keep leaves local.
_MAX_PAIRS = 256  # With more, each batch of trees learns from a random choice of them.
_IN_BAG = 0.7  # The share of the rows that choose a tree's splits.
_RANGE_ROWS, _MAX_STEP = 64, 8  # A large node finds a feature's range in a part of its rows.
_BLOCK = 8  # The number of columns of tallies that are added up in one pass.
_FEW_VALUES = 48  # Ballots up to this length are folded into one block, and longer ones into two.
_SHORT_RUN, _LONG_RUN = 16, 32
_LINE = np.uint64(_LONG_RUN)  # `_grow` works in lines of this length, with a cell for each try.
# Where the four lines of `work` start.
_LOW, _HIGH, _CUT, _SCORE = (_LINE * np.uint64(k) for k in range(4))


class Trees(NamedTuple):
    """Some trees, one after the other."""

    sizes: Integers  # (n_trees,): the number of nodes in each.
    nodes: Int32s  # (n_nodes, 4). The second child follows the first.
    cuts: Singles  # (n_nodes,): a row goes to the second child if its feature is above this.
    rows: Int32s  # (n_trees, n_rows): all training rows, with a node's in `[first:stop]`.
    in_bag: Mask  # (n_trees, n_rows): the rows that chose the splits.


@dataclass(frozen=True)
class Grower:
    """The training rows, laid out for growing trees."""

    table: Singles  # The features in `order`, and the first again, so that any may begin a run.
    order: Int32s
    weights: Singles
    groups: Rows  # The rows of a group are all in a tree's bag, or all out of it.

    @classmethod
    def of(cls, X: Floats, weights: Floats, groups: Rows, rng: np.random.Generator) -> Self:
        order = rng.permutation(d := X.shape[1]).astype(np.int32)
        padded = np.vstack([X, X[:1]], dtype=np.float32)  # The last row has no tallies.
        table = padded.take(np.resize(order, d + _run_length(d) - 1), axis=1)
        return cls(table, order, weights.astype(np.float32), groups)

    def draw_bags(self, n_trees: int, rng: np.random.Generator) -> Mask:
        """(n_trees, n_rows): the rows that choose each tree's splits."""
        draws = rng.random((n_trees, self.groups.max() + 1))
        last = max(1, round(_IN_BAG * draws.shape[1])) - 1
        return (draws <= np.partition(draws, last)[:, last, None]).take(self.groups, axis=1)

    def grow(
        self,
        ballots: Singles,
        in_bag: Mask,
        tries: Integers,
        leaf_size: int,
        rng: np.random.Generator,
    ) -> Trees:
        """A tree for each bag, with its own number of `tries` at each split.

        A node of at most `leaf_size` rows is not split.
        """
        (n_trees, n), d = in_bag.shape, len(self.order)
        rows = np.arange(n, dtype=np.uint32)[None].repeat(n_trees, axis=0)
        nodes, cuts = np.zeros((2 * n * n_trees, 4), np.int32), np.zeros(2 * n * n_trees, "f4")
        tallies, masses = _tallies(ballots, self.weights, rng)
        work, sums = (np.empty(_LONG_RUN * k, np.float32) for k in (4, tallies.shape[1]))
        shared = self.table, tallies, masses, np.empty(n + 4, np.uint32), work, sums, d, leaf_size
        sizes, end = np.zeros(n_trees, np.int64), 0
        for t, n_tries in enumerate(tries.tolist()):
            nodes[end, STOP], tree = n, (in_bag[t], rows[t], nodes[end:], cuts[end:])
            run, seed = _run_length(min(n_tries, d)), int(rng.integers(2**62))
            sizes[t] = _grow(*shared, min(n_tries, run - 1), np.uint64(run), seed, *tree)
            end += sizes[t]
        nodes = nodes[:end].copy()
        nodes[:, FEATURE] = self.order.take(nodes[:, FEATURE], mode="wrap")
        return Trees(sizes, nodes, cuts[:end].copy(), rows.view(np.int32), in_bag)


def pair_ballots(Y: Floats, rng: np.random.Generator) -> Singles:
    """The ballot of each row, of shape (n_rows, n_pairs)."""
    first, second = np.triu_indices(Y.shape[1], 1)
    pairs, by_label = rng.permutation(len(first))[:_MAX_PAIRS], np.ascontiguousarray(Y.T)
    ballots = np.empty((len(pairs), len(Y)), np.float32)
    for ballot, i, j in zip(ballots, first[pairs], second[pairs], strict=True):
        np.sign(by_label[j] - by_label[i], out=ballot)
    return ballots.T


def is_sampled(n_labels: int) -> bool:
    """Whether `pair_ballots` leave some pairs out."""
    return n_labels * (n_labels - 1) // 2 > _MAX_PAIRS


def _run_length(n_tries: int) -> int:
    return _SHORT_RUN if n_tries <= _SHORT_RUN else _LONG_RUN


def _tallies(
    ballots: Singles, weights: Singles, rng: np.random.Generator
) -> tuple[Singles, Indices]:
    """What a split adds up: each row's weighted values, then the weights that they have.

    Also return the column of each value's weight. Ballots without gaps share one weight, and are
    added with random signs into a few values. That keeps squared errors on average (Charikar, Chen
    and Farach-Colton, 2002), so a try costs the same for any number of labels.
    """
    (n, n_values), unknown = ballots.shape, np.isnan(ballots)
    if unknown.any():
        values, known = np.where(unknown, 0, ballots), ~unknown
        masses = n_values + np.arange(n_values)
    else:
        # The factors differ a little, so that unequal ballots do not give equal values.
        factors = rng.uniform(0.9, 1.1, n_values) * np.sign(rng.random(n_values) - 0.5)
        width = min(n_values, (_BLOCK if n_values <= _FEW_VALUES else 2 * _BLOCK) - 1)
        folded = np.zeros((width, n), np.float32)
        for some in np.split(rng.permutation(n_values), range(width, n_values, width)):
            folded[: len(some)] += ballots.T[some] * factors[some, None].astype(np.float32)
        values, known, masses = folded.T, np.ones((n, 1), bool), np.full(width, width)
    tallies = np.zeros((n + 1, (masses[-1] // _BLOCK + 1) * _BLOCK), np.float32)
    np.multiply(values, weights[:, None], out=tallies[:n, : masses[0]])
    np.multiply(known, weights[:, None], out=tallies[:n, masses[0] : masses[-1] + 1])
    return tallies, masses.astype(np.uint32)


@kernel
def _grow(
    table: TwoD[Singles],
    tallies: TwoD[Singles],
    masses: Indices,
    members: Indices,
    work: Singles,
    sums: Singles,
    n_features: int,
    leaf_size: int,
    n_tries: int,
    run: np.uint64,
    seed: int,
    in_bag: Mask,
    rows: Indices,
    nodes: TwoD[Int32s],
    cuts: Singles,
) -> int:
    """Grow a tree from its root in `nodes`, and return the number of nodes.

    A node takes further runs until three quarters of its tries were on features that vary in it.
    Its feature is stored as a column of `table`. `members`, `work` and `sums` are scratch space.
    """
    node, end, last = -1, 1, run - np.uint64(1)
    while node + 1 < end:
        node += 1
        first, stop = np.uint32(nodes[node, FIRST]), np.uint32(nodes[node, STOP])
        if stop - first <= leaf_size:
            continue
        if (stop - first > 256) | (node & 255 == 0):
            check_interrupt()
        n = 0
        for place in range(first, stop):
            members[np.uint32(n)] = row = rows[place]
            n += in_bag[row]
        agree = _agree(tallies, masses, members, n)
        if agree & ((n < 2) | (stop - first <= _MAX_LEAF_SIZE)):
            continue

        best, best_column, best_cut = np.float32(-1), np.uint64(0), np.float32(0)
        most, n_tried, n_seen = 1 if agree else n_tries, 0, 0
        step, offset = 1 + n // _RANGE_ROWS, (seed >> 32) + 2**31
        step = step if step < _MAX_STEP else _MAX_STEP
        while (4 * n_tried < 3 * most) & (n_seen < n_features):
            start = np.uint64((offset + n_seen) % n_features)
            seed = _draw_cuts(table, members, n, step, start, run, seed, work)
            if not agree:
                _score_cuts(table, tallies, masses, members, n, start, run, work, sums)
            for j in range(last):
                if (work[_LOW + j] < work[_HIGH + j]) & (n_tried < most):
                    n_tried += 1
                    if work[_SCORE + j] > best:
                        best, best_column, best_cut = work[_SCORE + j], start + j, work[_CUT + j]
            n_seen += int(np.int64(last))
            if (n_seen >= n_features) & (n_tried == 0) & (step > 1):
                n_seen, step = 0, 1  # The rows that were stepped over may differ.
        if n_tried:
            middle = np.uint64(first)
            for place in range(first, stop):
                row = rows[place]
                rows[place], rows[middle] = rows[middle], row
                middle += np.uint64(table[row, best_column] <= best_cut)
            nodes[node, FEATURE], nodes[node, CHILD], cuts[node] = best_column, end, best_cut
            nodes[end, FIRST], nodes[end, STOP] = first, middle
            nodes[end + 1, FIRST], nodes[end + 1, STOP] = middle, stop
            end += 2
    return end


@inner_kernel
def _agree(tallies: Singles, masses: Indices, members: Indices, n: int) -> bool:
    """Whether the first `n` members have the same ballot, apart from its unknown entries."""
    for p in range(len(masses)):
        value = mass = np.float32(0)
        for i in range(n):
            other, other_mass = tallies[members[i], p], tallies[members[i], masses[p]]
            if abs(other * mass - value * other_mass) > 1e-6 * abs(other * mass):
                return False
            if other_mass > 0:
                value, mass = other, other_mass
    return True


@inner_kernel
def _draw_cuts(
    table: Singles,
    members: Indices,
    n: int,
    step: int,
    start: np.uint64,
    run: np.uint64,
    seed: int,
    work: Singles,
) -> int:
    """Draw a cut in the range of each feature of a run, and return the next seed."""
    for j in range(run):
        work[_LOW + j], work[_HIGH + j], work[_SCORE + j] = np.inf, -np.inf, 0
    for i in range(n // step):
        row = members[np.uint64(i * step)]
        for j in range(run):
            value, low, high = table[row, start + j], work[_LOW + j], work[_HIGH + j]
            work[_LOW + j] = value if value < low else low
            work[_HIGH + j] = value if value > high else high
    for j in range(run):
        seed = seed * 6364136223846793005 + 1442695040888963407  # A linear congruential generator.
        low, high = work[_LOW + j], work[_HIGH + j]
        cut = np.float32(low + ((seed >> 40) * 2.0**-24 + 0.5) * (high - low))
        work[_CUT + j] = cut if cut < high else low
    return seed


@inner_kernel
def _score_cuts(
    table: Singles,
    tallies: Singles,
    masses: Indices,
    members: Indices,
    n: int,
    start: np.uint64,
    run: np.uint64,
    work: Singles,
    sums: Singles,
) -> None:
    """Score each cut by `sum(values)^2 / sum(weights)`, added over both sides and all values.

    The highest score gives the lowest squared error. The last cut of the run is moved below all
    the members, to give their totals. They are added in fours, padded with the empty last row.
    """
    last = run - np.uint64(1)
    for cell in range(len(sums)):
        sums[cell] = 0
    work[_CUT + last] = -np.inf
    members[n] = members[n + 1] = members[n + 2] = len(table) - 1
    for i in range((n + 3) >> 2):
        a, b, c, d = members[4 * i], members[4 * i + 1], members[4 * i + 2], members[4 * i + 3]
        for block in range(tallies.shape[1] >> 3):
            for j in range(run):
                cut, at = work[_CUT + j], start + j
                has_a, has_b = np.float32(table[a, at] > cut), np.float32(table[b, at] > cut)
                has_c, has_d = np.float32(table[c, at] > cut), np.float32(table[d, at] > cut)
                for k in range(_BLOCK):
                    p = np.uint64(_BLOCK * block + k)
                    two = has_a * tallies[a, p] + has_b * tallies[b, p]
                    sums[_LINE * p + j] += two + (has_c * tallies[c, p] + has_d * tallies[d, p])
    for k in range(len(masses)):
        values, weights = _LINE * np.uint64(k), _LINE * masses[k]
        total, whole = sums[values + last], sums[weights + last]
        tiny = np.float32(1e-5 * whole + 1e-30)
        for j in range(run):
            side, mass = sums[values + j], sums[weights + j]
            rest, rest_mass = total - side, abs(whole - mass)
            work[_SCORE + j] += side * side / (mass + tiny) + rest * rest / (rest_mass + tiny)
