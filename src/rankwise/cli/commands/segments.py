"""Find plain rules for the kinds of row that rank the labels differently."""

from argparse import Namespace

import rankwise
from rankwise.cli import flags
from rankwise.cli.flags import Command
from rankwise.cli.output import (
    add_plot_flags,
    add_result_flags,
    check_outputs,
    check_plot,
    write_result,
)
from rankwise.cli.ranking_flags import (
    USAGE,
    WEIGHT_HELP,
    add_feature_flags,
    add_ranking_flags,
    read_rankings,
)

HELP_ORDER = 68

_NUMBERS = ("max_length", "alpha", "min_rows", "max_segments", "n_jobs")


def add_flags(parser: Command) -> None:
    parser.usage = f"%(prog)s FILE {USAGE} [options]"
    parser.add_argument("--weight", metavar="COL", help=WEIGHT_HELP)
    flags.add_weight_kind_flag(parser.add_argument)
    add_ranking_flags(parser)
    add_feature_flags(parser)

    flag = parser.section("the search")
    flag("--columns", metavar="A,B", action="append", help="use only these columns in rules")
    flag("--group", metavar="COL", help="rows with the same value here are not independent")
    flag("--max-length", metavar="N", help="the most conditions in a rule; default 2")
    flag("--alpha", metavar="P", help="the chance of a finding if no rows differ; default 0.05")
    flag("--min-rows", metavar="N", help="the fewest rankings in a segment; default 10")
    flag("--max-segments", metavar="N", help="default 10")
    flag("--n-jobs", metavar="N", help="cores to use; default all")

    flag = add_result_flags(
        parser,
        about="csv is the summary; json also has conditions and SQL",
        saved="the rules, for rankwise apply",
    )
    add_plot_flags(flag, "orders")
    flags.add_file_flags(parser)


def run(args: Namespace) -> None:
    import polars as pl

    from rankwise.reading.table import Table

    check_plot(args, rankwise.Segments)
    check_outputs(args, args.file)
    options = flags.given_options(args, numbers=_NUMBERS)
    data = read_rankings(args, features=True)
    X = Table(data.X, data.notes, _originals=data._originals)
    weights = None if data.weights is None else pl.Series(data.weight_name, data.weights)
    options["weight_kind"] = args.weight_kind or ("counts" if data.weights_are_counts else None)
    options["columns"] = flags.names(args.columns) or None
    found = rankwise.segments(
        X, data.Y, sample_weight=weights, groups=data.groups, progress=True, **options
    )
    write_result(args, found, lambda: found.summary)
