"""The command line. Each command parses its flags, calls the library and prints.

Commands import the library only once they run, so that --help answers at once.
"""

import gc
import logging
import os
import sys
from argparse import ArgumentParser
from typing import NoReturn

import rankwise
from rankwise.cli.commands import apply, consensus, demo, evaluate, explain, fit, predict
from rankwise.cli.output import say
from rankwise.core.errors import InputError, RankwiseError

COMMANDS = {
    "explain": explain,
    "apply": apply,
    "fit": fit,
    "predict": predict,
    "evaluate": evaluate,
    "consensus": consensus,
    "demo": demo,
}


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See {self.prog} --help.")


def _parser() -> ArgumentParser:
    parser = _Parser("rankwise", description=rankwise.__doc__)
    parser.add_argument("--version", action="version", version=f"rankwise {rankwise.__version__}")
    parser.set_defaults(run=lambda _: parser.print_help())
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, module in COMMANDS.items():
        about = module.__doc__
        command = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        command.set_defaults(run=module.run)
        module.add_flags(command)
    return parser


def run(argv: list[str]) -> int:
    """Run one command and return its exit status."""
    try:
        args = _parser().parse_args(argv)
        args.run(args)
        sys.stdout.flush()
    except RankwiseError as error:
        say("Error", str(error))
        return 2
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # The reader has enough, as with `| head`.
        return 141
    except MemoryError:
        say("Error", "Out of memory. Give fewer rows, columns or labels, or free some memory.")
        return 2
    except OSError as error:  # Such as a full disk under standard output, or under numba's cache.
        place = f" ({error.filename})" if error.filename else ""
        say("Error", f"The system refused to read or write{place}: {error.strerror or error}.")
        return 2
    return 0


def main() -> NoReturn:
    # Importing numba makes many objects and no garbage. Collecting it, during the run and again at
    # exit, would take a fifth of a short command's time.
    gc.set_threshold(1_000_000)
    logging.disable(logging.ERROR)  # Dask logs tracebacks for faults that we name in one line.
    status = run(sys.argv[1:])
    gc.freeze()
    if status:  # What could not be written is still buffered, and would fail again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)
