import signal
from concurrent.futures import CancelledError

import pytest

from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import kernel, thread_map

MINUTES = 2 * 10**9  # Steps that take over a minute.


@kernel
def count_to(n):
    total = 0
    for _ in range(n):
        check_interrupt()
        total += 1
    return total


@pytest.fixture
def ctrl_c_soon():
    assert count_to(3) == 3  # Compiles.
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    yield lambda: signal.setitimer(signal.ITIMER_REAL, 0.2)
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, before)


@pytest.mark.parametrize(("outer", "inner"), [(1, 1), (2, 1), (1, 2), (2, 2)])
def test_ctrl_c_stops_a_kernel_on_every_thread(ctrl_c_soon, outer, inner):
    outcomes = []

    def count(n):
        try:
            outcomes.append(count_to(n))
        except BaseException as error:
            outcomes.append(type(error))
            raise

    def count_twice(n):
        with thread_map(inner) as run:
            list(run(count, [n, n]))

    ctrl_c_soon()
    with pytest.raises(KeyboardInterrupt), thread_map(outer) as run:
        list(run(count_twice, [MINUTES] * 3))
    assert set(outcomes) == {KeyboardInterrupt if outer == inner == 1 else CancelledError}
    with thread_map(outer) as run:
        assert list(run(count_to, [5, 10**6])) == [5, 10**6]
