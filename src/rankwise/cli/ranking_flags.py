"""The flags that say where the rankings of a file are."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rankwise.cli import flag_values, table_flags

if TYPE_CHECKING:
    from rankwise.reading.rankings.read_rankings import Rankings

USAGE = "[--labels 'L*' | --ranking COL | --choices A,B | --long ROW,LABEL,RANK]"
FILE_HELP = "a table, such as CSV, a workbook, xarff or PrefLib; - is standard input"
WEIGHT_HELP = "how much each row counts, such as votes"

_LIST_OPTIONS = ("labels", "choices", "long", "scores", "exclude", "categorical")
_TEXT_OPTIONS = (
    "ranking",
    "labels_in",
    "unlisted",
    "best",
    "zero",
    "joined",
    "weight",
    "id",
    "group",
    "status",
)


def add_ranking_flags(parser: ArgumentParser, *, scores: bool = False) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help=FILE_HELP)
    group = parser.add_argument_group("the rankings (optional if the file is unambiguous)")
    flag = group.add_mutually_exclusive_group().add_argument
    flag(
        "--labels",
        metavar="A,B",
        action="append",
        help="a column for each label, holding its position (1 is first); or a pattern, as 'L*'",
    )
    flag("--ranking", metavar="COL", help="one column of orders, such as b>a=c or b;a;c")
    flag(
        "--choices",
        metavar="A,B",
        action="append",
        help="the columns that name the first label, the second and so on; or a pattern",
    )
    flag(
        "--long",
        metavar="ROW,LABEL,RANK",
        action="append",
        help="the columns of a table with a line for each label of each row",
    )
    flag(
        "--labels-in",
        metavar="A,B",
        help="the column or columns that name each row's label; every other column is one ranking",
    )
    if scores:
        flag(
            "--scores",
            metavar="A,B",
            action="append",
            help="a column for each label, holding a score such as a run time; or a pattern",
        )
    flag = group.add_argument
    flag(
        "--unlisted",
        type=str.lower,
        choices=("unknown", "last"),
        help="the position of a label that a row leaves out; default unknown",
    )
    flag(
        "--best",
        type=str.lower,
        choices=("low", "high"),
        help="which numbers come first: low for costs, high for gains; not needed for positions",
    )
    flag(
        "--status",
        metavar="COL",
        help="how each run ended, so that failures come last; COL=ok,done names the "
        "successes; optional for usual names",
    )
    flag(
        "--exclude",
        metavar="A,B",
        action="append",
        help="leave these columns out; or a pattern, as '*_stderr'",
    )
    flag("--zero", type=str.lower, choices=("first", "unlisted"), help="what a position of 0 means")
    flag(
        "--joined",
        type=str.lower,
        choices=("tie", "label"),
        help="whether bc in the order a>bc, or the choice b|c, is a tie or one label",
    )


def read_rankings(args: Namespace, *, features: bool, scores: bool = False) -> "Rankings":
    """`rankwise.read_rankings` on `args.file`, with those of its options that the command has."""
    from rankwise.reading.rankings.options import RankingOptions
    from rankwise.reading.rankings.read_rankings import rankings_in, read_for

    given: dict[str, Any] = {name: value for name, value in vars(args).items() if value is not None}
    options = {name: given[name] for name in _TEXT_OPTIONS if name in given}
    options |= {
        name: tuple(flag_values.names(given[name])) for name in _LIST_OPTIONS if name in given
    }
    request = RankingOptions(**options, features=features, numbers_are_scores=scores)
    return rankings_in(read_for(request, partial(table_flags.read_file, args)), request)
