"""Find the one order that disagrees least with all the rankings in a file."""

from argparse import ArgumentParser, Namespace
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import rankwise
from rankwise.cli import flags
from rankwise.cli.formats import add_format_flags, deliver_as_asked
from rankwise.cli.output import check_outputs, say_notes
from rankwise.cli.rankings import USAGE, WEIGHT_HELP, add_ranking_flags, read_rankings

if TYPE_CHECKING:
    import polars as pl


def add_flags(parser: ArgumentParser) -> None:
    parser.usage = f"%(prog)s FILE {USAGE} [options]"
    parser.add_argument("--weight", metavar="COL", help=WEIGHT_HELP)
    add_ranking_flags(parser)
    add_format_flags(parser, about="default table")
    flags.add_file_flags(parser)


def run(args: Namespace) -> None:
    import numpy as np
    import polars as pl

    from rankwise.core.progress import show_progress
    from rankwise.report.ranking_tables import render_consensus

    check_outputs([args.file], out=args.out)
    rankings = read_rankings(args, features=False)
    positions, notes = rankings.Y, list(rankings.notes)
    weights = np.ones(len(positions)) if rankings.weights is None else rankings.weights
    with show_progress(True):
        found = rankwise.consensus(positions, sample_weight=weights)

    ranking = _steps(found.ranking, positions, weights)
    data = {
        "format_version": 1,
        "n_rows": len(positions),
        "ranking": ranking,
        "distance": float(found.distance),
        "optimal": bool(found.optimal),
        "notes": notes,
    }
    rows = pl.DataFrame(ranking).with_columns(optimal=bool(found.optimal))
    deliver_as_asked(args, view=render_consensus(data), data=data, rows=rows)
    say_notes(notes)


def _steps(ranking: Any, positions: "pl.DataFrame", weights: Any) -> list[dict[str, Any]]:
    """Each label in order. `before_next` is its share of the rows that order it and the next."""
    Y, order = positions.to_numpy(), ranking.argsort().tolist()

    def lead(i: int, j: int) -> float | None:
        wins, losses = weights @ (Y[:, i] < Y[:, j]), weights @ (Y[:, i] > Y[:, j])
        return float(wins / (wins + losses)) if wins + losses else None

    return [
        {
            "position": place,
            "label": positions.columns[i],
            "before_next": None if j is None else lead(i, j),
        }
        for place, (i, j) in enumerate(zip_longest(order, order[1:]), 1)
    ]
