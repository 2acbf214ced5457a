"""Rank labels by votes, with the range of positions that the votes allow each."""

from argparse import ArgumentParser, Namespace
from typing import Any

import rankwise
from rankwise.cli import flags
from rankwise.cli.output import (
    add_result_flags,
    check_outputs,
    write_result,
)
from rankwise.cli.ranking_flags import add_ranking_flags

HELP_ORDER = 62

_LISTS = ("pairs", "labels", "choices", "long", "exclude")
_TEXTS = (
    "winner",
    "outcomes",
    "weight",
    "weight_kind",
    "status",
    "group",
    "ranking",
    "labels_in",
    "unlisted",
    "best",
    "zero",
    "joined",
)


def add_flags(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [--pairs LEFT,RIGHT,WINNER | --ranking COL | ...] [options]"
    flag = parser.add_argument_group("the votes").add_argument
    flag(
        "--pairs",
        metavar="LEFT,RIGHT,WINNER",
        action="append",
        help="the columns of votes between two labels, or WINNER,LOSER, or two labels and their "
        "two scores; optional for usual names",
    )
    flag(
        "--outcomes",
        metavar="H=left,D=tie",
        help="what each result means: left, right, tie or skip; optional for usual codes",
    )
    flag(
        "--winner",
        type=str.lower,
        choices=("label", "side"),
        help="what the winner column holds, if a label is called a or left",
    )
    flag("--weight", metavar="COL", help="how much each row counts")
    flag(
        "--weight-kind",
        type=str.lower,
        choices=("counts", "survey"),
        help="whether a row stands for that many votes, or is one answer",
    )
    flag("--group", metavar="COL", help="votes with the same value here are not independent")
    flag("--confidence", metavar="SHARE", default="0.95", help="of each interval; default 0.95")
    flag(
        "--prior",
        metavar="N",
        default="auto",
        help="wins and losses added to each label; by default 0.5 if needed, and else 0",
    )
    add_ranking_flags(parser)
    add_result_flags(
        parser,
        about="default table; json adds the table of wins",
        saved="the leaderboard, for rankwise.load",
    )
    flags.add_file_flags(parser)


def run(args: Namespace) -> None:
    from rankwise.core.progress import show_progress

    check_outputs([args.file], out=args.out, report=args.report, save=args.save)
    given = vars(args)
    options: dict[str, Any] = {name: given[name] for name in _TEXTS}
    options |= {name: flags.names(given[name]) for name in _LISTS if given[name]}
    options["confidence"] = flags.number("confidence", args.confidence)
    if args.prior.lower() != "auto":
        options["prior"] = flags.number("prior", args.prior)
    with show_progress(True):
        board = rankwise.leaderboard(args.file, **options, **flags.read_options(args))
    write_result(args, board, lambda: board.table)
