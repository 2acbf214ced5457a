"""Compile kernels (numba functions on plain arrays), and run them on threads."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property
from numbers import Integral
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.registry import CPUDispatcher

from rankwise.core.errors import InputError
from rankwise.core.interrupts import stop_events, stop_on
from rankwise.core.kernel_cache import KernelCache
from rankwise.core.signatures import Converted, MisfitError, Signature, read_signature, widens_to

Function = TypeVar("Function", bound=Callable[..., Any])
Map = Callable[..., Iterable[Any]]

imported_kernels: list["Kernel"] = []


class _Dispatcher(CPUDispatcher):  # type: ignore[misc]
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """numba turns Ctrl-C into a SystemError in a kernel that returns a tuple of arrays."""
        try:
            return super().__call__(*args, **kwargs)
        except SystemError as error:
            cause: BaseException = error
            while isinstance(cause, SystemError) and cause.__cause__:
                cause = cause.__cause__
            raise cause from None

    def _compilation_chain_init_hook(self) -> None:
        """Kernels use no extension of numba, so do not search the installed packages for one."""

    def compile(self, signature: Any) -> Any:
        """Python only prints a Ctrl-C that arrives in a callback from LLVM, so raise it again."""
        if threading.current_thread() is not threading.main_thread():
            return super().compile(signature)
        lost: list[BaseException] = []
        report = sys.unraisablehook

        def keep_interrupt(ignored: Any) -> None:
            if isinstance(ignored.exc_value, KeyboardInterrupt):
                lost.append(ignored.exc_value)
            else:
                report(ignored)

        sys.unraisablehook = keep_interrupt
        try:
            return super().compile(signature)
        finally:
            sys.unraisablehook = report
            if lost:
                raise lost[0]


class Kernel(_Dispatcher):
    """A numba function that is compiled for one signature, which its annotations give.

    A call that does not fit them still works, because numba then compiles for its types. The tests
    fail if that happens (`tests/signatures.py`).
    """

    @cached_property
    def signature(self) -> Signature:
        return read_signature(self.py_func)

    @property
    def cache(self) -> KernelCache:
        return cast(KernelCache, self._cache)

    def _compile_for_args(self, *args: Any) -> Any:
        """numba asks for a function to call, if no loaded code has exactly the types of `args`."""
        try:
            converted = Converted(args, self.signature)
        except MisfitError:
            return super()._compile_for_args(*args)
        loaded = self.overloads.get(self.signature)
        compiled = loaded.entry_point if loaded else self.compile(self.signature)
        return lambda *_: converted.pass_to(compiled)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """numba asks how another kernel, which it is compiling, can call this one."""
        _, given = self.fold_argument_types(args, kws)
        with suppress(MisfitError):
            if widens_to(given, self.signature, self.typingctx):
                args, kws = self.signature, {}
        return super().get_call_template(args, kws)


def kernel(function: Function) -> Function:
    """Compile `function` on first use, for this CPU, to run without the GIL.

    It is compiled once, for the types in its annotations (see `core/signatures.py`).
    """
    compiled = _compile_on_first_use(function, Kernel)
    if isinstance(compiled, Kernel):
        imported_kernels.append(compiled)
    return cast(Function, compiled)


def inner_kernel(function: Function) -> Function:
    """A part of the kernels that call it, compiled with them for the types that they pass.

    Python code must not call it, because each new type would compile it again.
    """
    return cast(Function, _compile_on_first_use(function, _Dispatcher))


def _compile_on_first_use(function: Callable[..., Any], kind: type[_Dispatcher]) -> Any:
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    if isinstance(compiled, CPUDispatcher):  # It is not with NUMBA_DISABLE_JIT.
        compiled.__class__ = kind
        compiled._cache = KernelCache(compiled)
    return compiled


def announce_compiling() -> AbstractContextManager[None]:
    """Inside this block, say on standard error that a kernel is being compiled."""
    listening: AbstractContextManager[None] = event.install_listener("numba:compile", _Notice())
    return listening


class _Notice(event.Listener):  # type: ignore[misc]
    printed = False  # The notice is printed once for each process.

    def on_start(self, _: Any) -> None:
        if not self.printed:
            type(self).printed = True
            with suppress(OSError):
                sys.stderr.write("Compiling for this machine. Only a first run waits for this.\n")

    def on_end(self, _: Any) -> None:
        """Print nothing when compiling ends."""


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
