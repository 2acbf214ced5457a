"""Order a group that is too hard for branch and bound, with the HiGHS solver.

`x[i, j]`, for `i < j`, is 1 when `i` comes first. It describes an order when every triangle
`i < j < k` has `0 <= x[i, j] + x[j, k] - x[i, k] <= 1`. Few of these constraints matter, so each is
added only once a solution violates it. Every round gives a lower bound and, by rounding, an order.
The search ends when the order's cost equals the bound.

scipy's `linprog` and `milp` cannot be interrupted, and one call can take many seconds. So this
calls HiGHS through highspy, which takes a callback. Import this module only when it is needed.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import highspy
import numpy as np
from scipy.sparse import csr_array

from rankwise.core.arrays import Floats, Integers
from rankwise.core.interrupts import stop_events
from rankwise.core.kernels import thread_map
from rankwise.rankings.kemeny.branch_and_bound import improve

# The limits count steps, not seconds, so that a busy machine gives the same answer.
MAX_LABELS = 150
MAX_ROUNDS = 40
MAX_WORK = 100_000_000  # Simplex pivots times constraints.
MAX_FRACTIONAL = 400
MAX_INTEGER_ROUNDS = 5
MAX_NODES = 200

# HiGHS has absolute tolerances near 1e-6, and margins are at most 1.
SCALE = 1e4
SLACK = 1e-5
SIGNS = np.array([1.0, 1.0, -1.0])


def solve_group(margin: Floats, order: Integers) -> tuple[Integers, bool]:
    """Return an order that is no worse than `order`, and whether it is proved optimal."""
    k = len(margin)
    if k > MAX_LABELS:
        return order, False
    # Renumber the labels so that x = 0 is the order given. A pair with no margin then stays at 0,
    # where it violates few triangle constraints.
    labels = order[::-1]
    margin, order = margin[np.ix_(labels, labels)] / margin.max(), np.arange(k)[::-1].copy()
    first, second = np.triu_indices(k, 1)
    gains = margin[first, second]
    cost = improve(margin, order, k)
    for x in _relaxations(-SCALE * gains, k):
        behind = np.bincount(second, x, k) + np.bincount(first, 1 - x, k)
        rounded = np.argsort(behind.round(6), kind="stable")
        rounded_cost = improve(margin, rounded, k)
        if rounded_cost < cost - SLACK / SCALE:
            order, cost = rounded, rounded_cost
        if cost <= gains @ ((gains > 0) - x) + SLACK / SCALE:
            return labels[order], True
    order, proved = _rotated(margin, order, cost)
    return labels[order], proved


def _rotated(margin: Floats, order: Integers, cost: float) -> tuple[Integers, bool]:
    """The best rotation of `order`, and whether it is proved optimal.

    On a long cycle, the relaxations have many equal optima, and whether the solver gets through
    them depends on its version. But moving the first label last costs just its net votes, and no
    order of a group can do better than to reverse only the weakest majority.
    """
    changes = np.cumsum(margin.sum(axis=1)[order])
    if changes.min() < -SLACK / SCALE:
        order = np.roll(order, -1 - changes.argmin())
        cost = improve(margin, order, len(order))
    return order, bool(cost <= margin[margin > 0].min() + SLACK / SCALE)


def _relaxations(objective: Floats, k: int) -> Iterator[Floats]:
    """Yield the optimum of ever tighter relaxations: linear while that helps, then integer."""
    triangles = _Triangles(k)
    x, work, fractional = (objective < 0).astype(float), 0, 0
    for _ in range(MAX_ROUNDS):
        value = objective @ x
        if not triangles.add_violated(x):
            break
        rows, upper = triangles.rows()
        found = solve_linear(objective, rows, upper, max(0, MAX_WORK - work) // len(upper))
        if found is None:
            return
        x, work = found.x, work + found.pivots * len(upper)
        yield x
        fractional = int(np.count_nonzero(abs(x - x.round()) > SLACK))
        if fractional and found.value < value + SLACK:
            break
    if fractional > MAX_FRACTIONAL:
        return
    for _ in range(MAX_INTEGER_ROUNDS):
        triangles.add_violated(x)
        found = solve_integer(objective, *triangles.rows(), MAX_NODES)
        if found is None:
            return
        x = found.x.round()
        yield x


class _Triangles:
    """The triangle constraints of `k` labels, and which of their two sides are in use."""

    def __init__(self, k: int) -> None:
        self.n_pairs = k * (k - 1) // 2
        pair = np.zeros((k, k), np.int64)
        pair[np.triu_indices(k, 1)] = np.arange(self.n_pairs)
        triples = np.array(list(combinations(range(k), 3)), np.int64).reshape(-1, 3)
        a, b, c = triples[:, 0], triples[:, 1], triples[:, 2]
        self.pairs = np.column_stack([pair[a, b], pair[b, c], pair[a, c]])
        self.used = np.zeros((2, len(triples)), np.bool_)

    def add_violated(self, x: Floats) -> bool:
        """Start to use the constraints that `x` violates, and return whether there are any."""
        sums = x[self.pairs] @ SIGNS
        violated = np.stack([sums < -SLACK, sums > 1 + SLACK])
        self.used |= violated
        return bool(violated.any())

    def rows(self) -> tuple[csr_array, Integers]:
        """`A` and `b` of `A @ x <= b`."""
        upper, triangle = np.nonzero(self.used)
        values, n = np.outer(2 * upper - 1, SIGNS), len(upper)
        layout = (values.ravel(), self.pairs[triangle].ravel(), 3 * np.arange(n + 1))
        return csr_array(layout, (n, self.n_pairs)), upper


@dataclass(frozen=True)
class Optimum:
    """The minimum of `objective @ x`, for `rows @ x <= upper` and `0 <= x <= 1`."""

    x: Floats
    value: float
    pivots: int


def solve_linear(
    objective: Floats, rows: csr_array, upper: Integers, max_pivots: int
) -> Optimum | None:
    """The optimum by the dual simplex method, or None if it needs more than `max_pivots`."""
    options = {"presolve": "on", "solver": "simplex", "simplex_iteration_limit": max_pivots}
    return _solve(_program(objective, rows, upper), options)


def solve_integer(
    objective: Floats, rows: csr_array, upper: Integers, max_nodes: int
) -> Optimum | None:
    """The optimum in which each x is 0 or 1, or None if it needs more than `max_nodes`."""
    program = _program(objective, rows, upper)
    program.integrality_ = [highspy.HighsVarType.kInteger] * len(objective)
    return _solve(program, {"mip_max_nodes": max_nodes, "mip_rel_gap": 0.0})


def _program(objective: Floats, rows: csr_array, upper: Integers) -> Any:
    program, columns = highspy.HighsLp(), rows.tocsc()
    matrix = program.a_matrix_
    program.num_row_, program.num_col_ = matrix.num_row_, matrix.num_col_ = rows.shape
    matrix.start_, matrix.index_, matrix.value_ = columns.indptr, columns.indices, columns.data
    program.col_cost_ = objective
    program.col_lower_, program.col_upper_ = np.zeros(len(objective)), np.ones(len(objective))
    program.row_lower_, program.row_upper_ = np.full(len(upper), -np.inf), upper.astype(float)
    return program


def _solve(program: Any, options: dict[str, Any]) -> Optimum | None:
    """Solve on a new thread, where no KeyboardInterrupt can be raised inside the callback.

    HiGHS keeps a pool for each thread that calls it, so a new thread is also safe after a fork.
    """
    with thread_map(2) as run:
        [optimum] = run(_run, [program], [options])
    return optimum  # type: ignore[no-any-return]


def _run(program: Any, options: dict[str, Any]) -> Optimum | None:
    solver, events = highspy.Highs(), stop_events()  # type: ignore[no-untyped-call]

    def interrupt_if_stopped(call: Any) -> None:
        if any(event.is_set() for event in events):
            call.interrupt()

    for name, value in ({"output_flag": False} | options).items():
        solver.setOptionValue(name, value)
    solver.passModel(program)
    solver.cbSimplexInterrupt.subscribe(interrupt_if_stopped)
    solver.cbMipInterrupt.subscribe(interrupt_if_stopped)
    solver.run()
    solver.resetGlobalScheduler(False)  # Ends this thread's pool.
    if solver.getModelStatus() != highspy.HighsModelStatus.kOptimal:
        return None
    info, x = solver.getInfo(), np.array(solver.getSolution().col_value)
    return Optimum(x, info.objective_function_value, info.simplex_iteration_count)
