"""What `fit` and `evaluate` share: the rows to learn from, and the methods by name."""

from argparse import ArgumentParser, Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import rankwise
from rankwise.cli import flags
from rankwise.cli.rankings import add_ranking_flags, read_rankings
from rankwise.errors import InputError
from rankwise.wording import listed

if TYPE_CHECKING:
    import polars as pl

METHODS = {
    "auto": "AutoRanker",
    "forest": "ForestRanker",
    "neighbors": "MallowsNeighborsRanker",
    "pairwise": "PairwiseRanker",
    "constraint": "ConstraintRanker",
    "loglinear": "LogLinearRanker",
}
DEFAULT_METHOD = "auto"
_OF_NEIGHBORS = ("n_neighbors", "weights", "inference")


@dataclass(frozen=True)
class Examples:
    X: "pl.DataFrame"
    Y: "pl.DataFrame"
    groups: "pl.Series | None"
    notes: list[str]


def add_training_flags(parser: ArgumentParser, *, method_help: str) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a CSV or Parquet file")
    add_ranking_flags(parser, required=True)

    flag = parser.add_argument_group("the features (by default, every other column)").add_argument
    flag("--id", metavar="COL", help="the column that names a row")
    flag("--exclude", metavar="A,B", action="append", help="never learn from these")
    flag("--categorical", metavar="A,B", action="append", help="their numbers are codes")

    flag = parser.add_argument_group("the method").add_argument
    choices = f"{', '.join(METHODS)}; default {DEFAULT_METHOD}"
    flag("--method", metavar="NAME", action="append", help=f"{method_help} {choices}")
    flag("--n-neighbors", "--n-neighbours", metavar="N", help="default: chosen from the data")
    flag("--weights", type=str.lower, choices=("auto", "uniform", "distance"), help="of neighbours")
    flag(
        "--inference",
        type=str.lower,
        choices=("auto", "likelihood", "votes"),
        help="how neighbours are combined",
    )
    flag("--random-state", metavar="N", default="0", help="the seed; default 0")
    flag("--n-jobs", metavar="N", help="cores; default all")


def read_examples(args: Namespace, group: str | None = None) -> Examples:
    """Split `args.file` into features and rankings."""
    import polars as pl

    from rankwise.tables import find_column

    codes = flags.names(args.categorical)
    named = [name for name in (args.ranking, args.id, group) if name is not None]
    table = flags.read_file(args, text=named + codes, strict=flags.names(args.labels))
    frame, notes = table.frame, list(table.notes)

    def find(option: str, names: list[Any]) -> list[str]:
        return [find_column(name, frame.columns, option=option) for name in names if name]

    groups = find("group", [group])
    aside = find("id", [args.id]) + find("exclude", flags.names(args.exclude)) + groups
    codes = find("categorical", codes)
    if both := set(find("ranking", [args.ranking])).intersection(aside):
        raise InputError(
            f"Column {both.pop()!r} holds the rankings, so it cannot also be set aside. "
            "Name it only in `ranking`."
        )
    rankings = read_rankings(frame.drop(set(aside)), args, notes)
    features = [name for name in frame.columns if name not in aside + rankings.columns]
    if not features:
        raise InputError(
            f"{args.file} has no column to learn from, besides the rankings. "
            "For one order that sums them up, use rankwise consensus."
        )
    X = frame.cast(dict.fromkeys(codes, pl.String))[features]
    notes += [
        f"Column {column.name!r} seems to number the rows, and is used as a feature. "
        "If it only names them, give it as `id`."
        for column in X
        if column.dtype.is_integer()
        and len(column) > 20
        and (column.diff()[1:] == 1).all(ignore_nulls=False)
    ]
    return Examples(X, rankings.positions, frame[groups[0]] if groups else None, notes)


def make_rankers(args: Namespace, **settings: Any) -> dict[str, Any]:
    """An unfitted ranker for each method named, with the flags and `settings` that it takes."""
    from rankwise.evaluation.recipes import check_seed

    given = {name: getattr(args, name) for name in _OF_NEIGHBORS if getattr(args, name) is not None}
    names = [_method(name) for name in flags.names(args.method)]
    names = names or ["neighbors" if given else DEFAULT_METHOD]
    if given and "neighbors" not in names:
        raise InputError(f'`{next(iter(given))}` is an option of `method="neighbors"` only.')
    if given.get("n_neighbors", "auto") != "auto":
        given["n_neighbors"] = flags.number("n_neighbors", args.n_neighbors)
    given |= settings | {"random_state": flags.number("random_state", args.random_state)}
    check_seed(given["random_state"])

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
