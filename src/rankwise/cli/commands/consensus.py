"""Find the one order that disagrees least with all the rankings in a file."""

from argparse import Namespace
from dataclasses import replace

import rankwise
from rankwise.cli import flags
from rankwise.cli.flags import Command
from rankwise.cli.output import (
    add_result_flags,
    check_outputs,
    write_result,
)
from rankwise.cli.ranking_flags import USAGE, WEIGHT_HELP, add_ranking_flags, read_rankings
from rankwise.core.wording import percent

HELP_ORDER = 60


def add_flags(parser: Command) -> None:
    parser.usage = f"%(prog)s FILE {USAGE} [options]"
    parser.add_argument("--weight", metavar="COL", help=WEIGHT_HELP)
    add_ranking_flags(parser)
    add_result_flags(parser, about="default table", saved="the consensus, for rankwise.load")
    flags.add_file_flags(parser)


def run(args: Namespace) -> None:
    import numpy as np
    import polars as pl

    from rankwise.cli.result_tables import consensus_rows
    from rankwise.core.progress import show_progress
    from rankwise.reading.rankings.find_form import UnclearRankingsError

    check_outputs(args, args.file)
    try:
        rankings = read_rankings(args, features=False)
    except UnclearRankingsError as error:
        advice = "For votes between two labels, use rankwise leaderboard."
        raise UnclearRankingsError(f"{error} {advice}") from None
    positions = rankings.Y
    weights = np.ones(len(positions)) if rankings.weights is None else rankings.weights
    with show_progress(True):
        found = rankwise.consensus(positions, sample_weight=weights)

    found = replace(found, notes=(*rankings.notes, *found.notes))
    ranking = consensus_rows(found, positions, weights)
    data = {
        "n_rows": len(positions),
        "ranking": ranking,
        "distance": float(found.distance),
        "optimal": bool(found.optimal),
    }
    rows = pl.DataFrame(ranking, infer_schema_length=None).with_columns(optimal=bool(found.optimal))
    rows = rows.drop("n_rankings")  # Programs read the CSV by its four columns.
    shares = {row["label"]: row["before_next"] for row in ranking}  # The result does not keep them.
    cells = ["" if shares[label] is None else percent(shares[label]) for label in positions.columns]
    listing = found._listing()
    listing = replace(listing, figures={"Preferred to the next by": cells, **listing.figures})
    write_result(
        args,
        found,
        lambda: rows,
        data=lambda: found._with_notes(data),
        view=lambda screen: listing.to_terminal(),
    )
