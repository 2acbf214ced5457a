"""Minimise `objective @ x` for `rows @ x <= upper` and `0 <= x <= 1`, so that Ctrl-C can stop it.

scipy's `linprog` and `milp` cannot be interrupted, and one call can take many seconds. So this
calls HiGHS through highspy, which takes a callback. Import this module only when it is needed.
"""

from dataclasses import dataclass
from typing import Any

import highspy
import numpy as np
from scipy.sparse import csr_array

from rankwise.core.arrays import Floats, Integers
from rankwise.core.interrupts import stop_events
from rankwise.core.kernels import thread_map


@dataclass(frozen=True)
class Optimum:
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
