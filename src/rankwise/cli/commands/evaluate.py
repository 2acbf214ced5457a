"""Measure how well rankings can be predicted, by repeated cross-validation."""

from argparse import Namespace
from functools import partial
from pathlib import Path

import rankwise
from rankwise.cli import flags
from rankwise.cli.flags import Command
from rankwise.cli.messages import print_notes
from rankwise.cli.output import (
    add_plot_flags,
    add_result_flags,
    check_outputs,
    check_plot,
    check_save_rows,
    to_csv,
    write_output,
    write_result,
)
from rankwise.cli.ranking_flags import USAGE, add_training_flags, make_rankers, read_training_data
from rankwise.core.errors import InputError
from rankwise.core.notes import Note, collect_warnings

HELP_ORDER = 50

_NUMBERS = ("repeats", "folds", "random_state", "n_jobs")


def add_flags(parser: Command) -> None:
    parser.usage = f"%(prog)s FILE {USAGE} [options]"
    add_training_flags(parser, method_help="one or more, with commas, of")

    flag = parser.section("the cross-validation")
    flag(
        "--missing",
        metavar="0,0.3",
        action="append",
        help="shares of labels to delete from the training rows; default 0",
    )
    flag("--repeats", metavar="N", help="default 5")
    flag("--folds", metavar="N", help="default 10")
    flag("--group", metavar="COL", help="keep rows with the same value here in one fold")
    flag("--scheduler", metavar="ADDRESS", help="a Dask cluster, whose workers run the folds")
    flag(
        "--sureness",
        type=str.lower,
        choices=("reliability", "theta"),
        default="reliability",
        help="the measure that sorts rows in the accuracy-rejection curves; default reliability",
    )

    flags.add_cost_flags(parser, "mean costs for the frontier, with commas; default 11 even steps")

    flag = add_result_flags(
        parser,
        about="csv is the summary, or with --costs the frontier; json holds every fold",
        saved="the evaluation, for rankwise.load",
    )
    add_plot_flags(flag, "scores (default), missing, rejection or frontier")
    flag("--save-rows", action="store_true", help="keep each row's results in the file of --save")
    flag("--curves", type=Path, metavar="PATH", help="also write accuracy-rejection curves, as CSV")
    flags.add_file_flags(parser)


def run(args: Namespace) -> None:
    check_plot(args, rankwise.Evaluation)
    check_outputs(args, args.file)
    check_save_rows(args)
    settings = flags.given_options(args, texts=("sureness", "scheduler"), numbers=_NUMBERS)
    if rates := flags.names(args.missing):
        settings["missing"] = [flags.number("missing", rate) for rate in rates]
    settings["costs"] = flags.costs(args.costs)
    if args.budget is not None:
        settings["budget"] = [flags.number("budget", one) for one in args.budget.split(",")]
    if args.plot_kind == "missing" and len(set(settings.get("missing", ()))) < 2:
        raise InputError("`plot_kind=missing` needs several shares, such as `missing=0,0.3,0.6`.")
    if args.plot_kind == "frontier" and not args.costs:
        raise InputError("`plot_kind=frontier` needs each label's cost. Give them as `costs`.")
    rankers = make_rankers(args)
    rankings = read_training_data(args)
    print_notes(rankings.notes)  # Printed early, so the user can stop and change a flag.
    if rankings.weights is not None:
        message = "Cross-validation counts each row once, whatever its weight."
        print_notes([Note(message, "weights-ignored")])
    Y, best = (rankings.Y, None) if rankings.S is None else (rankings.S, args.best)
    with collect_warnings() as notes:
        result = rankwise.evaluate(
            rankers, rankings.X, Y, groups=rankings.groups, best=best, progress=True, **settings
        )
    print_notes(notes)

    data, diagnosis = result.to_dict(), None
    if args.report:
        seeded = {name: settings[name] for name in ("random_state", "n_jobs") if name in settings}
        explain = partial(rankwise.explain, conditions="words", **seeded)
        diagnosis = result.diagnose(rankings.X, explain, progress=True)
        data["diagnosis"] = diagnosis.to_dict()
    if args.curves:
        write_output(to_csv(result.accuracy_rejection), args.curves)
    table = result.frontier if args.costs else result.summary
    write_result(args, result, lambda: table, data=lambda: data, notes=(), diagnosis=diagnosis)
