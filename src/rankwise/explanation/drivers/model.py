"""The additive model of a ranking, and the values that it says lift or lower each row.

A *contribution* is in standard deviations of the normal scores of the positions. It is measured
from the average row, or from the average row of the same group.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Rows
from rankwise.core.notes import Note
from rankwise.core.wording import as_typed
from rankwise.explanation.ends.cut import Cut, group_codes
from rankwise.explanation.ends.sizes import TOP
from rankwise.reading.cells.text import normalized
from rankwise.rules import matching
from rankwise.rules.conditions import Condition, Equals, Missing
from rankwise.rules.conditions.kinds import as_floats
from rankwise.rules.grid import codes_between, encode
from rankwise.rules.values import to_text

N_DRIVERS = 3
DRIVER_COLUMNS = [f"driver_{k + 1}" for k in range(N_DRIVERS)]
LOW_CORRELATION = 0.7
MOST_CATEGORIES = 200

_DECIMALS = 9  # What is left of a contribution beyond these is rounding error.


@dataclass(frozen=True)
class Effect:
    """What each bin of one column contributes.

    Numbers and dates have a bin on each side of every edge. Categories have a bin each, and one
    for all the rare and the unseen ones. The last bin is for a missing value.
    """

    column: str
    kind: str  # "number", "date" or "category".
    edges: tuple[float, ...]  # A date is in microseconds since 1970.
    categories: tuple[str, ...]
    contributions: tuple[float, ...]

    def __post_init__(self) -> None:
        unused = {"number": self.categories, "date": self.categories, "category": self.edges}
        n_bins = len(self.edges) + len(self.categories) + 2
        if (
            unused.get(self.kind, True)
            or len(self.contributions) != n_bins
            or n_bins > MOST_CATEGORIES + 2
            or len(set(self.categories)) < len(self.categories)
            or sorted(self.edges) != list(self.edges)
        ):
            raise ValueError(f"its driver {self.column!r} is not valid")

    def codes(self, column: pl.Series) -> NDArray[np.uint8]:
        """The bin of each cell."""
        gap = len(self.contributions) - 1
        if not matching.has_values(column):
            return np.full(len(column), gap, np.uint8)
        if self.kind == "category":
            texts = as_texts(column)
            known = texts.cast(pl.Enum(self.categories), strict=False).to_physical()
            codes = known.fill_null(gap - 1).to_numpy() + texts.is_null().to_numpy()
            return np.asarray(codes, np.uint8)
        if self.kind == "date":
            column = pl.Series(as_microseconds(column))
        elif not matching.is_plain_number(column.dtype):
            column = pl.Series(as_floats(column))
        numbers, missing, _ = encode(column, categorical=False)
        bins = codes_between(numbers, np.array(self.edges))
        if missing is not None:
            bins[missing] = gap
        return bins

    def of(self, column: pl.Series) -> Floats:
        """The contribution of each cell."""
        return np.take(self.contributions, self.codes(column))


@dataclass(frozen=True)
class Drivers:
    """A row's place in the ranking, as a sum of one contribution for each column."""

    effects: tuple[Effect, ...]  # Columns that contribute nothing are left out.
    correlation: float  # Spearman's, with the ranking, inside groups, on rows left out of the fit.

    @property
    def columns(self) -> list[str]:
        return [effect.column for effect in self.effects]

    @property
    def conditions(self) -> list[Condition]:
        """They name each column and category, so that `readings_for_rules` covers the model."""
        named = [Equals(one.column, value) for one in self.effects for value in one.categories]
        return [*map(Missing, self.columns), *named]

    @property
    def notes(self) -> list[Note]:
        if self.correlation >= LOW_CORRELATION:
            return []
        text = (
            "The drivers explain little of this ranking: on rows left out of their fit, their rank "
            f"correlation with it is {self.correlation:.2f}. It may depend on columns that are not "
            "here, on tags or free text, on combinations of columns, or on chance."
        )
        return [Note(text, "weak-drivers", severity="warning")]

    def contributions(self, frame: pl.DataFrame) -> Floats:
        """(rows, columns), measured from the average row of the whole table."""
        found = [one.of(matching.column_named(one.column, frame)) for one in self.effects]
        return np.reshape(found, (len(found), frame.height)).T

    def group_means(self, cut: Cut, groups: pl.Series) -> Floats:
        """(groups, columns): the mean contributions in each of these groups of the table.

        A streamed table's are estimated from the rows held. They are 0 if it holds none.
        """
        table, own = cut.table, cut.table.groups
        assert own is not None
        codes = group_codes(pl.concat([groups.cast(own.dtype), own]))
        wanted, codes = codes[: len(groups)], codes[len(groups) :]
        weights = table.ranking.values.is_not_null().to_numpy().astype(float)
        if cut.streamed:
            n_held = weights.sum() - len(cut.ends.rows)
            weights *= cut.ends.between.sum() / max(n_held, 1)
            weights[cut.ends.rows] = 1
        rows = np.flatnonzero(np.isin(codes, wanted))
        codes, weights, size = codes[rows], weights[rows], wanted.max(initial=0) + 1
        sums = [
            np.bincount(codes, weights * one.of(table.frame[one.column].gather(rows)), size)[wanted]
            for one in self.effects
        ]
        totals = np.bincount(codes, weights, size)[wanted].clip(min=1)
        means: Floats = (np.reshape(sums, (len(sums), len(wanted))) / totals).T
        return means

    def in_table(self, cut: Cut, cells: pl.DataFrame) -> Floats:
        """`contributions` of rows of the table, measured from the average of each one's group."""
        found, group = self.contributions(cells), cut.table.roles.group
        if group is not None:
            found = found - self.group_means(cut, cells[group])
        return found.round(_DECIMALS) + 0.0  # Adding turns -0.0 into 0.0.


