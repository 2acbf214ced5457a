"""Rank labels by votes, with the range of positions that the votes allow each."""

from argparse import Namespace
from typing import Any

import rankwise
from rankwise.cli import flags
from rankwise.cli.flags import Command
from rankwise.cli.output import (
    add_plot_flags,
    add_result_flags,
    check_outputs,
    check_plot,
    output_format,
    rows_as_data,
    write_result,
)
from rankwise.cli.ranking_flags import add_ranking_flags
from rankwise.core.errors import InputError

HELP_ORDER = 62

_SIDES = {"auto": "auto", "yes": True, "no": False}
_NUMBERS = ("confidence", "min_votes")
_LISTS = ("pairs", "labels", "choices", "long", "exclude")
_TEXTS = (
    "winner",
    "outcomes",
    "weight",
    "weight_kind",
    "status",
    "neutral",
    "ranking",
    "labels_in",
    "unlisted",
    "best",
    "zero",
    "joined",
)


def add_flags(parser: Command) -> None:
    parser.usage = "%(prog)s FILE [--pairs LEFT,RIGHT,WINNER | --ranking COL | ...] [options]"
    flag = parser.section("the votes")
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
    flags.add_weight_kind_flag(flag)
    model = parser.add_argument_group("the model")
    flag = parser.adding_to(model)
    flag(
        "--side",
        type=str.lower,
        choices=tuple(_SIDES),
        default="auto",
        help="correct for a favoured side, such as home ground; by default if a test finds one",
    )
    flag("--neutral", metavar="COL", help="marks the rows in which no side is favoured")
    flag(
        "--no-neutral",
        dest="neutral",
        action="store_const",
        const=False,
        help="ignore a column called neutral",
    )
    flag(
        "--adjust",
        metavar="NAME=LEFT,RIGHT",
        action="append",
        help="allow for a number of each side, such as length; or A,B for columns that hold left "
        "less right, or for those of a long table",
    )
    flag = parser.adding_to(model.add_mutually_exclusive_group())
    flag(
        "--group",
        metavar="A,B",
        action="append",
        help="votes with the same value here are not independent; by default the columns with "
        "usual names for a prompt and a voter",
    )
    flag("--no-group", dest="group", action="store_const", const=False, help="use no group")
    flag = parser.adding_to(model)
    flag("--min-votes", metavar="N", default="0", help="do not rank a label with fewer votes")
    flag("--confidence", metavar="SHARE", default="0.95", help="of each interval; default 0.95")
    flag(
        "--prior",
        metavar="N",
        default="auto",
        help="wins and losses added to each label; by default 0.5 if needed, and else 0",
    )
    flag("--elo", metavar="N|LABEL=N", help="add Elo ratings with this mean, or pin one label")
    add_ranking_flags(parser)
    flag = add_result_flags(
        parser,
        about="default table; json adds the table of wins; --out x.tex means latex",
        formats=("table", "json", "csv", "latex"),
        saved="the leaderboard, for rankwise.load",
    )
    add_plot_flags(flag, "ranges (default), wins or critical-difference")
    flag("--versus", metavar="LABEL", help="write how this label fares against each of the others")
    flag("--next-votes", metavar="N", help="write the pairs on which N more votes tell the most")
    flag("--top", metavar="K|all", help="the first places that those are to settle; default 1")
    flags.add_file_flags(parser)


def run(args: Namespace) -> None:
    from rankwise.core.progress import show_progress
    from rankwise.report.views.leaderboard import next_votes_to_terminal, versus_to_terminal

    check_plot(args, rankwise.Leaderboard)
    check_outputs(args, args.file)
    if args.versus is not None and args.next_votes is not None:
        raise InputError("`versus` and `next_votes` each replace the table. Give only one.")
    is_latex = output_format(args) in ("latex", "tex")
    if is_latex and (args.versus, args.next_votes) != (None, None):
        raise InputError("LaTeX is for the leaderboard. For this table, give `format=csv`.")
    if args.top is not None and args.next_votes is None:
        raise InputError("`top` says what more votes are for. Give their number as `next_votes`.")
    n_votes = flags.number("next_votes", args.next_votes)
    top = args.top or "1"
    top = None if top.lower() in ("all", "none") else flags.number("top", top)
    options = flags.given_options(args, texts=_TEXTS, numbers=_NUMBERS, lists=_LISTS)
    options |= {"side": _SIDES[args.side], "adjust": _adjust(args.adjust or [])}
    options["group"] = args.group and ",".join(args.group)
    if args.elo is not None:
        label, equals, text = args.elo.rpartition("=")
        rating = flags.number("elo", text)
        options["elo"] = {label.strip(): rating} if equals else rating
    if args.prior.lower() != "auto":
        options["prior"] = flags.number("prior", args.prior)
    with show_progress(True):
        board = rankwise.leaderboard(args.file, **options, **flags.read_options(args))
    if args.versus is not None:
        rows = board.versus(args.versus)
        [label] = set(board.labels).difference(rows["other"])
        shown = versus_to_terminal(label, rows, board.confidence)
        about: dict[str, Any] = {"label": label, "confidence": board.confidence}
    elif args.next_votes is not None:
        rows = board.next_votes(n_votes, top=top)
        shown, about = next_votes_to_terminal(rows), {"top": top}
    else:
        write_result(args, board, lambda: board.table, text=board.to_latex() if is_latex else None)
        return
    write_result(
        args, board, lambda: rows, data=lambda: rows_as_data(rows) | about, view=lambda _: shown
    )


def _adjust(given: list[str]) -> dict[str, tuple[str, ...]]:
    """Parse each use of the flag: 'length=left_length,right_length', or 'time,cost'."""
    from rankwise.reading.votes.beside import adjustments

    effects: dict[str, tuple[str, ...]] = {}
    for text in given:
        found = adjustments(text)
        if twice := effects.keys() & found:
            raise InputError(f"`adjust` has the name {min(twice)!r} twice. Give each its own.")
        effects |= found
    return effects
