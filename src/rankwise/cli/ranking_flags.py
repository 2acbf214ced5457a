"""The flags of the commands that read rankings: where they are, the features, and the method."""

from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import rankwise
from rankwise.cli import flags
from rankwise.cli.flags import Command
from rankwise.core.errors import InputError
from rankwise.core.wording import listed

if TYPE_CHECKING:
    from rankwise.reading.rankings.read_rankings import Rankings

USAGE = "[--labels 'L*' | --ranking COL | --choices A,B | --long ROW,LABEL,RANK]"
_FILE_HELP = "a table, such as CSV, a workbook, xarff or PrefLib; - is standard input"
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

METHODS = {
    "auto": "AutoRanker",
    "forest": "ForestRanker",
    "neighbors": "MallowsNeighborsRanker",
    "pairwise": "PairwiseRanker",
    "constraint": "ConstraintRanker",
    "loglinear": "LogLinearRanker",
    "scores": "ScoreRanker",
}
DEFAULT_METHOD = "auto"
_NEIGHBOR_OPTIONS = ("n_neighbors", "weights", "inference")


def add_ranking_flags(parser: Command, *, scores: bool = False) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help=_FILE_HELP)
    group = parser.add_argument_group("the rankings (optional if the file is unambiguous)")
    flag = parser.adding_to(group.add_mutually_exclusive_group())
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
    flag = parser.adding_to(group)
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

    lists = flags.given_options(args, lists=_LIST_OPTIONS)
    options = flags.given_options(args, texts=_TEXT_OPTIONS)
    options |= {name: tuple(names) for name, names in lists.items()}
    request = RankingOptions(**options, features=features, numbers_are_scores=scores)
    return rankings_in(read_for(request, partial(flags.read_file, args)), request)


def add_feature_flags(parser: Command) -> None:
    flag = parser.section("the features (by default, every other column)")
    flag("--id", metavar="COL", help="the column that names a row")
    flag("--categorical", metavar="A,B", action="append", help="take each whole cell as a category")


def add_training_flags(parser: Command, *, method_help: str) -> None:
    add_ranking_flags(parser, scores=True)
    add_feature_flags(parser)

    flag = parser.section("the method")
    choices = f"{', '.join(METHODS)}; default {DEFAULT_METHOD}, or scores with --scores"
    flag("--method", metavar="NAME", action="append", help=f"{method_help} {choices}")
    flag("--text", metavar="A,B", action="append", help="read these columns as free text or tags")
    flag("--n-neighbors", "--n-neighbours", metavar="N", help="default: chosen from the data")
    flag(
        "--weights",
        type=str.lower,
        choices=("auto", "uniform", "distance"),
        help="how neighbours are weighted",
    )
    flag(
        "--inference",
        type=str.lower,
        choices=("auto", "likelihood", "votes"),
        help="how neighbours are combined",
    )
    flag("--random-state", metavar="N", default="0", help="the seed; default 0")
    flag("--n-jobs", metavar="N", help="cores to use; default all")


def read_training_data(args: Namespace) -> "Rankings":
    """The features and the rankings in `args.file`, and the scores if the flags ask for them."""
    has_scores = "scores" in map(_method, flags.names(args.method))
    rankings = read_rankings(args, features=True, scores=has_scores)
    if not rankings.X.width:
        raise InputError(
            f"{args.file} has no column to learn from, besides the rankings. "
            "For one order that sums them up, use rankwise consensus."
        )
    return rankings


def make_rankers(args: Namespace, **settings: Any) -> dict[str, Any]:
    """An unfitted ranker for each method named, with the flags and `settings` that it takes."""
    from rankwise.core.options import check_seed

    given = flags.given_options(args, texts=_NEIGHBOR_OPTIONS)
    names = [_method(name) for name in flags.names(args.method)]
    names = names or ["neighbors" if given else "scores" if args.scores else DEFAULT_METHOD]
    if given and "neighbors" not in names:
        raise InputError(f'`{next(iter(given))}` is an option of `method="neighbors"` only.')
    if given.get("n_neighbors", "auto") != "auto":
        given["n_neighbors"] = flags.number("n_neighbors", args.n_neighbors)
    given |= settings | {"random_state": flags.number("random_state", args.random_state)}
    check_seed(given["random_state"])
    given |= {"best": args.best, "text": tuple(flags.names(args.text))}

    rankers = {name: getattr(rankwise, METHODS[name])() for name in names}
    for ranker in rankers.values():
        ranker.set_params(**{name: given[name] for name in given.keys() & ranker.get_params()})
    return rankers


def _method(typed: str) -> str:
    from difflib import get_close_matches

    name = typed.strip().lower().replace("neighbours", "neighbors").replace("-", "")
    if name in METHODS:
        return name
    hint = "".join(f" Did you mean {close!r}?" for close in get_close_matches(name, METHODS, n=1))
    raise InputError(f"There is no method {typed!r}.{hint} Choose from {listed(list(METHODS))}.")
