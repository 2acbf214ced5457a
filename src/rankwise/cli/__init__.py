"""The command line: run one of the commands in `commands/`, and turn errors into exit statuses."""

import gc
import logging
import os
import sys
from typing import NoReturn

from rankwise.cli.messages import print_message
from rankwise.cli.parser import build_parser
from rankwise.core.errors import RankwiseError


def run(argv: list[str]) -> int:
    """Run one command and return its exit status."""
    try:
        args = build_parser().parse_args(argv)
        args.run(args)
        sys.stdout.flush()
    except RankwiseError as error:
        print_message("Error", str(error))
        return 2
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # The reader closed the pipe, as with `| head`.
        return 141
    except MemoryError:
        print_message(
            "Error", "Out of memory. Give fewer rows, columns or labels, or free some memory."
        )
        return 2
    except OSError as error:  # Such as a full disk under standard output, or under numba's cache.
        place = f" ({error.filename})" if error.filename else ""
        print_message(
            "Error", f"The system refused to read or write{place}: {error.strerror or error}."
        )
        return 2
    return 0


def main() -> NoReturn:
    """The entry point of the `rankwise` program."""
    # Importing numba creates many objects but no garbage. Garbage collection, during the run and
    # again at exit, would take a fifth of a short command's time.
    gc.set_threshold(1_000_000)
    logging.disable(logging.ERROR)  # Dask logs tracebacks for errors that we report in one line.
    status = run(sys.argv[1:])
    gc.freeze()
    if status:  # What could not be written is still buffered, and would fail again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)
