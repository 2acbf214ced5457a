import _thread
import ctypes
import signal
import time
from concurrent.futures import CancelledError

import numpy as np
import pytest
from numba.core import event

from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import kernel, thread_map

MINUTES = 2 * 10**9  # Steps that take over a minute.


@kernel
def count_to(n: int):
    total = 0
    for _ in range(n):
        check_interrupt()
        total += 1
    return total


@kernel
def two_arrays(n: int):
    return np.sin(np.arange(n)), np.zeros(1)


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


def test_ctrl_c_is_a_keyboard_interrupt_in_a_kernel_that_returns_several_arrays(ctrl_c_soon):
    two_arrays(1)
    ctrl_c_soon()
    with pytest.raises(KeyboardInterrupt):
        all(two_arrays(10**6) for _ in range(10**4))


def test_ctrl_c_in_a_callback_of_the_compiler_is_not_lost():
    class Interrupting(event.RecordingListener):
        def on_start(self, _):
            ctypes.CFUNCTYPE(None)(lambda: signal.default_int_handler(signal.SIGINT, None))()

    one = kernel(lambda: 1)
    with (
        event.install_listener("numba:llvm_lock", Interrupting()),
        pytest.raises(KeyboardInterrupt),
    ):
        one()
    assert one() == 1


def test_ctrl_c_that_does_not_wake_the_main_thread_still_stops_a_pool(ctrl_c_soon):
    finished = []

    def interrupt_and_count(n):
        time.sleep(0.1)
        _thread.interrupt_main(signal.SIGALRM)
        finished.append(count_to(n))

    with pytest.raises(KeyboardInterrupt), thread_map(2) as run:
        list(run(interrupt_and_count, [MINUTES]))
    assert not finished
