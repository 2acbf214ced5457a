"""`read_rankings`: find the rankings in a table, and separate them from the features."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats
from rankwise.core.errors import InputError
from rankwise.core.forks import check_polars_works
from rankwise.core.names import possible_names
from rankwise.core.notes import Note
from rankwise.core.wording import counted, listed
from rankwise.rankings.matrix import check_orders_a_pair
from rankwise.reading.cells.words import split_of
from rankwise.reading.file_options import FileOptions
from rankwise.reading.formats.ballots import split_counts
from rankwise.reading.formats.frames import stays_text
from rankwise.reading.layout.names import find_column, matches
from rankwise.reading.opening import read_needed, read_table, rereadable
from rankwise.reading.rankings.choices import from_choices
from rankwise.reading.rankings.column_names import is_ballot
from rankwise.reading.rankings.feature_warnings import feature_notes
from rankwise.reading.rankings.find_form import Form, find_form
from rankwise.reading.rankings.headerless import (
    is_bare,
    order_header_notes,
    unheaded,
    with_first_ballot,
)
from rankwise.reading.rankings.labels import LabeledPositions
from rankwise.reading.rankings.labels_as_rows import from_label_rows
from rankwise.reading.rankings.lists import from_lists
from rankwise.reading.rankings.long import Lines, from_long_table
from rankwise.reading.rankings.options import (
    Names,
    RankingOptions,
    find_roles,
    read_weights,
    split_names,
)
from rankwise.reading.rankings.orders import from_order_column, split_chains
from rankwise.reading.rankings.positions import checked_positions, with_orders
from rankwise.reading.rankings.wide import from_wide_table
from rankwise.reading.readings import with_readings
from rankwise.reading.table import Originals, Table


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
    """The features. It is empty if there are none. The `categorical` ones are text, or have a
    categorical type if they have over 20 values or would otherwise be read as numbers or tags."""
    Y: pl.DataFrame
    """The rank matrix: a column of positions for each label. NaN is unknown."""
    weights: Floats | None = None
    """How much each row counts, if the file or `weight` says so."""
    ids: pl.Series | None = None
    """The `id` column, the row column of a long table, or the columns' names with `labels_in`."""
    groups: pl.Series | None = None
    """The `group` column, or the file's row numbers if some rows of an xarff file were split."""
    notes: tuple[Note, ...] = ()
    """A note for everything that was assumed, skipped or looks wrong."""
    S: pl.DataFrame | None = None
    """With `scores`, the numbers behind `Y`, for a `ScoreRanker`. NaN is untried."""
    _originals: Originals = field(
        default_factory=Originals, repr=False, compare=False, kw_only=True
    )
    """The names and the text as the table stores them, for writing SQL."""
    weight_name: str | None = field(default=None, kw_only=True)
    """The column that the `weights` came from."""
    weights_are_counts: bool = field(default=False, kw_only=True)
    """Whether the format says that the `weights` count equal ballots, as PrefLib does."""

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
    labels_in: str | Iterable[str] | None = None,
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
    scores: str | Iterable[str] | bool = False,
    status: str | None = None,
) -> Rankings:
    """Read the features and the rankings of a file or a data frame.

    One of `labels`, `ranking`, `choices`, `long` and `labels_in` says where the rankings are,
    unless the table makes it clear. Give several names as a list, or as text with commas.

    Args:
        source: Anything that `read_table` takes, such as CSV, a workbook, xarff or PrefLib.
        labels: A column for each label, holding its position. A pattern such as "L*" will do.
        ranking: One column of orders, such as "b>a=c", or of lists, such as "b;a;c".
        choices: The columns that name the first label, the second and so on, or a pattern.
        long: The row, label and rank columns of a table with a line for each label of each row.
        labels_in: The column that names each row's label, or several that do so together. Every
            other column is one ranking.
        unlisted: The place of a label that a row leaves out. By default unknown, with a note.
        best: Which numbers come first: "low", as for run times, or "high", as for accuracies.
            It is needed unless the numbers are positions.
        zero: Whether 0 is the first position, or marks what is not ranked.
        joined: Whether `bc` in the order "a>bc", or the choice "b|c", is a tie or one label.
        weight: The column that says how much each row counts.
        id: The column that names a row.
        group: The column whose equal values belong in one fold.
        exclude: Columns to leave out, or patterns such as "*_stderr". By default, every unused
            column is a feature.
        categorical: Features whose cells are categories, though they look like numbers or text.
        features: False reads the rankings alone, as for a consensus.
        encoding, separator, decimal, date_order, sheet, header, all_rows: As for `read_table`.
        scores: A column for each label, holding its score, or a pattern. Or True, if the numbers
            in `long` are scores. They are returned as `S`, and need `best`.
        status: The column that says how each run ended. Failed runs tie for last. It is found by
            its name or its words. "state=ok,done" also lists the values that mean a success.

    Raises:
        InputError: If the rankings cannot be read, or can be read in two ways.

    Examples:
        >>> import polars as pl, rankwise
        >>> table = pl.DataFrame({"age": [31, 58], "order": ["tea>coffee", "coffee>tea"]})
        >>> data = rankwise.read_rankings(table, ranking="order")
        >>> data.labels, data.Y.rows()
        (['coffee', 'tea'], [(2.0, 1.0), (1.0, 2.0)])
    """
    check_polars_works()
    options = RankingOptions(
        labels=split_names(labels),
        ranking=ranking,
        choices=split_names(choices),
        long=split_names(long),
        labels_in=labels_in,
        unlisted=unlisted,
        best=best,
        zero=zero,
        joined=joined,
        weight=weight,
        id=id,
        group=group,
        exclude=exclude,
        categorical=categorical,
        features=features,
        scores=None if isinstance(scores, bool) else split_names(scores),
        numbers_are_scores=scores is True,
        status=status,
    )
    file = FileOptions(encoding, separator, decimal, date_order, sheet, header, all_rows)
    read = partial(read_table, rereadable(source), **file.given)
    return rankings_in(read_for(options, read), options)


