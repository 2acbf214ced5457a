"""Measure how well rankings can be predicted, by repeated cross-validation."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import Any

import rankwise
from rankwise.cli import flags
from rankwise.cli.formats import add_format_flags, deliver_as_asked
from rankwise.cli.output import check_outputs, deliver, say_notes
from rankwise.cli.rankings import USAGE
from rankwise.cli.training import add_training_flags, make_rankers, read_examples

_NUMBERS = ("repeats", "folds", "random_state", "n_jobs")


def add_flags(parser: ArgumentParser) -> None:
    parser.usage = f"%(prog)s FILE {USAGE} [options]"
    add_training_flags(parser, method_help="one or more, with commas, of")

    flag = parser.add_argument_group("the cross-validation").add_argument
    flag(
        "--missing",
        metavar="0,0.3",
        action="append",
        help="shares of labels to delete from the training rows; default 0",
    )
    flag("--repeats", metavar="N", help="default 5")
    flag("--folds", metavar="N", help="default 10")
    flag("--group", metavar="COL", help="hold out together the rows that share this column")
    flag("--scheduler", metavar="ADDRESS", help="a Dask cluster, whose workers run the folds")
    flag(
        "--sureness",
        type=str.lower,
        choices=("reliability", "theta"),
        default="reliability",
        help="what orders the accuracy-rejection curves; default reliability",
    )

    flag = add_format_flags(parser, about="csv is the summary; json holds every fold")
    flag("--report", type=Path, metavar="HTML", help="also write the report, one offline page")
    flag("--curves", type=Path, metavar="PATH", help="also write accuracy-rejection curves, as CSV")
    flags.add_file_flags(parser)


def run(args: Namespace) -> None:
    from rankwise.report.safety import to_csv

    check_outputs([args.file], out=args.out, report=args.report, curves=args.curves)
    given = {name: value for name, value in vars(args).items() if value is not None}
    settings: dict[str, Any] = {
        name: flags.number(name, given[name]) for name in _NUMBERS if name in given
    }
    settings |= {"sureness": args.sureness, "scheduler": args.scheduler}
    if rates := flags.names(args.missing):
        settings["missing"] = [flags.number("missing", rate) for rate in rates]
    rankers = make_rankers(args)
    examples = read_examples(args)
    say_notes(examples.notes)  # Before the wait, since they may call for other flags.
    if examples.weights is not None:
        say_notes(["Cross-validation counts each row once, whatever its weight."])
    result = rankwise.evaluate(
        rankers, examples.X, examples.Y, groups=examples.groups, progress=True, **settings
    )

    data = result.to_dict()
    if args.report:
        seeded = {name: settings[name] for name in ("random_state", "n_jobs") if name in settings}
        diagnosis = result.diagnose(examples.X, partial(rankwise.explain, **seeded), progress=True)
        result.to_html(args.report, diagnosis)
        data["diagnosis"] = diagnosis.to_dict()
    if args.curves:
        deliver(to_csv(result.accuracy_rejection), args.curves)
    deliver_as_asked(args, view=result, data=data, rows=result.summary)
