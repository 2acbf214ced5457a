"""Find the maximum-likelihood centre by trying all m! of them.

A pattern's probability depends only on theta (`marginal.py` defines patterns), so it is computed
once for every pattern, on a grid of thetas. Swapping two adjacent labels of the centre turns one
pattern into another, so each centre costs one look-up for each ranking.

The grid is used only to rule centres out. The log-likelihood is a convex function of theta minus
the convex `n log Z`. So between two grid points, it rises above its chord by no more than `n log Z`
falls below its own chord. The few centres that this bound does not rule out are fitted exactly.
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

from rankwise.core.arrays import Floats, Integers, TwoD
from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import inner_kernel, kernel
from rankwise.rankings.mallows.marginal import UNKNOWN, Tiers, Workspace, log_marginals, tier_sizes
from rankwise.rankings.mallows.spread import best_theta, log_normalizer

MAX_LABELS = 7

_N_THETAS = 32
_THETAS = np.append(0, -np.geomspace(0.02, 9, _N_THETAS - 1))
_BITS = 3  # A pattern is packed into one integer, its code, with this many bits for each entry.
_TIE_TOLERANCE = 1e-10  # Log-likelihoods within this relative difference count as equal.


class LikelihoodGrid(NamedTuple):
    """The log-probability of every pattern at each theta of the grid, and a list of all centres."""

    codes: Integers  # (n_patterns,), in increasing order
    swapped: TwoD[NDArray[np.uint32]]  # (m - 1, n_patterns): the result of swapping p and p + 1
    logs: TwoD[NDArray[np.float32]]  # (n_patterns, n_thetas)
    slack: Floats  # (n_thetas,): the most that a unit of weight can gain near each grid point
    orders: TwoD[NDArray[np.int8]]  # (m!, m): the first j! of them move only the first j labels
    parents: TwoD[NDArray[np.uint32]]  # (m!, 2): an earlier order, and the swap that leads here


def grid_for(tiers: Tiers) -> LikelihoodGrid:
    """Return a grid that holds the patterns of these rankings, for every possible centre.

    With too many labels to try every centre, it is the smallest grid, and is never read.
    """
    m = tiers.shape[1]
    if m > MAX_LABELS:
        return _build_grid(2, frozenset({(1, 1)}))
    shapes = {(1,) * known + (0,) * (m - known) for known in range(2, m + 1)}
    tied = tiers[(tiers != UNKNOWN).sum(axis=1) > tiers.max(axis=1) + 1]
    if len(tied):
        shapes |= set(map(tuple, np.unique(tier_sizes(tied), axis=0).tolist()))
    return _build_grid(m, frozenset(shapes))


@lru_cache(maxsize=8)
def _build_grid(m: int, shapes: frozenset[tuple[int, ...]]) -> LikelihoodGrid:
    def encode(patterns: Tiers) -> Integers:
        return (patterns + 1).astype(np.int64) @ (1 << _BITS * np.arange(m))

    arrangements = np.array(list(permutations(range(m))))
    sorted_patterns = [
        np.repeat([*range(m), UNKNOWN], [*sizes, m - sum(sizes)]) for sizes in shapes
    ]
    every = np.concatenate([pattern[arrangements] for pattern in sorted_patterns]).astype(np.int16)
    codes, first = np.unique(encode(every), return_index=True)
    patterns = every[first]
    swaps = [[*range(p), p + 1, p, *range(p + 2, m)] for p in range(m - 1)]
    swapped = np.array(
        [np.searchsorted(codes, encode(patterns[:, swap])) for swap in swaps], np.uint32
    )

    logs, space = np.empty((_N_THETAS, len(patterns))), Workspace.of(m)
    for theta, out in zip(_THETAS, logs, strict=True):
        log_marginals(patterns, theta, *space, out)
    between = log_normalizer(np.linspace(_THETAS[:-1], _THETAS[1:], 33), m)
    excess = 1.01 * (np.linspace(between[0], between[-1], 33) - between).max(axis=0)
    excess = np.concatenate([[0], excess, [between[-1, -1]]])  # Past the grid, only log Z can fall.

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
        np.maximum(excess[:-1], excess[1:]),
        np.array(orders, np.int8),
        np.array(parents, np.uint32),
    )


@inner_kernel
def search_all(
    patterns: Tiers,
    weights: Floats,
    n_free: int,
    want_theta: bool,
    grid: LikelihoodGrid,
    space: Workspace,
    best_order: Integers,
) -> float:
    """Write the best order of the first `n_free` labels to `best_order`, and return theta.

    Among equally likely centres, it takes the one nearest to the present order.
    """
    terms, mass, ints = space
    n_patterns, m = patterns.shape
    n_centers = 1
    for j in range(2, n_free + 1):
        n_centers *= j
    sums = _sum_on_grid(patterns, weights, n_centers, grid)

    total_weight = 0.0
    for weight in weights:
        total_weight += weight
    slack = np.empty(_N_THETAS, np.float32)
    for g in range(_N_THETAS):
        slack[g] = total_weight * grid.slack[g]
    peaks = np.full(_N_THETAS, -np.inf, np.float32)
    for c in range(n_centers):
        for g in range(_N_THETAS):
            peaks[g] = sums[c, g] if sums[c, g] > peaks[g] else peaks[g]
    floor = -math.inf
    for peak in peaks:
        floor = max(floor, float(peak))
    rounding = (n_patterns + 4) * 1.2e-7 * abs(floor)  # Of the float32 sums.

    candidates, n_candidates = np.empty(n_centers, np.int64), 0
    threshold = np.float32(floor - rounding)
    for c in range(n_centers):
        passes = False
        for g in range(_N_THETAS):
            passes |= sums[c, g] + slack[g] >= threshold
        candidates[n_candidates] = c
        n_candidates += passes

    moved, logs = np.empty_like(patterns), np.empty(n_patterns)
    best, best_log, best_distance, theta = candidates[0], -math.inf, 0, math.nan
    for _ in range(n_candidates if want_theta or n_candidates > 1 else 0):
        # Take the candidate of highest bound, so that its exact fit rules out most of the others.
        pick, at, bound = 0, 0, -math.inf
        for k in range(n_candidates):
            for g in range(_N_THETAS):
                if sums[candidates[k], g] + slack[g] > bound:
                    pick, at, bound = k, g, sums[candidates[k], g] + slack[g]
        if bound < best_log - rounding:
            break
        c, n_candidates = candidates[pick], n_candidates - 1
        candidates[pick] = candidates[n_candidates]
        distance = 0
        for p in range(m):
            for v in range(n_patterns):
                moved[v, p] = patterns[v, grid.orders[c, p]]
            for earlier in range(p):
                distance += grid.orders[c, earlier] > grid.orders[c, p]
        found, log = best_theta(moved, weights, _THETAS[at], 1e-7, terms, mass, ints, logs)
        tie = abs(log - best_log) <= _TIE_TOLERANCE * abs(log)
        if (distance, c) < (best_distance, best) if tie else log > best_log:
            best, best_log, best_distance, theta = c, log, distance, found
    for p in range(m):
        best_order[p] = grid.orders[best, p]
    return theta


@kernel
def _sum_on_grid(
    patterns: TwoD[Tiers], weights: Floats, n_centers: int, grid: LikelihoodGrid
) -> NDArray[np.float32]:
    """(n_centers, n_thetas): the log-likelihood of each centre at each theta of the grid."""
    codes, swapped, logs, _, _, parents = grid
    sums = np.zeros((n_centers, _N_THETAS), np.float32)
    seen = np.empty(n_centers, np.uint32)
    for v in range(len(patterns)):
        if v % 256 == 255:
            check_interrupt()
        code, low, high = 0, 0, len(codes) - 1
        for p in range(patterns.shape[1]):
            code += (patterns[v, p] + 1) << (_BITS * p)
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
    """Do `sums[i] += weight * logs[j]` as one vector operation.

    With a plain loop here, the search takes three times as long.
    """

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
