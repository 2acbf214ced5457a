"""Find the one order that disagrees least with all the rankings in a file."""

from argparse import ArgumentParser, Namespace

import rankwise
from rankwise.cli import flags
from rankwise.cli.messages import print_notes
from rankwise.cli.output import add_format_flags, check_outputs, write_in_format
from rankwise.cli.ranking_flags import USAGE, WEIGHT_HELP, add_ranking_flags, read_rankings

HELP_ORDER = 60


def add_flags(parser: ArgumentParser) -> None:
    parser.usage = f"%(prog)s FILE {USAGE} [options]"
    parser.add_argument("--weight", metavar="COL", help=WEIGHT_HELP)
    add_ranking_flags(parser)
    add_format_flags(parser, about="default table")
    flags.add_file_flags(parser)


def run(args: Namespace) -> None:
    import numpy as np
    import polars as pl

    from rankwise.cli.result_tables import consensus_rows
    from rankwise.core.progress import show_progress
    from rankwise.reading.rankings.find_form import UnclearRankingsError
    from rankwise.report.ranking_tables import render_consensus

    check_outputs([args.file], out=args.out)
    try:
        rankings = read_rankings(args, features=False)
    except UnclearRankingsError as error:
        advice = "For votes between two labels, use rankwise leaderboard."
        raise UnclearRankingsError(f"{error} {advice}") from None
    positions, notes = rankings.Y, list(rankings.notes)
    weights = np.ones(len(positions)) if rankings.weights is None else rankings.weights
    with show_progress(True):
        found = rankwise.consensus(positions, sample_weight=weights)

    notes += found.notes
    ranking = consensus_rows(found, positions, weights)
    data = {
        "format_version": 1,
        "n_rows": len(positions),
        "ranking": ranking,
        "distance": float(found.distance),
        "optimal": bool(found.optimal),
        "notes": notes,
    }
    rows = pl.DataFrame(ranking, infer_schema_length=None).with_columns(optimal=bool(found.optimal))
    rows = rows.drop("n_rankings")  # Programs read the CSV by its four columns.
    write_in_format(args, view=render_consensus(data), data=data, rows=rows)
    print_notes(notes)
