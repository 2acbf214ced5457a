"""Learn to rank labels from a table of rows and their rankings, and save the model."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import rankwise
from rankwise.cli import flags
from rankwise.cli.output import check_outputs, deliver, say_notes
from rankwise.cli.rankings import USAGE, WEIGHT_HELP
from rankwise.cli.training import add_training_flags, make_rankers, read_examples
from rankwise.core.errors import InputError
from rankwise.core.wording import counted, listed


def add_flags(parser: ArgumentParser) -> None:
    parser.usage = f"%(prog)s FILE {USAGE} --out MODEL [options]"
    parser.add_argument("--out", type=Path, metavar="MODEL", required=True, help="save it here")
    parser.add_argument("--weight", metavar="COL", help=WEIGHT_HELP)
    add_training_flags(parser, method_help="one of")
    flags.add_file_flags(parser)


def run(args: Namespace) -> None:
    from rankwise.core.kernels import count_threads
    from rankwise.core.progress import show_progress

    check_outputs([args.file], out=args.out)
    rankers = make_rankers(args, n_jobs=flags.number("n_jobs", args.n_jobs))
    count_threads(flags.number("n_jobs", args.n_jobs))  # Also for a method that has no threads.
    if len(rankers) > 1:
        raise InputError("A model has one `method`. To compare several, use rankwise evaluate.")
    [(method, ranker)] = rankers.items()
    examples = read_examples(args)
    say_notes(examples.notes)  # Before the wait, since they may call for other flags.
    X, Y = examples.X, examples.Y
    with show_progress(True):
        ranker.fit(X, Y, sample_weight=examples.weights)
    rankwise.save(ranker, args.out)

    deliver(
        f"Fitted {method} to {counted(len(X), 'row')}, and saved it as {args.out}.\n"
        f"{counted(Y.width, 'label')}: {listed(Y.columns, most=12)}\n"
        f"{counted(X.width, 'feature')}: {listed(X.columns, most=12)}\n",
        None,
    )
