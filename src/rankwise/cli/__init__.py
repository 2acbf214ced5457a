"""The command line: run one of the commands in `commands/`, and turn errors into exit statuses."""

import gc
import logging
import os
import sys
from contextlib import suppress
from typing import NoReturn

from rankwise.cli.memory_limit import supervise_if_limited
from rankwise.cli.messages import advising_for, as_flags, print_message
from rankwise.cli.parser import build_parser
from rankwise.core.errors import RankwiseError


def run(argv: list[str]) -> int:
    """Run one command and return its exit status."""
    command = None
    try:
        args = build_parser(*argv[:1]).parse_args(argv)
        command = args.parser
        with advising_for(command):
            args.run(args)
        sys.stdout.flush()
    except RankwiseError as error:
        status, message = 2, f"Error: {as_flags(str(error), command)}"
    except KeyboardInterrupt:
        status, message = 130, "Stopped."
    except BrokenPipeError:  # The reader closed the pipe, as with `| head`.
        return 141
    except MemoryError:
        advice = "Give fewer rows, columns or labels, or free some memory."
        status, message = 2, f"Error: Out of memory. {advice}"
    except OSError as error:  # Such as a full disk under standard error.
        place = f" ({error.filename})" if error.filename else ""
        reason = error.strerror or error
        status, message = 2, f"Error: The system refused to read or write{place}: {reason}."
    else:
        return 0
    with suppress(OSError):  # If standard error fails too, the status still tells.
        print_message(message)
    return status


def main() -> NoReturn:
    """The entry point of the `rankwise` program."""
    # Importing numba creates many objects but no garbage. Garbage collection, during the run and
    # again at exit, would take a fifth of a short command's time.
    gc.set_threshold(1_000_000)
    logging.disable(logging.ERROR)  # Dask logs tracebacks for errors that we report in one line.
    _replace_closed_streams()
    supervise_if_limited()
    status = run(sys.argv[1:])
    gc.freeze()
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except (
            OSError
        ):  # What could not be written is still buffered, and would fail again at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(status)


def _replace_closed_streams() -> None:
    """Open the null device in place of each closed standard stream, so no file takes its number.

    Writing a result to a closed standard output still fails. Notes to a closed standard error are
    dropped, where `print` would send them to standard output.
    """
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, os.O_WRONLY if name == "stderr" else os.O_RDONLY), number)
            os.set_inheritable(number, True)  # Worker processes need it too.
            if name != "stdin":
                setattr(sys, name, os.fdopen(number, "w", errors="replace", closefd=False))
