"""The one pass over all the columns. It keeps the ends and a sample of the middle, compactly."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from rankwise.explanation.sample import MIDDLE
from rankwise.explanation.streaming.bounds import Bounds, changed
from rankwise.explanation.streaming.keys import GROUP, Keys
from rankwise.report.progress import Progress
from rankwise.scanning.batches import is_text, renumbered
from rankwise.scanning.source import Fold, Source, as_it_is
from rankwise.tables import Table
from rankwise.tables.frames import read_frame

NUMBER, SIDE = " number", " side"
_TYPED_ROWS = 50_000


@dataclass(frozen=True)
class Draw:
    """Draws `size` of the middle's rows: those whose numbers have the lowest seeded hashes."""

    size: int
    n_middle: int
    seed: int

    def lots(self, numbers: pl.Series) -> pl.Series:
        return numbers.hash(self.seed)

    def may_win(self, numbers: pl.Series) -> pl.Series:
        """Lets through `size` rows and ten standard deviations more."""
        share = (self.size + 10 * math.sqrt(self.size) + 100) / max(self.n_middle, 1)
        return self.lots(numbers) <= min(int(share * 2**64), 2**64 - 1)


def keep_rows(
    source: Source,
    keys: Keys,
    bounds: Bounds,
    draw: Draw,
    columns: list[str],
    id: str | None,
    progress: Progress,
) -> Table:
    """The rows of the top, then of the bottom, then of the sample, each by group.

    Beside the `columns` and the `id`, they have their score, group and number in the table.
    """
    named = list(dict.fromkeys([*columns, *filter(None, [id])]))
    take = partial(_take, keys, bounds, draw, named, id)
    job = Fold(keys.columns(source, *named), take, as_it_is)
    frame = source.fold(job, "Reading the ends", progress)
    order = _arrange(frame, bounds, draw)
    # One column at a time, so that the rows are never held twice.
    arranged = [
        _arranged(frame.drop_in_place(name), order, shrink=name in columns)
        for name in frame.columns
    ]
    return _typed(pl.DataFrame(arranged), named, id, source)


def _take(
    keys: Keys,
    bounds: Bounds,
    draw: Draw,
    columns: list[str],
    id: str | None,
    batch: pl.DataFrame,
    first: int,
) -> pl.DataFrame:
    keyed = keys.of(batch, first)
    sides = bounds.sides(keyed).alias(SIDE)
    numbers = pl.int_range(first, first + batch.height, eager=True).alias(NUMBER)
    is_kept = (sides < MIDDLE) | ((sides == MIDDLE) & draw.may_win(numbers))
    kept = batch[columns].hstack([*keyed, sides, numbers]).filter(is_kept)
    schema = batch.schema
    return kept.cast(
        {name: pl.Categorical for name in columns if is_text(schema[name]) and name != id}
    )


def _arranged(column: pl.Series, order: pl.Series, shrink: bool) -> pl.Series:
    column = column.shrink_dtype() if shrink and column.dtype.is_integer() else column
    return column.rechunk().gather(order)


def _arrange(frame: pl.DataFrame, bounds: Bounds, draw: Draw) -> pl.Series:
    sides, groups = (frame[name].to_numpy().astype(np.int64) for name in (SIDE, GROUP))
    n_groups = bounds.sizes.shape[1]
    cells = sides * n_groups + groups
    if (np.bincount(cells, minlength=2 * n_groups)[: 2 * n_groups] != bounds.sizes.ravel()).any():
        raise changed()
    middle = np.flatnonzero(sides == MIDDLE)
    drawn = middle[draw.lots(frame[NUMBER].gather(middle)).arg_sort().to_numpy()[: draw.size]]
    rows = np.concatenate([np.flatnonzero(sides < MIDDLE), np.sort(drawn)])
    return pl.Series(rows[np.argsort(cells[rows], kind="stable")]).cast(pl.get_index_type())


def _typed(frame: pl.DataFrame, columns: list[str], id: str | None, source: Source) -> Table:
    """Text is typed on a sample that has each of its values, and stays as codes."""
    texts = [name for name in columns if is_text(frame[name].dtype)]
    rest = read_frame(frame[[name for name in columns if name not in texts]], ())
    firsts = {name: frame[name].arg_unique() for name in texts if name != id}
    evenly = pl.int_range(0, frame.height, frame.height // _TYPED_ROWS + 1, eager=True)
    rows = pl.concat([one.cast(pl.Int64) for one in (evenly, *firsts.values())]).unique()
    some = frame[rows].sort(NUMBER)
    typed = source.typed(some[columns].cast(dict.fromkeys(texts, pl.String)))

    spread = [_spread(frame[name], some[name], typed.frame[name]) for name in firsts]
    if id in texts:
        spread.append(source.typed(frame[[id]].cast(pl.String)).frame.to_series())
    in_table = partial(renumbered, line=int, row=lambda row: some[NUMBER][row - 1] + 1)
    notes = (*rest.notes, *map(in_table, typed.notes))
    return Table(frame.with_columns(*rest.frame, *spread), notes)


def _spread(column: pl.Series, some: pl.Series, typed: pl.Series) -> pl.Series:
    """Give each cell of a categorical `column` the value that it has among `some`."""
    if column.dtype != pl.Categorical:
        column, some = column.cast(pl.Categorical), some.cast(pl.Categorical)
    if typed.dtype == pl.String:
        typed = typed.cast(pl.Enum(typed.drop_nulls().unique().sort()))
    known = some.is_not_null()
    codes = some.filter(known).to_physical().to_numpy()
    places = np.zeros(codes.max(initial=0) + 1, np.uint32)
    places[codes] = known.arg_true().to_numpy()
    return typed.gather(pl.Series(places).gather(column.to_physical()))
