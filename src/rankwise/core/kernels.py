"""Compile kernels (numba functions on plain arrays), and run them on threads."""

import inspect
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property, update_wrapper
from numbers import Integral
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable, typeof_impl

from rankwise.core.errors import InputError
from rankwise.core.interrupts import keeping_interrupts, stop_events, stop_on
from rankwise.core.kernel_cache import COMPILER_LOCK, KernelCache
from rankwise.core.signatures import MisfitError, Signature, call_converted, read_signature

Function = TypeVar("Function", bound=Callable[..., Any])
Map = Callable[..., Iterable[Any]]

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}

imported_kernels: list["Kernel"] = []


def kernel(function: Function) -> Function:
    """Compile `function` on first use, for this CPU, to run without the GIL, and cache the code.

    It is compiled once, for the types in its annotations (see `core/signatures.py`).
    """
    if numba.config.DISABLE_JIT:
        return function
    imported_kernels.append(Kernel(function))
    return cast(Function, imported_kernels[-1])


def inner_kernel(function: Function) -> Function:
    """A part of the kernels that call it, compiled with them for the types that they pass.

    Python code must not call it, because it would run as slow Python.
    """
    return cast(Function, register_jitable(**_OPTIONS)(function))


class Kernel:
    """What `numba.njit(signature, cache=True)` makes, but it waits for the first use.

    Attributes:
        untyped: Takes arrays that cannot be converted, and is compiled for their types. The
            tests fail if it is ever used (`tests/signatures.py`).
    """

    __wrapped__: Callable[..., Any]
    __name__: str

    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function)
        self.untyped: Any = numba.njit(nogil=True, **_OPTIONS)(function)
        self._dispatcher: Any = None

    @cached_property
    def signature(self) -> Signature:
        return read_signature(self.__wrapped__)

    def compile(self) -> Any:
        """Load or compile the code, and return numba's function."""
        with COMPILER_LOCK, keeping_interrupts():
            if self._dispatcher is None:
                dispatcher: Any = numba.njit(nogil=True, **_OPTIONS)(self.__wrapped__)
                self.cache = KernelCache(dispatcher, self.signature)
                self._code = dispatcher.compile(self.signature)
                dispatcher.disable_compile()
                self._dispatcher = dispatcher
        return self._dispatcher

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        dispatcher = self._dispatcher or self.compile()
        try:
            try:
                return dispatcher(*args, **kwargs)
            except TypeError:  # An array has another dtype or layout, or is read-only.
                args = inspect.signature(self).bind(*args, **kwargs).args if kwargs else args
            return call_converted(self._code, args, self.signature)
        except MisfitError:
            return self.untyped(*args)
        except SystemError as error:  # numba wraps Ctrl-C so, if a kernel returns several arrays.
            cause: BaseException = error
            while isinstance(cause, SystemError) and cause.__cause__:
                cause = cause.__cause__
            raise cause from None

    def __reduce__(self) -> str:
        return self.__name__


@typeof_impl.register(Kernel)  # type: ignore[untyped-decorator]
def _type_of_kernel(called: Kernel, _: Any) -> Any:
    """Let one kernel call another."""
    return numba.typeof(called.compile())


def on_compiling(show: Callable[[str | None], None]) -> AbstractContextManager[None]:
    """Inside this block, call `show` with the folder of each kernel that is not in the cache.

    When that kernel is compiled, `show` is called with None.
    """
    listening: AbstractContextManager[None] = event.install_listener("numba:compile", _Relay(show))
    return listening


class _Relay(event.Listener):  # type: ignore[misc]
    """Leaves out what numba compiles as a part of a kernel. It compiles one kernel at a time."""

    def __init__(self, show: Callable[[str | None], None]) -> None:
        self._show, self._depth = show, 0

    def on_start(self, started: Any) -> None:
        self._depth += 1
        if self._depth == 1:
            self._show(Path(inspect.getfile(started.data["dispatcher"].py_func)).parent.name)

    def on_end(self, _: Any) -> None:
        self._depth = max(self._depth - 1, 0)  # The block may begin while another thread compiles.
        if not self._depth:
            self._show(None)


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

    def run(function: Callable[..., Any], *iterables: Iterable[Any]) -> Iterator[Any]:
        calls = zip(*iterables, strict=False)
        return _results(deque(pool.submit(function, *args) for args in calls))

    try:
        yield run
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def _results(futures: deque[Future[Any]]) -> Iterator[Any]:
    """Wait in short steps, because a signal that another thread receives does not end a wait."""
    while futures:
        while not futures[0].done():
            with suppress(TimeoutError):
                futures[0].exception(timeout=0.1)
        yield futures.popleft().result()
