"""The maximum-likelihood centre among all m! of them, from a table of every word.

A word's probability depends on nothing but theta, so it is tabulated once, on a grid. Swapping two
adjacent labels of the centre turns one word into another, so each centre costs a look-up for each
ranking. The grid only rules centres out. The log-likelihood is a convex function of theta minus
the convex `n log Z`, so between two grid points it rises above its chord by no more than `n log Z`
falls below its own. The few centres that this bound leaves are fitted exactly.
"""

import math
from functools import lru_cache
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Integers
from rankwise.core.kernels import kernel
from rankwise.rankings.mallows.marginal import UNKNOWN, Tiers, Workspace, log_marginals, tier_sizes
from rankwise.rankings.mallows.spread import best_theta, log_normalizer

MAX_LABELS = 7

_N_THETAS = 32
_THETAS = np.append(0, -np.geomspace(0.02, 9, _N_THETAS - 1))
_BITS = 3  # For each letter of a word's code.
_EQUAL = 1e-10  # Log-likelihoods this close, in proportion, are a tie.


class LikelihoodGrid(NamedTuple):
    codes: Integers  # (n_words,), rising
    swapped: NDArray[np.uint32]  # (m - 1, n_words): the word with letters p and p + 1 swapped
    logs: NDArray[np.float32]  # (n_words, n_thetas)
    slack: Floats  # (n_thetas,): what a unit of weight can gain between the grid points around
    orders: NDArray[np.int8]  # (m!, m): the first j! of them move only the first j labels
    parents: NDArray[np.uint32]  # (m!, 2): an earlier order, and the swap that leads here


def grid_for(tiers: Tiers) -> LikelihoodGrid:
    """The table that holds these rankings, as seen from any centre."""
    m = tiers.shape[1]
    shapes = {(1,) * known + (0,) * (m - known) for known in range(2, m + 1)}
    tied = tiers[(tiers != UNKNOWN).sum(axis=1) > tiers.max(axis=1) + 1]
    if len(tied):
        shapes |= set(map(tuple, np.unique(tier_sizes(tied), axis=0).tolist()))
    return _table(m, frozenset(shapes))


@lru_cache(maxsize=8)
def _table(m: int, shapes: frozenset[tuple[int, ...]]) -> LikelihoodGrid:
    def encode(words: Tiers) -> Integers:
        return (words + 1).astype(np.int64) @ (1 << _BITS * np.arange(m))

    arrangements = np.array(list(permutations(range(m))))
    sorted_words = [np.repeat([*range(m), UNKNOWN], [*sizes, m - sum(sizes)]) for sizes in shapes]
    every = np.concatenate([word[arrangements] for word in sorted_words]).astype(np.int16)
    codes, first = np.unique(encode(every), return_index=True)
    words = every[first]
    swaps = [[*range(p), p + 1, p, *range(p + 2, m)] for p in range(m - 1)]
    swapped = np.array(
        [np.searchsorted(codes, encode(words[:, swap])) for swap in swaps], np.uint32
    )

    logs, space = np.empty((_N_THETAS, len(words))), Workspace.of(m)
    for theta, out in zip(_THETAS, logs, strict=True):
        log_marginals(words, theta, *space, out)
    between = log_normalizer(np.linspace(_THETAS[:-1], _THETAS[1:], 33), m)
    sag = 1.01 * (np.linspace(between[0], between[-1], 33) - between).max(axis=0)
    sag = np.concatenate([[0], sag, [between[-1, -1]]])  # Past the grid, only log Z can fall.

    orders, parents = [list(range(m))], [(0, 0)]
    for j in range(1, m):  # Slide label j towards the front of each order of those before it.
        size = len(orders)
        for p in range(j - 1, -1, -1):
            for parent in range(len(orders) - size, len(orders)):
                orders.append([orders[parent][k] for k in swaps[p]])
                parents.append((parent, p))
    return LikelihoodGrid(
        codes,
        swapped,
        np.ascontiguousarray(logs.T, np.float32),
        np.maximum(sag[:-1], sag[1:]),
        np.array(orders, np.int8),
        np.array(parents, np.uint32),
    )


