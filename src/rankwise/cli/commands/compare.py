"""Say how a ranking changed: who entered and left the top, and what marks the rows that moved."""

from argparse import Namespace
from typing import Any

import rankwise
from rankwise.cli import flags
from rankwise.cli.flags import Command
from rankwise.cli.output import (
    add_plot_flags,
    add_result_flags,
    add_row_flags,
    check_outputs,
    check_plot,
    report_rows,
    write_result,
)
from rankwise.core.errors import InputError
from rankwise.report.base import COMPARISON_ROWS

HELP_ORDER = 25

_NUMBERS = ("top", "movers", "max_length", "alpha", "n_jobs", "random_state")
_NAMES = ("id", "columns", "exclude", "categorical", "conditions")


def add_flags(parser: Command) -> None:
    parser.usage = (
        "%(prog)s OLD NEW --id COL [--score COL | --rank COL] [options]\n"
        "       %(prog)s FILE --id COL --before COL --after COL [options]"
    )
    parser.add_argument("files", nargs="+", metavar="FILE", help=flags.FILE_HELP)

    flag = parser.section("the rankings (by default, the row order)")
    about = "the column that names a row in both, or several that do so together"
    flag("--id", metavar="A,B", action="append", required=True, help=about)
    flag("--score", metavar="COL", help="rank both files by this column; high is the top")
    flag("--rank", metavar="COL", help="rank both files by this column; low is the top")
    flag("--before", metavar="COL", help="the first ranking's column; high is the top")
    flag("--after", metavar="COL", help="the second ranking's column")
    flag("--low-first", action="store_true", help="--before and --after hold ranks: low is the top")
    flag("--top", metavar="SIZE", help="rows (70) or a share (5%%, 0.05); default 5%%")

    flag = parser.section("rules for the risers and the fallers")
    flag("--movers", metavar="SIZE", help="how many of each to explain; default 5%%")
    flags.add_column_flags(flag)
    flag("--conditions", metavar="KINDS", action="append", help="all, or any of sets,dates,pairs")
    flag("--max-length", metavar="N|none", help="the most conditions in a rule; default 3")
    flag("--alpha", metavar="P", help="the highest p_adjusted that is significant; default 0.05")
    flag("--random-state", metavar="N", help="the seed of resamples; default 0")
    flag("--n-jobs", metavar="N", help="threads; default every core")

    flag = add_result_flags(
        parser,
        about="table is the summary; json and csv hold every move",
        saved="the comparison, for rankwise.load",
    )
    add_plot_flags(flag, "moves")
    add_row_flags(flag, COMPARISON_ROWS)
    flags.add_file_flags(parser)


def run(args: Namespace) -> None:
    from rankwise.reading.stream.folders import find_files

    options = _ranking(args) | flags.given_options(args, numbers=_NUMBERS, lists=_NAMES)
    rows = report_rows(args, COMPARISON_ROWS)
    inputs = [path for name in args.files for path in find_files([name])]
    check_plot(args, rankwise.Comparison)
    check_outputs(args, *inputs)
    files = [rankwise.scan_table(name, **flags.read_options(args)) for name in args.files]
    change = rankwise.compare(files[0], files[-1], progress=True, **options)
    write_result(args, change, lambda: change.moves, rows=rows)


def _ranking(args: Namespace) -> dict[str, Any]:
    """The `score` or the `rank` that the flags name."""
    pair = args.before, args.after
    if len(args.files) > 2:
        raise InputError(
            f"Give one file or two, not {len(args.files):,}. Put a glob in quotes, to keep it one."
        )
    if pair == (None, None) and len(args.files) == 2 and not args.low_first:
        return {"score": args.score, "rank": args.rank}
    if None in pair or args.score is not None or args.rank is not None:
        raise InputError(
            "Give two files with `score` or `rank`. Or name the two rankings' columns with both "
            "`before` and `after`, and add `low_first` if they hold ranks."
        )
    return {"rank" if args.low_first else "score": pair}
