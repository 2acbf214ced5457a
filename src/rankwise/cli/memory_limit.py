"""End with a message and status 2 when a library crashes because it is refused memory.

polars and other compiled libraries abort the process then, which only another process can report.
"""

import os
import signal
import sys

_OWN_STATUSES = (0, 2, 130, 141)


def supervise_if_limited() -> None:
    """Under a limit such as `ulimit -v`, return in a child process, and report how that ends.

    With no limit, the system seldom refuses memory: it kills a process that takes too much.
    """
    if sys.platform == "win32":
        return
    import resource

    limits = {resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)}
    limits.discard(resource.RLIM_INFINITY)
    if not limits or not (child := os.fork()):
        return
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the child from the terminal.
    for passed_on in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(passed_on, lambda number, _: os.kill(child, number))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status < 0 and -status not in (signal.SIGABRT, signal.SIGSEGV):
        status = 128 - status
    elif status not in _OWN_STATUSES:
        status = 2
        print(
            f"Error: Out of memory, most likely: the command crashed under a limit of "
            f"{min(limits) / 1e9:,.1f} GB. Raise the limit, or give fewer rows, columns or labels.",
            file=sys.stderr,
            flush=True,
        )
    os._exit(status)
