"""Mark the rows of a table that meet the summary rules of a saved explanation or segments."""

from argparse import Namespace
from pathlib import Path

import rankwise
from rankwise.cli import flags
from rankwise.cli.flags import Command
from rankwise.cli.messages import print_notes
from rankwise.cli.output import add_format_flags, check_outputs, write_rows
from rankwise.core.errors import InputError
from rankwise.core.notes import collect_warnings

HELP_ORDER = 20


def add_flags(parser: Command) -> None:
    parser.usage = "%(prog)s SAVED FILE [--out CSV] [options]"
    parser.add_argument("saved", type=Path, metavar="SAVED", help="a file written by --save")
    parser.add_argument("file", type=Path, metavar="FILE", help=flags.FILE_HELP)
    add_format_flags(parser, about="default csv", formats=("csv", "json"))
    flags.add_file_flags(parser)


def run(args: Namespace) -> None:
    from rankwise.reading.new_rows import with_types

    check_outputs(args, args.saved, args.file)
    ex = rankwise.load(args.saved)
    if not isinstance(ex, rankwise.Explanation | rankwise.Segments):
        raise InputError(
            f"{args.saved} holds no explanation. Make one with rankwise explain --save."
        )
    if ex.summary.is_empty():
        raise InputError(f"{args.saved} has no significant rule, so there is nothing to apply.")
    as_text = flags.read_untyped(args, ex._readings)
    table = with_types(as_text, ex._readings)
    with collect_warnings():  # They are among the notes.
        marks = ex.apply(table)
    if isinstance(ex, rankwise.Explanation):
        marks.columns = [f"{end}: {rule}" for end, rule in ex.summary.select("end", "rule").rows()]
    write_rows(args, as_text.frame.with_columns(marks))
    print_notes(dict.fromkeys([*table.notes, *ex.notes_on(table)]))
