"""The rankings in a file: a column of positions for each label, or one column of orders."""

import re
from argparse import ArgumentParser, Namespace
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from rankwise.cli import flags
from rankwise.errors import InputError
from rankwise.wording import counted, listed

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Rankings:
    positions: "pl.DataFrame"  # A column for each label. NaN is unknown.
    columns: list[str]  # Those of the file that they came from.


def add_ranking_flags(parser: ArgumentParser, *, required: bool) -> None:
    group = parser.add_argument_group("the rankings")
    flag = group.add_mutually_exclusive_group(required=required).add_argument
    flag(
        "--labels",
        metavar="A,B",
        action="append",
        help="a column for each label, holding its position (1 is first); or a pattern, as 'L*'",
    )
    flag("--ranking", metavar="COL", help="one column of orders, such as b>a=c")
    group.add_argument(
        "--unlisted",
        type=str.lower,
        choices=("unknown", "last"),
        help="the place of a label that a row leaves out; default unknown",
    )
    group.add_argument(
        "--zero", type=str.lower, choices=("first", "unlisted"), help="what a position of 0 means"
    )


def read_rankings(frame: "pl.DataFrame", args: Namespace, notes: list[str]) -> Rankings:
    """The rankings that the flags above name."""
    import numpy as np
    import polars as pl

    from rankwise.tables import find_column

    if frame.is_empty():
        raise InputError(f"{args.file} has no rows. Give at least one ranking.")
    if args.ranking is not None:
        if args.zero:
            raise InputError("`zero` is about columns of positions. Drop it, or use `labels`.")
        columns = [find_column(args.ranking, frame.columns, option="ranking")]
        positions = _from_orders(frame[columns[0]], notes)
    else:
        columns = _label_columns(flags.names(args.labels), frame.columns)
        positions = _from_positions(frame[columns], args.zero, notes)

    Y = positions.to_numpy()  # Not expressions, in which a label such as * would be a pattern.
    n_short = int(np.isnan(Y).any(axis=1).sum())
    if args.unlisted == "last":
        Y = np.where(np.isnan(Y), np.fmax.reduce(Y, axis=1, keepdims=True) + 1, Y)
    elif n_short and args.unlisted is None:
        notes.append(
            f"Labels are left out in {counted(n_short, 'row')}, and their place counts as unknown. "
            'If they come after those listed, give `unlisted="last"`.'
        )
    if not (np.fmin.reduce(Y, axis=1) < np.fmax.reduce(Y, axis=1)).any():
        raise InputError(f"No row of {listed(columns)} puts one label before another.")
    return Rankings(pl.DataFrame(Y, positions.columns, orient="row"), columns)


def _from_orders(orders: "pl.Series", notes: list[str]) -> "pl.DataFrame":
    import polars as pl

    from rankwise.rankings.matrix import from_orders, labels_in
    from rankwise.tables.cells import without_markers
    from rankwise.tables.columns import spelling_notes

    if not holds_orders(orders):
        raise InputError(
            f"Column {orders.name!r} holds no order such as 'b>a=c'. Write them so, best first, "
            "or name a column of positions for each label with `labels`."
        )
    # A cell such as NA ranks nothing, unless another order shows that it is a label.
    filled = without_markers(orders)
    labels = labels_in(filled)
    filled = filled.fill_null(orders.set(~orders.is_in(labels).fill_null(False), None))
    notes += spelling_notes(pl.Series(orders.name, labels))
    notes += _joined_label_notes(labels)
    return pl.DataFrame(from_orders(filled, labels), labels, orient="row")


def _joined_label_notes(labels: list[str]) -> list[str]:
    """Point out a label that is other labels run together, as `ab`, `a<b` or `a,b`."""
    notes, known = [], set(labels)
    letters = {label for label in labels if len(label) == 1 and label.isalpha()}
    if joined := [label for label in labels if len(label) > 1 and letters.issuperset(label)]:
        notes.append(
            f"{joined[0]!r} is read as one label. If it is a tie, write {'='.join(joined[0])!r}."
        )
    parts = {label: re.split(r"\s*[<,;~|]\s*", label) for label in labels}
    if joined := [label for label in labels if parts[label][1:] and known.issuperset(parts[label])]:
        notes.append(
            f"{joined[0]!r} is read as one label. If it is several, write them best first, "
            "with > between them, or = for a tie."
        )
    return notes


def holds_orders(column: "pl.Series") -> bool:
    """Whether some cell puts one label before another. `>50K` does not."""
    import polars as pl

    return column.dtype == pl.String and column.str.contains(r"\S\s*>\s*\S").any()


def _label_columns(wanted: list[str], columns: list[str]) -> list[str]:
    """Names and patterns. A pattern ignores letter case only if it would find nothing."""
    from rankwise.tables.names import find_column, matches

    found = []
    for name in wanted:
        fitting = (
            []
            if matches(name, columns)
            else [column for column in columns if fnmatchcase(column, name)]
            or [column for column in columns if fnmatchcase(column.casefold(), name.casefold())]
        )
        found += fitting or [find_column(name, columns, option="labels")]
    found = list(dict.fromkeys(found))
    if len(found) < 2:
        raise InputError(
            f"`labels` needs a column of positions for each of two or more labels, but finds "
            f"{listed(found) or 'none'}. For one column of orders, such as b>a=c, use `ranking`."
        )
    return found


def _from_positions(cells: "pl.DataFrame", zero: str | None, notes: list[str]) -> "pl.DataFrame":
    import polars as pl

    from rankwise.rankings.matrix import as_rank_matrix
    from rankwise.tables import as_ranks

    positions = pl.DataFrame([as_ranks(column) for column in cells]).cast(pl.Float64)
    as_rank_matrix(positions, "labels")  # Refuses infinity.
    if zero is None:
        _check_zeros(positions, notes)
    if odd := [column.name for column in positions if not holds_positions(column, cells.width)]:
        notes.append(
            f"The numbers in {listed(odd)} are not all positions from 1 to {cells.width}. "
            "Only their order within a row counts, and the lowest comes first."
        )
    return positions.select(pl.all().replace(0, None)) if zero == "unlisted" else positions


def holds_positions(column: "pl.Series", n_labels: int) -> bool:
    """Whether every number is a place among that many labels. A tie may share one, as 2.5."""
    return (
        column.dtype.is_numeric()
        and column.is_between(0, n_labels).all()
        and (column * 2 % 1 == 0).all()
    )


def _check_zeros(positions: "pl.DataFrame", notes: list[str]) -> None:
    """A 0 is the first place if each row has exactly one. Otherwise the user must say."""
    import numpy as np

    values = positions.to_numpy()
    zeros = (values == 0).sum(axis=1)
    if not zeros.any() or (values < 0).any():
        return
    unusual = (zeros != 1) & ~np.isnan(values).all(axis=1)
    if unusual.any():
        row = int(zeros.argmax())
        raise InputError(
            f"Row {row + 1:,} has 0 for {positions.columns[(values[row] == 0).argmax()]!r}, which "
            'may mean the first place or "unranked". Give `zero="first"` or `zero="unlisted"`.'
        )
    notes.append(
        'Each row has one 0, which counts as its first place. If it means "unranked", give '
        '`zero="unlisted"`.'
    )
