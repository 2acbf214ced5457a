"""Learn to rank labels from a table of rows and their rankings, and save the model."""

from argparse import Namespace
from pathlib import Path

import rankwise
from rankwise.cli import flags
from rankwise.cli.flags import Command
from rankwise.cli.messages import print_notes
from rankwise.cli.output import check_outputs, write_view
from rankwise.cli.ranking_flags import (
    USAGE,
    WEIGHT_HELP,
    add_training_flags,
    make_rankers,
    read_training_data,
)
from rankwise.core.errors import InputError
from rankwise.core.notes import collect_warnings
from rankwise.core.wording import counted, listed
from rankwise.core.writing import is_standard_output

HELP_ORDER = 30

_NAMES_WIDTH = 130  # With their count, the names fill about two lines.


def add_flags(parser: Command) -> None:
    parser.usage = f"%(prog)s FILE {USAGE} --out MODEL [options]"
    parser.add_argument("--out", type=Path, metavar="MODEL", required=True, help="save it here")
    parser.add_argument("--weight", metavar="COL", help=WEIGHT_HELP)
    parser.add_argument("--group", metavar="COL", help="hold out rows with one value here together")
    add_training_flags(parser, method_help="one of")
    flags.add_file_flags(parser)


def run(args: Namespace) -> None:
    from rich.console import Group

    from rankwise.core.kernels import count_threads
    from rankwise.core.progress import show_progress
    from rankwise.report.terminal import plain

    check_outputs(args, args.file)
    n_jobs = flags.number("n_jobs", args.n_jobs)
    rankers = make_rankers(args, n_jobs=n_jobs)
    count_threads(n_jobs)  # Refuses a bad value, even for a method that uses no threads.
    if len(rankers) > 1:
        raise InputError("A model has one `method`. To compare several, use rankwise evaluate.")
    [(method, ranker)] = rankers.items()
    rankings = read_training_data(args)
    print_notes(rankings.notes)  # Printed early, so the user can stop and change a flag.
    X, Y = rankings.X, rankings.S if method == "scores" and rankings.S is not None else rankings.Y
    with show_progress(True), collect_warnings() as notes:
        ranker.fit(X, Y, sample_weight=rankings.weights, groups=rankings.groups)
        rankwise.save(ranker, args.out)
    print_notes(notes)
    if is_standard_output(args.out):  # Any text would become a part of the model.
        return

    lines = [
        f"Fitted {method} to {counted(len(X), 'row')}, and saved it as {args.out}.",
        _named(Y.columns, "label"),
        _named(X.columns, "feature"),
    ]
    write_view(lambda screen: Group(*map(plain, lines)))


def _named(names: list[str], noun: str) -> str:
    most = max((n for n in range(1, 13) if len(listed(names, n)) <= _NAMES_WIDTH), default=1)
    return f"{counted(len(names), noun)}: {listed(names, most)}"
