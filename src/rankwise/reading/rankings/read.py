"""`read_rankings`: find the rankings in a table, and separate them from the features."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import counted, listed
from rankwise.rankings.matrix import check_orders_a_pair
from rankwise.reading.rankings.choices import from_choices
from rankwise.reading.rankings.feature_warnings import feature_notes
from rankwise.reading.rankings.find_form import Form, find_form
from rankwise.reading.rankings.headerless import (
    is_bare,
    order_header_notes,
    unheaded,
    with_first_ballot,
)
from rankwise.reading.rankings.labels import LabeledPositions
from rankwise.reading.rankings.long import from_long_table
from rankwise.reading.rankings.options import Names, RankingOptions, split_names
from rankwise.reading.rankings.orders import from_order_column
from rankwise.reading.rankings.positions import checked_positions, from_positions
from rankwise.reading.rankings.roles import find_roles, read_weights
from rankwise.reading.read import read_table
from rankwise.reading.readings import with_readings
from rankwise.reading.table import Table


@dataclass(frozen=True)
class Rankings:
    """Features and their rankings, ready for `ranker.fit(X, Y, sample_weight=weights)`.

    Examples:
        >>> import polars as pl, rankwise
        >>> table = pl.DataFrame({"age": [31, 58], "order": ["tea>coffee", "coffee>tea"]})
        >>> data = rankwise.read_rankings(table, ranking="order")
        >>> data.X.columns, data.Y.columns, data.weights
        (['age'], ['coffee', 'tea'], None)
    """

    X: pl.DataFrame
    """The features. It is empty if there are none. The `categorical` ones have that type."""
    Y: pl.DataFrame
    """The rank matrix: a column of positions for each label. NaN is unknown."""
    weights: Floats | None = None
    """How much each row counts, if the file or `weight` says so."""
    ids: pl.Series | None = None
    """The `id` column, or the row column of a long table."""
    groups: pl.Series | None = None
    """The `group` column."""
    notes: tuple[Note, ...] = ()
    """A note for everything that was assumed, skipped or looks wrong."""

    @property
    def labels(self) -> list[str]:
        """The labels, in the order of the columns of `Y`."""
        return self.Y.columns


def read_rankings(
    source: object,
    *,
    labels: str | Iterable[str] | None = None,
    ranking: str | None = None,
    choices: str | Iterable[str] | None = None,
    long: str | Iterable[str] | None = None,
    unlisted: Literal["unknown", "last"] | None = None,
    best: Literal["low", "high"] | None = None,
    zero: Literal["first", "unlisted"] | None = None,
    joined: Literal["tie", "label"] | None = None,
    weight: str | None = None,
    id: str | None = None,
    group: str | None = None,
    exclude: str | Iterable[str] = (),
    categorical: str | Iterable[str] = (),
    features: bool = True,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    sheet: str | int | None = None,
    header: bool | None = None,
    all_rows: bool = False,
) -> Rankings:
    """Read the features and the rankings of a file or a data frame.

    One of `labels`, `ranking`, `choices` and `long` says where the rankings are, unless the table
    makes it clear. Give several names as a list, or as text with commas.

    Args:
        source: Anything that `read_table` takes, such as CSV, a workbook, xarff or PrefLib.
        labels: A column for each label, holding its position. A pattern such as "L*" will do.
        ranking: One column of orders, such as "b>a=c".
        choices: The columns that name the first label, the second and so on, or a pattern.
        long: The row, label and rank columns of a table with a line for each label of each row.
        unlisted: The place of a label that a row leaves out. By default unknown, with a note.
        best: Which numbers of `labels` or `long` come first: "low" for ranks, "high" for scores.
        zero: Whether 0 is the first position, or marks what is not ranked.
        joined: Whether `bc` in the order "a>bc" is a tie of two letters, or one label.
        weight: The column that says how much each row counts.
        id: The column that names a row.
        group: The column whose equal values belong in one fold.
        exclude: Columns that are not features. By default, every unused column is one.
        categorical: Features whose numbers are codes.
        features: False reads the rankings alone, as for a consensus.
        encoding, separator, decimal, date_order, sheet, header, all_rows: As for `read_table`.

    Raises:
        InputError: If the rankings cannot be read, or can be read in two ways.

    Examples:
        >>> import polars as pl, rankwise
        >>> table = pl.DataFrame({"age": [31, 58], "order": ["tea>coffee", "coffee>tea"]})
        >>> data = rankwise.read_rankings(table, ranking="order")
        >>> data.labels, data.Y.rows()
        (['coffee', 'tea'], [(2.0, 1.0), (1.0, 2.0)])
    """
    options = RankingOptions(
        labels=split_names(labels),
        ranking=ranking,
        choices=split_names(choices),
        long=split_names(long),
        unlisted=unlisted,
        best=best,
        zero=zero,
        joined=joined,
        weight=weight,
        id=id,
        group=group,
        exclude=split_names(exclude) or (),
        categorical=split_names(categorical) or (),
        features=features,
    )
    table = read_table(
        source,
        text=options.text,
        strict=options.strict,
        encoding=encoding,
        separator=separator,
        decimal=decimal,
        date_order=date_order,
        sheet=sheet,
        header=header,
        all_rows=all_rows,
    )
    return rankings_in(table, options)


def rankings_in(table: Table, options: RankingOptions) -> Rankings:
    """The rankings of a table that was read with `options.text` and `options.strict`."""
    if is_bare(table.frame, [*options.text, *options.strict, *options.exclude]):
        table = unheaded(table)
    table = with_first_ballot(table, options)
    frame, notes = table.frame, list(table.notes)
    if frame.is_empty():
        raise InputError("The table has no rows. Give at least one ranking.")
    roles = find_roles(table, options)
    form = find_form(table, roles, options, notes)
    features = frame.drop({*roles.set_aside, *form.columns}).columns if options.features else []

    if form.kind == "long":
        roles = replace(roles, id=form.columns[0])
        kept = [*features, *filter(None, (roles.weight, roles.group))]
        frame, ranks = from_long_table(frame, form.columns, kept, notes)
        matrix = checked_positions(ranks, form.columns[2:], options, notes, frame[form.columns[0]])
    else:
        matrix = _positions(frame, form, options, notes)
    Y = _with_unlisted(matrix.Y, form.columns, options.unlisted, notes)
    check_orders_a_pair(Y, listed(form.columns))

    weights = None
    if roles.weight:
        weights = read_weights(frame[roles.weight])
        if roles.weight == table.weight and options.weight is None:
            notes.append(
                Note(
                    f"Each row counts by its {roles.weight!r}, {weights.sum():,.15g} in all.",
                    "weights-from-file",
                    columns=[roles.weight],
                )
            )
    codes = [name for name in roles.categorical if name in features]
    X = frame.cast(dict.fromkeys(codes, pl.String)).cast(dict.fromkeys(codes, pl.Categorical))
    X = with_readings(X.select(features), table.readings)
    return Rankings(
        X,
        pl.DataFrame(Y, matrix.labels, orient="row"),
        weights=weights,
        ids=frame[roles.id] if roles.id else None,
        groups=frame[roles.group] if roles.group else None,
        notes=(*notes, *feature_notes(X, Y)),
    )


def _positions(
    frame: pl.DataFrame, form: Form, options: RankingOptions, notes: list[Note]
) -> LabeledPositions:
    cells = frame.select(form.columns)
    if form.kind == "labels":
        return from_positions(cells, options, notes)
    if form.kind == "choices":
        return from_choices(cells, options.zero, notes)
    matrix = from_order_column(cells.to_series(), form.labels, options.joined, notes)
    if not form.labels:
        notes += order_header_notes(form.columns[0], matrix.labels)
    return matrix


def _with_unlisted(Y: Floats, columns: Names, unlisted: str | None, notes: list[Note]) -> Floats:
    n_short = int(np.isnan(Y).any(axis=1).sum())
    if unlisted == "last":
        Y = np.where(np.isnan(Y), np.fmax.reduce(Y, axis=1, keepdims=True) + 1, Y)
    elif n_short and unlisted is None:
        notes.append(
            Note(
                f"Labels are left out in {counted(n_short, 'row')}, and their place counts as "
                'unknown. If they come after those listed, give `unlisted="last"`.',
                "labels-left-out",
                columns=columns,
            )
        )
    return Y
