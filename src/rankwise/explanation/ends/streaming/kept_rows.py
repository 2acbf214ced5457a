"""The one pass over all the columns. It keeps the ends and a sample of the middle, compactly."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.core.progress import Progress
from rankwise.explanation.ends.sizes import MIDDLE, OUTSIDE
from rankwise.explanation.ends.streaming.bounds import GROUP, SCORE, SIDE, Bounds, Keys
from rankwise.reading.cells.text import is_text
from rankwise.reading.formats.frames import read_frame
from rankwise.reading.stream.batches import NUMBER, Fold, RowFilter, renumbered, unchanged
from rankwise.reading.stream.source import ChangedError, Source
from rankwise.reading.table import Table

_TYPED_ROWS = 50_000


@dataclass(frozen=True)
class Draw:
    """Draws `size` of the middle's rows: those whose numbers have the lowest seeded hashes."""

    size: int
    n_middle: int
    n_others: int  # All the rows that are in neither end, ranked or not.
    seed: int

    def may_win(self, numbers: pl.Expr) -> pl.Expr:
        """Lets through `size` rows and ten standard deviations more."""
        share = (self.size + 10 * math.sqrt(self.size) + 100) / max(self.n_middle, 1)
        return numbers.hash(self.seed) <= pl.lit(min(int(share * 2**64), 2**64 - 1), pl.UInt64)

    def keeps(self, numbers: pl.Expr, side: pl.Expr) -> pl.Expr:
        """Some rows outside the ranking stay too, as they help to tell what a column is."""
        of_all = replace(self, n_middle=self.n_others)
        return (
            (side < MIDDLE) | ((side == MIDDLE) & self.may_win(numbers)) | of_all.may_win(numbers)
        )


def keep_rows(
    source: Source,
    keys: Keys,
    bounds: Bounds,
    draw: Draw,
    columns: list[str],
    id: tuple[str, ...],
    progress: Progress,
) -> Table:
    """The rows of the ends and of the sample, in the table's order.

    Beside the `columns` and the `id`, they have their score, group, side and number in the table.
    """
    named = list(dict.fromkeys([*columns, *id]))
    take = partial(_take, keys, bounds, draw, named, id)
    row_filter = (
        RowFilter(keys.score, partial(_may_be_kept, keys.score, bounds, draw))
        if keys.score
        else None
    )
    job = Fold(keys.columns(source, *named), take, unchanged, row_filter=row_filter)
    frame = source.fold(job, "Reading the ends", progress)
    return _typed(_with_sample_drawn(frame, draw), named, id, source)


def rows_of_ends(frame: pl.DataFrame, bounds: Bounds) -> list[NDArray[np.intp]]:
    """Those of the top and those of the bottom, group by group."""
    found = []
    for side, sizes in enumerate(bounds.placed.sizes):
        rows = (frame[SIDE] == side).arg_true().to_numpy().astype(np.intp)
        groups = frame[GROUP].gather(rows).to_numpy()
        if not np.array_equal(np.bincount(groups, minlength=len(sizes)), sizes):
            raise ChangedError
        found.append(rows[np.argsort(groups, kind="stable")])
    return found


def replaced(frame: pl.DataFrame, *columns: pl.Series) -> pl.DataFrame:
    """As `with_columns`, which may copy the whole frame to line up its chunks."""
    return pl.DataFrame(list({column.name: column for column in (*frame, *columns)}.values()))


def _may_be_kept(score: str, bounds: Bounds, draw: Draw, numbers: pl.Expr) -> pl.Expr:
    return bounds.beyond(pl.col(score)) | draw.may_win(numbers)


def _take(
    keys: Keys,
    bounds: Bounds,
    draw: Draw,
    columns: list[str],
    id: tuple[str, ...],
    batch: pl.DataFrame,
) -> pl.DataFrame:
    rows = batch[[*columns, NUMBER]].hstack(bounds.placing(keys.of(batch)))
    is_kept = rows.select(draw.keeps(pl.col(NUMBER), pl.col(SIDE)))
    if not is_kept.to_series().all():  # After the row filter, they often are.
        rows = rows.filter(is_kept.to_series())
    return pl.DataFrame(_compact(c) if c.name in columns and c.name not in id else c for c in rows)


def _compact(column: pl.Series) -> pl.Series:
    if is_text(column.dtype):
        return column.cast(pl.Categorical)
    return column.shrink_dtype() if column.dtype.is_integer() else column


def _with_sample_drawn(frame: pl.DataFrame, draw: Draw) -> pl.DataFrame:
    """The few middle rows to spare lose their score, since removing them would copy the rest.

    So do those of a group that is skipped.
    """
    middle = (frame[SIDE] == MIDDLE).arg_true()
    spare = middle.gather(frame[NUMBER].gather(middle).hash(draw.seed).arg_sort())[draw.size :]
    spare = pl.concat([spare, (frame[SIDE] == OUTSIDE).arg_true()])
    return replaced(frame, frame[SCORE].rechunk().scatter(spare.sort(), None))


def _typed(frame: pl.DataFrame, columns: list[str], id: tuple[str, ...], source: Source) -> Table:
    """Text is typed on a sample that has each of its values, and stays as codes."""
    texts = [name for name in columns if is_text(frame[name].dtype)]
    rest = [read_frame(frame[name].to_frame(), ()) for name in columns if name not in texts]
    firsts = {name: frame[name].arg_unique().to_numpy() for name in texts if name not in id}
    is_typed = np.zeros(frame.height, bool)
    is_typed[:: frame.height // _TYPED_ROWS + 1] = True
    for rows in firsts.values():
        is_typed[rows] = True
    some = frame.filter(is_typed)
    typed = source.typed_as_whole(some[columns].cast(dict.fromkeys(texts, pl.String)))

    spread = [_spread(frame[name], some[name], typed.frame[name]) for name in firsts]
    if text_ids := [name for name in id if name in texts]:
        spread += source.typed(frame[text_ids].cast(pl.String)).frame.get_columns()
    in_table = partial(renumbered, row=lambda row: some[NUMBER][row - 1] + 1)
    notes = (*(note for one in rest for note in one.notes), *map(in_table, typed.notes))
    return Table(
        replaced(frame, *(one.frame.to_series() for one in rest), *spread),
        notes,
        _originals=replace(source.originals.completed(typed._originals), is_partial=True),
    )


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
