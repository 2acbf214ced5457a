"""Mark the rows of a table that meet the summary rules of a saved explanation."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import rankwise
from rankwise.cli import flags
from rankwise.cli.output import check_outputs, deliver, say_notes
from rankwise.core.errors import InputError


def add_flags(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s SAVED FILE [--out CSV] [options]"
    parser.add_argument("saved", type=Path, metavar="SAVED", help="what explain --save wrote")
    parser.add_argument("file", type=Path, metavar="FILE", help=flags.FILE_HELP)
    parser.add_argument("--out", type=Path, metavar="CSV", help="write here")
    flags.add_file_flags(parser)


def run(args: Namespace) -> None:
    from rankwise.report.safety import to_csv

    check_outputs([args.saved, args.file], out=args.out)
    ex = rankwise.load(args.saved)
    if not isinstance(ex, rankwise.Explanation):
        raise InputError(
            f"{args.saved} holds no explanation. Make one with rankwise explain --save."
        )
    if ex.summary.is_empty():
        raise InputError(f"{args.saved} has no significant rule, so there is nothing to apply.")
    table = flags.read_file(args, text=ex.text_columns(), strict=[])
    marks = ex.apply(table)
    marks.columns = [f"{end}: {rule}" for end, rule in ex.summary.select("end", "rule").rows()]
    rows = flags.read_as_spelled(args, table.frame)
    deliver(to_csv(rows.with_columns(marks)), args.out, "CSV")
    say_notes([*table.notes, *ex.notes_on(table)])
