"""Find the one order that disagrees least with all the rankings in a file."""

from argparse import ArgumentParser, Namespace
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

import rankwise
from rankwise.cli import flags
from rankwise.cli.formats import add_format_flags, deliver_as_asked
from rankwise.cli.output import check_outputs, say_notes
from rankwise.cli.rankings import add_ranking_flags, holds_orders, holds_positions, read_rankings
from rankwise.errors import InputError
from rankwise.wording import listed

if TYPE_CHECKING:
    import polars as pl


def add_flags(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [--labels 'L*' | --ranking COL] [options]"
    parser.add_argument("file", type=Path, metavar="FILE", help="a CSV or Parquet file")
    parser.add_argument("--weight", metavar="COL", help="how much each row counts, such as votes")
    add_ranking_flags(parser, required=False)
    add_format_flags(parser, about="default table")
    flags.add_file_flags(parser)


def run(args: Namespace) -> None:
    import polars as pl

    from rankwise.report.predictions import render_consensus
    from rankwise.report.progress import show_progress

    check_outputs([args.file], out=args.out)
    strict = [args.weight or "", *flags.names(args.labels)]
    table = flags.read_file(args, text=[args.ranking or ""], strict=strict)
    notes = list(table.notes)
    frame, weights = _split_weights(table.frame, args.weight)
    if args.labels is None and args.ranking is None:
        args = Namespace(**vars(args) | _evident_flags(frame, args, notes))
    positions = read_rankings(frame, args, notes).positions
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


def _split_weights(frame: "pl.DataFrame", name: str | None) -> tuple["pl.DataFrame", Any]:
    """The other columns, and a weight for each row."""
    import numpy as np

    from rankwise.tables import as_numbers, find_column

    if name is None:
        return frame, np.ones(len(frame))
    name = find_column(name, frame.columns, option="weight")
    weights = as_numbers(frame[name]).to_numpy().astype(float)
    if (bad := ~np.isfinite(weights) | (weights < 0)).any():
        raise InputError(
            f"Column {name!r} has no usable weight in row {bad.argmax() + 1:,}. "
            "Give a finite number, 0 or more."
        )
    if len(weights) and not weights.any():
        raise InputError(f"Every weight in {name!r} is 0. Give some row a weight above that.")
    return frame.drop(name), weights


def _evident_flags(frame: "pl.DataFrame", args: Namespace, notes: list[str]) -> dict[str, Any]:
    """The one column of orders, or else all columns if they all hold positions."""
    orders = [column.name for column in frame if holds_orders(column)]
    if len(orders) == 1:
        numbers = [column.name for column in frame if column.dtype.is_numeric()]
        if numbers and args.weight is None:
            notes.append(
                f"Each row counts once, and {listed(numbers)} went unused. "
                "A column of counts can be given as `weight`."
            )
        return {"ranking": orders[0]}
    others = [c.name for c in frame if c.count() and not holds_positions(c, frame.width)]
    if others or frame.width < 2:
        doubt = "each hold orders" if orders else "cannot be read as positions"
        raise InputError(
            f"It is not clear where the rankings are: {listed(orders or others or frame.columns)} "
            f"{doubt}. Name the columns of positions with `labels`, or one column of orders such "
            "as b>a=c with `ranking`."
        )
    if counter := _row_counter(frame):
        raise InputError(
            f"Column {counter!r} may be a label, or may only number the rows. "
            "Name the columns of positions with `labels`."
        )
    return {"labels": ['"{}"'.format(name.replace('"', '""')) for name in frame.columns]}


def _row_counter(frame: "pl.DataFrame") -> str | None:
    """The first column, if it counts the rows and the others are positions without it."""
    first, *others = frame.get_columns()
    counts = first.to_list() in ([*range(len(first))], [*range(1, len(first) + 1)])
    complete = len(others) > 1 and all(holds_positions(c, len(others)) for c in others if c.count())
    return first.name if len(first) > 1 and counts and complete else None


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
