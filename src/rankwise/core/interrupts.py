"""Let Ctrl-C stop compiled code, on the main thread and on the threads that work for it.

Python handles a signal only between its own instructions, and only on the main thread. So a kernel
that can run for long calls `check_interrupt()` in its outer loops.
"""

import ctypes
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_TICK_BITS = 26  # A tick is 2**26 nanoseconds, or 67 milliseconds.
_TICK_KEY = "rankwise_tick_key"  # Each thread stores the tick of its last check under this key.

_thread = threading.local()


def stop_events() -> tuple[threading.Event, ...]:
    """The events that cancel this thread's work: one for each pool that it works for."""
    return getattr(_thread, "events", ())


def stop_on(*events: threading.Event) -> None:
    """Cancel this thread's work as soon as one of `events` is set."""
    _thread.events = events


def raise_if_stopped() -> None:
    """Raise if this thread's work is cancelled. On the main thread, Python runs signal handlers."""
    if any(event.is_set() for event in stop_events()):
        raise CancelledError


@contextmanager
def keeping_interrupts() -> Iterator[None]:
    """Python only prints a Ctrl-C that arrives in a callback from LLVM, so raise it again."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    lost: list[BaseException] = []
    report = sys.unraisablehook

    def keep_interrupt(ignored: Any) -> None:
        if isinstance(ignored.exc_value, KeyboardInterrupt):
            lost.append(ignored.exc_value)
        else:
            report(ignored)

    sys.unraisablehook = keep_interrupt
    try:
        yield
    finally:
        sys.unraisablehook = report
        if lost:
            raise lost[0]


@intrinsic  # type: ignore[untyped-decorator]
def check_interrupt(_: Any) -> Any:
    """In a kernel, raise KeyboardInterrupt after Ctrl-C, or CancelledError in a cancelled pool.

    A call only reads the clock, which takes about 30 nanoseconds. Once in each tick it also takes
    the GIL and calls `raise_if_stopped`. The clock never changes a result.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        with builder.if_then(_is_new_tick(context, builder), likely=False):
            python = context.get_python_api(builder)
            gil = python.gil_ensure()
            name = context.insert_const_string(builder.module, __name__)
            module = _call(builder, "PyImport_ImportModule", python.pyobj, name)
            with builder.if_then(cgutils.is_not_null(builder, module)):
                python.decref(python.call_method(module, "raise_if_stopped"))
                python.decref(module)
            raised = cgutils.is_not_null(builder, python.err_occurred())
            python.gil_release(gil)
            with builder.if_then(raised, likely=False):
                context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return types.none(), generate


def _is_new_tick(context: Any, builder: Any) -> Any:
    """Whether the clock has ticked since this thread last asked. These calls need no GIL."""
    int32, int64, pointer = ir.IntType(32), ir.IntType(64), cgutils.voidptr_t
    if sys.version_info >= (3, 13):
        slot = cgutils.alloca_once(builder, int64)
        _call(builder, "PyTime_MonotonicRaw", int32, slot)
        now = builder.load(slot)
    else:
        now = _call(builder, "_PyTime_GetMonotonicClock", int64)
    tick = builder.inttoptr(builder.lshr(now, int64(_TICK_BITS)), pointer)
    key = context.get_c_value(builder, ir.IntType(8), _TICK_KEY)
    is_new = builder.icmp_unsigned("!=", tick, _call(builder, "PyThread_tss_get", pointer, key))
    with builder.if_then(is_new, likely=False):
        _call(builder, "PyThread_tss_set", int32, key, tick)
    return is_new


def _call(builder: Any, name: str, returns: Any, *args: Any) -> Any:
    kind = ir.FunctionType(returns, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _create_tick_key() -> None:
    key = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_tss_alloc", ctypes.pythonapi))()
    ctypes.pythonapi.PyThread_tss_create(ctypes.c_void_p(key))
    binding.add_symbol(_TICK_KEY, key)


_create_tick_key()