def read_for(options: RankingOptions, read: Callable[..., Table]) -> Table:
    """Call `read` with the `text` and `strict` that the options need."""
    return read_needed(read, options.text, options.strict, options.leaves_unused)


@dataclass(frozen=True)
class Found:
    """The fields of `Rankings`, with positions that may still be packed."""

    X: pl.DataFrame
    matrix: LabeledPositions
    weights: Floats | None = None
    ids: pl.Series | None = None
    groups: pl.Series | None = None
    notes: tuple[Note, ...] = ()
    S: pl.DataFrame | None = None
    weight_name: str | None = None
    weights_are_counts: bool = False
    lines: Lines = field(default_factory=Lines)


def rankings_in(table: Table, options: RankingOptions) -> Rankings:
    """The rankings of a table that was read with `options.text` and `options.strict`."""
    found = find_rankings(table, options)
    matrix = found.matrix.unpacked()
    Y = pl.DataFrame(matrix.Y, matrix.labels, orient="row")
    parts = found.X, Y, found.weights, found.ids, found.groups, found.notes, found.S
    return Rankings(
        *parts,
        _originals=table._originals,
        weight_name=found.weight_name,
        weights_are_counts=found.weights_are_counts,
    )


def find_rankings(table: Table, options: RankingOptions) -> Found:
    """As `rankings_in`, but the positions stay packed if `options.packed` allows it."""
    aside = [*possible_names(options.exclude), *(name for _, name in options.beside)]
    if is_bare(table.frame, [*options.text, *options.strict, *aside]):
        table = unheaded(table)
    if options.labels_in is not None:
        return _with_labels_as_rows(table, options)
    table = with_first_ballot(table, options)
    frame, notes = table.frame, list(table.notes)
    if frame.is_empty():
        raise InputError("The table has no rows. Give at least one ranking.")
    roles = find_roles(table, options)
    form = find_form(table, roles, options, notes)

    unlisted, counts, groups = options.unlisted or table.unlisted, None, None
    S = long = None
    if form.kind == "ranking":
        frame, groups = _with_a_row_per_chain(frame, form, unlisted, notes)
        matrix, counts = _orders(frame[form.columns[0]], form, options, notes)
    elif form.kind == "choices":
        matrix = from_choices(frame.select(form.columns), options, notes)
    else:
        if form.kind == "long":
            frame, matrix, long = from_long_table(frame, form.columns, roles, options, notes)
            roles = replace(roles, id=form.columns[0])
            columns, ids = form.columns[2:], frame[form.columns[0]]
        else:
            frame, matrix = from_wide_table(table, form.columns, roles, options, notes)
            columns, ids = form.columns, None
        if options.keeps_scores:
            S, matrix = with_orders(matrix, columns, options, notes)
        else:
            matrix = checked_positions(matrix, columns, options, notes, ids)
    if S is None:
        may_be_ballots = form.kind != "long" and options.best is None
        matrix = _with_unlisted(matrix, form.columns, unlisted, notes, may_be_ballots)
    extremes = [matrix.by_row(how, matrix.Y) for how in (np.fmin, np.fmax)]
    check_orders_a_pair(np.column_stack(extremes), listed(form.columns))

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
    if counts is not None:
        weights = counts if weights is None else weights * counts
    used = {*roles.set_aside, *form.columns}
    features = [name for name in frame.columns if name not in used] if options.features else []
    codes = [name for name in roles.categorical if name in features]
    X = frame.cast(dict.fromkeys(codes, pl.String))
    X = X.cast(
        {name: pl.Categorical for name in codes if split_of(X[name]) or not stays_text(X[name])}
    )
    X = with_readings(X.select(features), table._readings)
    return Found(
        X,
        matrix,
        weights=weights,
        ids=frame[roles.id] if roles.id else None,
        groups=frame[roles.group] if roles.group else groups,
        notes=(*notes, *feature_notes(X, matrix.Y)),
        S=S,
        weight_name=roles.weight,
        weights_are_counts=(
            table.weights_are_counts and roles.weight == table.weight
            if roles.weight
            else counts is not None
        ),
        lines=Lines(table.frame if long else frame, frozenset(used - {roles.id}), long),
    )


