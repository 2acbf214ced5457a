"""What places a row of a batch in the ranking: its score and its group."""

from dataclasses import dataclass

import polars as pl

from rankwise.core.notes import Note
from rankwise.explanation.inputs.ranking import Kind, ranking_numbers
from rankwise.explanation.inputs.roles import check_group
from rankwise.reading.cells.text import is_text
from rankwise.reading.formats.frames import read_frame
from rankwise.reading.stream.batches import NUMBER, has_words, renumbering_errors
from rankwise.reading.stream.column_types import Settled
from rankwise.reading.stream.source import Source, unsettled

SCORE, GROUP, ROWS, SIDE = " score", " group", " rows", " side"  # Spelled as `NUMBER` is.


@dataclass(frozen=True)
class Groups:
    """The groups that have ranked rows, numbered from 0 in the order of their typed values."""

    values: pl.Series  # For each number, as a table that is read whole would have it.
    spellings: pl.Series  # As the batches have them, sorted. Several may mean one value.
    numbers: pl.Series  # For each spelling. Null if the group has no ranked row.


@dataclass(frozen=True)
class Keys:
    kind: Kind
    score: str | None
    group: str | None
    groups: Groups | None = None  # Known after the census.
    notes: tuple[Note, ...] = ()  # On the type of the groups.
    settled: Settled | None = None  # How the table's text is read, if that has been decided.

    def columns(self, source: Source, *more: str) -> list[str]:
        """Those to read. A batch needs at least one, to have a height."""
        names = [name for name in (self.score, self.group, *more) if name is not None]
        return list(dict.fromkeys(names)) or source.columns[:1]

    def scores(self, batch: pl.DataFrame) -> pl.Series:
        """Null where a row is not ranked."""
        if self.score is None:
            return (batch[NUMBER] + 1).alias(SCORE)
        column = batch[self.score]
        if is_text(column.dtype) and has_words(column):
            if self.settled is None:
                raise unsettled([self.score])
            column = self.settled.ranking(column)
        with renumbering_errors(row=lambda k: batch[NUMBER][k - 1] + 1):
            return ranking_numbers(plain(column), self.kind).alias(SCORE)

    def of(self, batch: pl.DataFrame) -> pl.DataFrame:
        """Each row's score and the number of its group."""
        scores = self.scores(batch)
        if self.groups is None:
            return scores.to_frame().with_columns(pl.lit(0, pl.UInt32).alias(GROUP))
        known = self.groups.spellings
        spelled = self.spellings(batch).cast(known.dtype, strict=False)
        places = known.search_sorted(spelled, side="left").clip(0, len(known) - 1)
        return pl.DataFrame([scores, self.groups.numbers.gather(places).alias(GROUP)])

    def spellings(self, batch: pl.DataFrame) -> pl.Series:
        column = batch[str(self.group)]
        check_group(column)
        if not (column.dtype.is_decimal() or column.dtype.is_integer()):
            column = plain(column)  # The type that wide numbers get depends on all of them.
        return column.fill_nan(None) if column.dtype.is_float() else column


def plain(column: pl.Series) -> pl.Series:
    """With the type that it has in a table that is read whole. Text is left for later."""
    if is_text(column.dtype):
        return column.cast(pl.String)
    return read_frame(column.to_frame(), ()).frame.to_series()
