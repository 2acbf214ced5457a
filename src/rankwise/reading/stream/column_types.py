"""Decide once how the text of a large table is read, so that no batch decides for itself.

One pass keeps a sample of the rows, and the first row with each spelling in each column. A rare
cell can decide how a whole column is read, as `13/02/2024` does, so a sample alone would not do.
The rows that are kept depend only on their numbers and cells, and not on where the batches begin.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import polars as pl

from rankwise.core.notes import Note
from rankwise.reading import limits
from rankwise.reading.cells import durations
from rankwise.reading.cells.applying import apply_to_batch
from rankwise.reading.cells.text import by_value, cleaned, is_text, unread
from rankwise.reading.file_options import FileOptions
from rankwise.reading.formats.frames import are_few_codes, read_frame
from rankwise.reading.layout.names import all_matches
from rankwise.reading.readings import Readings, readings_for
from rankwise.reading.stream.batches import NUMBER, Fold, unchanged
from rankwise.reading.table import Originals, Table

_MOST_SPELLINGS, _SPELLING_LENGTH = 1_000, 32


@dataclass(frozen=True)
class Settled:
    """What was decided for the whole table: a reading and a type for each column of text.

    Attributes:
        times: The columns that must hold numbers but stay text, and are mostly times of day.
    """

    readings: Readings = field(default_factory=dict)
    dtypes: Mapping[str, pl.DataType] = field(default_factory=dict)
    times: frozenset[str] = frozenset()

    @classmethod
    def of(cls, sample: pl.DataFrame, typed: Table, strict: Sequence[str]) -> "Settled":
        names = [name for name, dtype in sample.schema.items() if is_text(dtype)]
        frame = typed.frame
        texts = (frame[n] for n in all_matches(strict, names) if frame[n].dtype == pl.String)
        times = frozenset(c.name for c in texts if durations.as_seconds(cleaned(c)) is not None)
        dtypes = {name: frame[name].dtype for name in names}
        return cls(readings_for(frame, names, typed._readings), dtypes, times)

    def ranking(self, column: pl.Series) -> pl.Series:
        """Apply what was decided to the score or the rank. What cannot be read stays text."""
        if column.name not in self.times:
            return self.applied(column.to_frame(), []).to_series()
        seconds = durations.parse_durations(cells := cleaned(column))
        return column if unread(cells, seconds).any() else seconds

    def applied(self, frame: pl.DataFrame, notes: list[Note]) -> pl.DataFrame:
        """Give the text columns of any rows the types that were decided."""
        names = [n for n, dtype in frame.schema.items() if is_text(dtype) and n in self.dtypes]
        typed = [
            apply_to_batch(frame[name], self.readings[name], self.dtypes[name], notes)
            for name in names
            if self.dtypes[name] != pl.String
        ]
        return frame.with_columns(typed) if typed else frame


@dataclass(frozen=True)
class Typing:
    """Gives some rows of a table their final types, as `read_table` would.

    Attributes:
        categories: The columns that were stored as categories, and so stay text.
        settled: Until this is known, the text is typed from the rows that are given.
    """

    options: FileOptions
    categories: Collection[str] = ()
    settled: Settled | None = None

    def __call__(self, frame: pl.DataFrame) -> Table:
        notes: list[Note] = []
        stored, texts = frame, set(self.categories)
        if self.settled is not None:
            frame, texts = self.settled.applied(frame, notes), set(frame.columns)
        texts -= all_matches(self.options.text, frame.columns)
        strings = [name for name, dtype in frame.schema.items() if dtype == pl.String]
        frame = frame.cast({name: pl.Categorical for name in strings if name in texts})
        table = read_frame(frame, self.options.text, self.options, notes)
        return replace(table, _originals=Originals.of({}, stored, table.frame))


def decides_text(frame: pl.DataFrame, typed: Table) -> bool:
    """Whether typing read some text of the `frame` as another type, or other rows might."""
    schema = typed.frame.schema
    is_changed = (is_text(dtype) and schema[n] != pl.String for n, dtype in frame.schema.items())
    weighed = (frame[name] for name in typed._readings if frame.schema.get(name) == pl.String)
    return (
        any(is_changed)
        or any(note.code == "ambiguous-text" for note in typed.notes)
        or any(map(are_few_codes, weighed))
    )


def sampling(columns: Sequence[str]) -> Fold[pl.DataFrame]:
    """The pass that keeps the rows to decide from, in their order."""
    n_rows = limits.SAMPLE_CELLS // len(columns) + 1
    shrink: Callable[[pl.DataFrame], pl.DataFrame] = partial(_telling_rows, n_rows)
    return Fold(list(columns), shrink, unchanged, shrink, rows_to_merge=n_rows)


def _telling_rows(n_rows: int, frame: pl.DataFrame) -> pl.DataFrame:
    if frame.height <= n_rows:
        return frame
    rows = [frame[NUMBER].hash(0).arg_sort().head(n_rows)]
    for column in frame.select(pl.col(pl.String)):
        rows.append(_first_of_each_spelling(column).head(_MOST_SPELLINGS))
    return frame[pl.concat(rows).unique().sort()]


def _first_of_each_spelling(column: pl.Series) -> pl.Series:
    """The rows, in order. Plain numbers are the most cells, and their shape is quick to find."""
    is_plain = column.str.contains(r"^-?[0-9]+(?:\.[0-9]+)?$").fill_null(False)
    plain, others = column.filter(is_plain), column.filter(~is_plain)
    shapes = plain.str.len_bytes().cast(pl.Int64) * 2**32
    shapes += plain.str.find(".", literal=True).fill_null(0) * 8
    for bit, start in ((1, "0"), (2, "-"), (4, "-0")):
        shapes += plain.str.starts_with(start).cast(pl.Int64) * bit
    firsts = (
        is_plain.arg_true().gather(shapes.arg_unique()),
        (~is_plain).arg_true().gather(by_value(_spellings, others).arg_unique()),
    )
    return pl.concat(firsts).sort()


def _spellings(column: pl.Series) -> pl.Series:
    """Reduce each cell to what may decide its reading. Words and most digits are not told apart."""
    return (
        column.str.head(_SPELLING_LENGTH)
        .str.replace_all(r"\p{L}{5,}", "a")
        .str.replace_all(r"\b(?:1[3-9]|[23]\d)([-/.])", "D${1}")  # A day that cannot be a month.
        .str.replace_all(r"\b0", "Z")
        .str.replace_many(list("012345678"), ["9"])
    )
