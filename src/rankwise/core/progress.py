"""Show the progress of a long call on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

Progress = Callable[[str, float], None]  # Takes a description of the step, and the share done.

_QUIET_SECONDS = 0.5  # A call that is shorter than this shows no bar.


def no_progress(doing: str, share: float) -> None:
    """Show nothing."""


@contextmanager
def show_progress(enabled: bool) -> Iterator[Progress]:
    """Yield a `Progress`, which draws a bar on a terminal if the call runs for a while."""
    if not enabled or sys.stderr is None:
        yield no_progress
        return
    from rankwise.core.kernels import announce_compiling  # Reading a file needs no numba.

    with ExitStack() as stack:
        stack.enter_context(announce_compiling())
        yield _Bar(stack)


class _Bar:
    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._due: float | None = None
        self._update: Callable[..., None] | None = None

    def __call__(self, doing: str, share: float) -> None:
        self._due = self._due or time.monotonic() + _QUIET_SECONDS
        if time.monotonic() >= self._due:
            self._update = self._update or self._start()
            self._update(description=doing, completed=share)

    def _start(self) -> Callable[..., None]:
        from rich import console, progress

        stderr = console.Console(stderr=True)
        bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            console=stderr,
            transient=True,
            redirect_stdout=False,
            disable=not (stderr.is_terminal or stderr.is_jupyter),
        )
        return partial(self._stack.enter_context(bar).update, bar.add_task("", total=1))
