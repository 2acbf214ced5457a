"""Compile kernels (numba functions on plain arrays), and run them on threads."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from numbers import Integral
from typing import Any, TypeVar, cast

import numba

from rankwise.core.errors import InputError
from rankwise.core.interrupts import stop_events, stop_on
from rankwise.core.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])
Map = Callable[..., Iterable[Any]]


def kernel(function: Function) -> Function:
    """Compile `function` on first use, for this CPU, to run without the GIL."""
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    compiled._cache = KernelCache(compiled)
    return cast(Function, compiled)


def count_threads(n_jobs: int | None) -> int:
    """The number of threads for `n_jobs`. None and -1 mean every core, and -2 all but one."""
    if n_jobs is None:
        n_jobs = -1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(
            f"`n_jobs={n_jobs!r}` is not a number of threads. Give 1 or more, or -1 for every core."
        )
    if n_jobs > 0:
        return int(n_jobs)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, (cores or 1) + 1 + int(n_jobs))


@contextmanager
def thread_map(n_threads: int) -> Iterator[Map]:
    """Yield a `map` that runs on a pool of threads.

    An interrupt or an error cancels the calls still waiting, and stops the running ones at their
    next `check_interrupt()`.

    numba's own `prange` is avoided: its threading layers abort after a fork or under threads.
    """
    if n_threads == 1:
        yield map
        return
    stop = threading.Event()
    pool = ThreadPoolExecutor(n_threads, initializer=stop_on, initargs=(*stop_events(), stop))
    try:
        yield pool.map
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