def _with_labels_as_rows(table: Table, options: RankingOptions) -> Found:
    # The numbers in a column of text are read below, so the table's note on them does not apply.
    frame, notes = table.frame, [note for note in table.notes if note.code != "kept-as-text"]
    whole = ",".join(options.label_columns)  # One name may hold a comma.
    wanted = matches(whole, frame.columns)[:1] or options.label_columns or [whole]
    names = list(dict.fromkeys(find_column(x, frame.columns, option="labels_in") for x in wanted))
    if options.joined:
        raise InputError("`joined` is about orders and choices. Drop it.")
    if frame.is_empty():
        raise InputError("The table has no rows. Give a row for each label.")
    others = frame.drop({*names, *find_roles(table, options).excluded})
    matrix, ids = from_label_rows(frame[names], others, options, notes)
    matrix = _with_unlisted(matrix, tuple(ids), options.unlisted, notes, may_be_ballots=False)
    check_orders_a_pair(matrix.Y, "the rankings")
    return Found(pl.DataFrame(), matrix, ids=ids, notes=tuple(notes))


def _orders(
    column: pl.Series, form: Form, options: RankingOptions, notes: list[Note]
) -> tuple[LabeledPositions, Floats | None]:
    """The positions in one column, and the ballots' counts if its cells have them."""
    counts = None
    if not form.labels and (matrix := from_lists(column, notes, options.packed)):
        outdated = ("one-column", "lists-kept-as-text")
        notes[:] = [n for n in notes if n.code not in outdated or set(n.columns) - {column.name}]
        return matrix, None
    if not form.labels and column.dtype == pl.String:
        column, counts = split_counts(column, notes)
    matrix = from_order_column(column, form.labels, options.joined, notes, options.packed)
    if not form.labels:
        notes += order_header_notes(column.name, matrix.labels)
    if counts is None:
        return matrix, None
    weights = read_weights(counts)
    text = f"Each ballot counts by the number beside it, {weights.sum():,.15g} in all."
    notes.append(Note(text, "weights-from-file", columns=[column.name]))
    return matrix, weights


def _with_a_row_per_chain(
    frame: pl.DataFrame, form: Form, unlisted: str | None, notes: list[Note]
) -> tuple[pl.DataFrame, pl.Series | None]:
    """Repeat a row for each part of xarff's `a>b|c>d`, and return the row that each came from.

    The parts say nothing about each other, which one row of positions cannot express.
    """
    name = form.columns[0]
    chains = split_chains(frame[name], form.labels)
    if chains is None:
        return frame, None
    if unlisted == "last":
        raise InputError(
            f"Column {name!r} has separate orders in one cell, as in 'a>b|c>d', so the labels that "
            "one of them leaves out are not last. Drop `unlisted`."
        )
    sizes = chains.list.len().fill_null(1).to_numpy()
    rows = np.repeat(np.arange(len(sizes)), sizes)
    text = (
        f"Separate orders in one cell, as in 'a>b|c>d', each become a row with the same features "
        f"({counted(int((sizes > 1).sum()), 'cell')}), so there are {len(rows):,} rows."
    )
    notes.append(Note(text, "orders-split-into-rows", columns=[name]))
    return frame[rows].with_columns(chains.explode()), pl.Series("row", rows + 1)


def _with_unlisted(
    matrix: LabeledPositions,
    columns: Names,
    unlisted: str | None,
    notes: list[Note],
    may_be_ballots: bool,
) -> LabeledPositions:
    """Put the labels that a row leaves out last, or say that their place is unknown.

    In a race or a benchmark they did not take part. So "last" is suggested only on a sign of
    ballots: the names of the columns, or a row that names just one label.
    """
    if unlisted == "last":
        Y = matrix.unpacked().Y
        Y = np.where(np.isnan(Y), np.fmax.reduce(Y, axis=1, keepdims=True) + 1, Y)
        return replace(matrix, Y=Y, places=None, starts=None)
    lengths = matrix.by_row(np.add, ~np.isnan(matrix.Y))
    if unlisted is None and (n_short := int((lengths < len(matrix.labels)).sum())):
        text = (
            f"Labels are left out in {counted(n_short, 'row')}, and their place counts as unknown."
        )
        if may_be_ballots and ((lengths == 1).any() or all(map(is_ballot, columns))):
            text += ' If they come after those listed, give `unlisted="last"`.'
        notes.append(Note(text, "labels-left-out", columns=columns))
    return matrix
