"""Know which thread pools a forked process has lost, so that it never waits for them.

A fork copies a pool but not its threads. Our own pools last for one call, so they are safe. Those
of polars, joblib and OpenMP last as long as the process, and polars cannot work without its pool.
"""

import os
import threading
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

from rankwise.core.errors import RankwiseError

_POLARS_THREADS = (*(b"polars-%d" % digit for digit in range(10)), b"async-executor-")
_JOBLIB_THREAD = "ExecutorManagerThread"

_at_last_fork: set[str] = set()
_lost: set[str] = set()  # The libraries whose threads stayed behind in a parent process.


def check_polars_works() -> None:
    """Raise an error if polars would hang. A public call that uses polars does this first."""
    if "polars" in _lost:
        raise RankwiseError(
            "This call needs polars, which hangs in a process that was forked after polars "
            'had run. Start the workers with multiprocessing.get_context("spawn") or "forkserver", '
            "or use joblib. A ranker that is given NumPy arrays of numbers works after a fork too."
        )


def lost_joblib_workers() -> bool:
    """Whether joblib would wait for worker processes that belong to a parent process."""
    return "joblib" in _lost


def openmp_after_fork() -> AbstractContextManager[object]:
    """In a forked process, keep a user's estimator to one OpenMP thread. More could hang."""
    if "openmp" not in _lost:
        return nullcontext()
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, "openmp")  # type: ignore[no-any-return]


def _note_running_pools() -> None:
    """polars does not say whether its pool has started, but Linux lists the threads by name."""
    running = {"joblib" for thread in threading.enumerate() if thread.name == _JOBLIB_THREAD}
    with suppress(OSError):
        for task in Path("/proc/self/task").iterdir():
            with suppress(OSError):  # The thread may have just ended.
                if (task / "comm").read_bytes().startswith(_POLARS_THREADS):
                    running.add("polars")
                    break
    global _at_last_fork
    _at_last_fork = running


def watch_forks() -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=_note_running_pools,
            after_in_child=lambda: _lost.update(_at_last_fork, ["openmp"]),
        )
