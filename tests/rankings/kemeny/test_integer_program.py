import signal
import threading

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, linprog, milp
from scipy.sparse import csr_array

from rankwise.rankings.kemeny.integer_program import solve_integer, solve_linear


def packing(n, seed):
    """A problem with many equal optima. Which of them is found depends on the version of HiGHS."""
    rows = np.random.default_rng(seed).random((n, n)) < 0.3
    return -np.ones(n), csr_array(rows.astype(float)), rows.sum(axis=1) // 2


@pytest.mark.parametrize("seed", range(3))
def test_the_optimal_values_are_those_of_scipys_public_functions(seed):
    objective, rows, upper = problem = packing(16, seed)
    found = solve_linear(*problem, 1000)
    expected = linprog(*problem, bounds=(0, 1), method="highs-ds")
    assert found.value == pytest.approx(expected.fun) == objective @ found.x
    assert (rows @ found.x <= upper + 1e-9).all()
    assert solve_linear(*problem, 1) is None
    constraints = LinearConstraint(rows, ub=upper)
    expected = milp(objective, constraints=constraints, integrality=1, bounds=(0, 1))
    x = solve_integer(*problem, 1000).x.round()
    assert objective @ x == pytest.approx(expected.fun)
    assert (rows @ x <= upper).all()


def test_ctrl_c_ends_a_search_that_would_take_hours():
    problem, threads = packing(300, 0), threading.active_count()
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.3)
    try:
        with pytest.raises(KeyboardInterrupt):
            solve_integer(*problem, 10**9)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    assert threading.active_count() <= threads