def name_drivers(drivers: Drivers, cut: Cut, rows: Rows, end: int = TOP) -> pl.DataFrame:
    """The `DRIVER_COLUMNS` of these rows: the values that move each one most towards that end.

    They are null where fewer values do so.
    """
    cells = cut.table.frame[rows]
    pushes = drivers.in_table(cut, cells) * (1 if end == TOP else -1)
    pushes = np.pad(pushes, ((0, 0), (0, N_DRIVERS)))
    strongest = np.argsort(-pushes, axis=1, kind="stable")[:, :N_DRIVERS]
    strongest[np.take_along_axis(pushes, strongest, axis=1) <= 0] = -1
    texts = np.full(strongest.shape, None, object)
    for k, name in enumerate(drivers.columns):
        at = np.nonzero(strongest == k)
        texts[at] = phrases(name, _rounded(matching.widened(cells[name].gather(at[0]))).to_list())
    return pl.DataFrame(texts.T.tolist(), dict.fromkeys(DRIVER_COLUMNS, pl.String), orient="col")


def _rounded(column: pl.Series) -> pl.Series:
    """Numbers that `shown` would round off anyway, so that few different ones are left to write."""
    if not column.dtype.is_float():
        return column
    value = pl.first()
    is_computed = (value / value.round_sig_figs(11) - 1).abs() > 1e-14
    rounded = pl.when(is_computed & value.abs().is_between(1e-9, 1e4)).then(value.round_sig_figs(4))
    return column.to_frame().select(rounded.otherwise(value)).to_series()


def phrases(column: str, values: Sequence[Any]) -> list[str]:
    """Such as "tenure = 2" or "tenure is missing"."""
    said = {value: f"{column} = {shown(value)}" for value in set(values) if value == value}
    said.pop(None, None)
    return [said.get(value, f"{column} is missing") for value in values]


def shown(value: Any, digits: int = 4) -> str:
    """A cell as text. Only the decimals of a computed number are rounded off."""
    if value is None:
        return "missing"
    return as_typed(value, digits, commas=False) if isinstance(value, float) else to_text(value)


def as_texts(column: pl.Series) -> pl.Series:
    """Categories as text. A code is the same whether it was read as 2, 2.0 or "2"."""
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return normalized(column.cast(pl.String))


def as_microseconds(column: pl.Series) -> Floats:
    """Dates or times as numbers, with NaN where one is missing."""
    times = matching.as_type_of(date.min, column)
    return times.dt.epoch("us").cast(pl.Float64).to_numpy()
