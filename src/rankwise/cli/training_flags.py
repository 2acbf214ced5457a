"""The flags of the commands that train rankers: the features, the method and its options."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

import rankwise
from rankwise.cli import flag_values
from rankwise.cli.ranking_flags import add_ranking_flags, read_rankings
from rankwise.core.errors import InputError
from rankwise.core.wording import listed

if TYPE_CHECKING:
    from rankwise.reading.rankings.read_rankings import Rankings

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


def add_feature_flags(parser: ArgumentParser) -> None:
    flag = parser.add_argument_group("the features (by default, every other column)").add_argument
    flag("--id", metavar="COL", help="the column that names a row")
    flag("--categorical", metavar="A,B", action="append", help="treat their numbers as categories")


def add_training_flags(parser: ArgumentParser, *, method_help: str) -> None:
    add_ranking_flags(parser, scores=True)
    add_feature_flags(parser)

    flag = parser.add_argument_group("the method").add_argument
    choices = f"{', '.join(METHODS)}; default {DEFAULT_METHOD}, or scores with --scores"
    flag("--method", metavar="NAME", action="append", help=f"{method_help} {choices}")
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
    has_scores = "scores" in map(_method, flag_values.names(args.method))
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

    given = {
        name: getattr(args, name) for name in _NEIGHBOR_OPTIONS if getattr(args, name) is not None
    }
    names = [_method(name) for name in flag_values.names(args.method)]
    names = names or ["neighbors" if given else "scores" if args.scores else DEFAULT_METHOD]
    if given and "neighbors" not in names:
        raise InputError(f'`{next(iter(given))}` is an option of `method="neighbors"` only.')
    if given.get("n_neighbors", "auto") != "auto":
        given["n_neighbors"] = flag_values.number("n_neighbors", args.n_neighbors)
    given |= settings | {"random_state": flag_values.number("random_state", args.random_state)}
    check_seed(given["random_state"])
    given["best"] = args.best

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