@kernel
def search_all(
    words: Tiers,
    weights: Floats,
    n_free: int,
    want_theta: bool,
    table: LikelihoodGrid,
    space: Workspace,
    best_order: Integers,
) -> float:
    """Write the best reordering of the first `n_free` letters to `best_order`, and return theta.

    Of equally likely centres, it takes the one nearest to the order given.
    """
    terms, mass, ints = space
    n_words, m = words.shape
    n_centers = 1
    for j in range(2, n_free + 1):
        n_centers *= j
    sums = _sum_on_grid(words, weights, n_centers, table)

    total_weight = 0.0
    for weight in weights:
        total_weight += weight
    slack = np.empty(_N_THETAS, np.float32)
    for g in range(_N_THETAS):
        slack[g] = total_weight * table.slack[g]
    peaks = np.full(_N_THETAS, -np.inf, np.float32)
    for c in range(n_centers):
        for g in range(_N_THETAS):
            peaks[g] = sums[c, g] if sums[c, g] > peaks[g] else peaks[g]
    floor = -math.inf
    for peak in peaks:
        floor = max(floor, float(peak))
    rounding = (n_words + 4) * 1.2e-7 * abs(floor)  # Of the float32 sums.

    contenders, n_contenders = np.empty(n_centers, np.int64), 0
    bar = np.float32(floor - rounding)
    for c in range(n_centers):
        passes = False
        for g in range(_N_THETAS):
            passes |= sums[c, g] + slack[g] >= bar
        contenders[n_contenders] = c
        n_contenders += passes

    moved, logs = np.empty_like(words), np.empty(n_words)
    best, best_log, best_distance, theta = contenders[0], -math.inf, 0, math.nan
    for _ in range(n_contenders if want_theta or n_contenders > 1 else 0):
        # Take the contender of highest bound, so that its exact fit rules out most of the others.
        pick, at, bound = 0, 0, -math.inf
        for k in range(n_contenders):
            for g in range(_N_THETAS):
                if sums[contenders[k], g] + slack[g] > bound:
                    pick, at, bound = k, g, sums[contenders[k], g] + slack[g]
        if bound < best_log - rounding:
            break
        c, n_contenders = contenders[pick], n_contenders - 1
        contenders[pick] = contenders[n_contenders]
        distance = 0
        for p in range(m):
            for v in range(n_words):
                moved[v, p] = words[v, table.orders[c, p]]
            for earlier in range(p):
                distance += table.orders[c, earlier] > table.orders[c, p]
        found, log = best_theta(moved, weights, _THETAS[at], 1e-7, terms, mass, ints, logs)
        tie = abs(log - best_log) <= _EQUAL * abs(log)
        if (distance, c) < (best_distance, best) if tie else log > best_log:
            best, best_log, best_distance, theta = c, log, distance, found
    for p in range(m):
        best_order[p] = table.orders[best, p]
    return theta


@kernel
def _sum_on_grid(
    words: Tiers, weights: Floats, n_centers: int, table: LikelihoodGrid
) -> NDArray[np.float32]:
    """(n_centers, n_thetas): the log-likelihood of each centre at each theta of the grid."""
    codes, swapped, logs, _, _, parents = table
    sums = np.zeros((n_centers, _N_THETAS), np.float32)
    seen = np.empty(n_centers, np.uint32)
    for v in range(len(words)):
        code, low, high = 0, 0, len(codes) - 1
        for p in range(words.shape[1]):
            code += (words[v, p] + 1) << (_BITS * p)
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if codes[middle] < code else (low, middle)
        seen[0] = low
        for c in range(1, n_centers):
            seen[c] = swapped[parents[c, 1], seen[parents[c, 0]]]
        weight = np.float32(weights[v])
        for c in range(n_centers):
            _add_row(sums, c, weight, logs, np.int64(seen[c]))
    return sums


@intrinsic  # type: ignore[untyped-decorator]
def _add_row(_: Any, sums: Any, i: Any, weight: Any, logs: Any, j: Any) -> Any:
    """`sums[i] += weight * logs[j]` as one vector. As a loop, its overhead triples the search."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        row = ir.VectorType(ir.FloatType(), _N_THETAS)
        arrays = (context.make_array(signature.args[k])(context, builder, args[k]) for k in (0, 3))
        total, term = (
            builder.gep(builder.bitcast(array.data, row.as_pointer()), [index], source_etype=row)
            for array, index in zip(arrays, (args[1], args[4]), strict=True)
        )
        first = builder.insert_element(ir.Constant(row, None), args[2], ir.IntType(32)(0))
        everywhere = ir.Constant(ir.VectorType(ir.IntType(32), _N_THETAS), None)
        weights = builder.shuffle_vector(first, first, everywhere)
        product = builder.fmul(weights, builder.load(term, align=4, typ=row))
        builder.store(builder.fadd(builder.load(total, align=4, typ=row), product), total, align=4)

    return types.none(sums, types.int64, types.float32, logs, types.int64), generate
