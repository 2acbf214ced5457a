"""Columns of numbers, booleans, dates and text, with gaps, become a matrix of finite floats."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any, Self

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats
from rankwise.core.errors import InputError
from rankwise.core.limits import check_array
from rankwise.core.notes import Note, warn_of
from rankwise.core.shapes import check_shape
from rankwise.core.state import Part, Sizes, State
from rankwise.core.wording import counted, listed
from rankwise.features.conversion import (
    Features,
    array_names,
    as_frame,
    from_records,
    is_frame,
    read_new_features,
)
from rankwise.features.encoded_column import (
    DAYS_PER_MILLISECOND,
    MAX_CATEGORIES,
    MAX_DECLARED_CATEGORIES,
    Column,
    Kind,
)
from rankwise.features.one_row import encode_one_row
from rankwise.features.words import Words
from rankwise.reading.cells.applying import apply_reading, respelled
from rankwise.reading.cells.text import booleans_as_digits, normalized
from rankwise.reading.layout.names import matches
from rankwise.reading.readings import (
    LARGE,
    ColumnReading,
    Readings,
    readings_for,
    readings_of,
    spellings_of,
)


@dataclass(frozen=True)
class Encoder(Part):
    """Turns any table into numbers in the same way as it did the training rows.

    Numbers stay as they are, booleans are 0 and 1, and dates are days since 1970. Text is one-hot,
    and an unseen value is all zeros. Only values that repeat are kept, up to `MAX_CATEGORIES` of
    the most frequent. So an identifier gives no feature, and neither does an empty column.
    Free text and tags are encoded by their `Words`.

    New text in a column of numbers or dates is read cell by cell, as the training text was read.
    """

    columns: tuple[Column, ...]
    named: bool  # Whether it learned from a frame, so that frames are matched by name.

    @classmethod
    def learn(
        cls,
        table: Features,
        weights: Floats,
        *,
        named: bool,
        declared: Collection[str] = (),
        words: Mapping[str, Words | None] | None = None,
    ) -> Self:
        """Learn from what `read_features` gave. Rows of weight 0 are ignored.

        The `declared` columns may have up to `MAX_DECLARED_CATEGORIES` values. `words` has the
        columns of free text or tags, with None for one in which no term is common.
        """
        if table.shape[1] == 0:
            raise InputError(
                f"X has 0 feature(s) (shape={table.shape}) while a minimum of 1 is required."
            )
        encoder = cls(_learn_columns(table, weights, declared, words or {}), named)
        if encoder.width == 0:
            raise InputError(
                f"X has nothing to learn from: its columns ({listed(encoder.names)}) are empty or "
                "only identify rows. Add a column that describes the rows, or name one of free "
                "text in `text`."
            )
        return encoder

    @property
    def names(self) -> list[str]:
        """The training columns, in order."""
        return [column.name for column in self.columns]

    @property
    def text_columns(self) -> list[str]:
        """The training columns that held text, and so should be read from a file as text."""
        return [column.name for column in self.columns if column.kind == "text"]

    @property
    def readings(self) -> Readings:
        """How new text is read, for each training column in order."""
        return {column.name: column.reading for column in self.columns}

    def notes_on(self, table: Features) -> list[Note]:
        """What was lost in encoding these training rows."""
        full = [column for column in self.columns if len(column.categories) >= MAX_CATEGORIES]
        notes = [note for c in full for note in _left_out_notes(c, as_frame(table)[c.name])]
        if unused := [column.name for column in self.columns if column.is_unused]:
            text = (
                f"Nothing is learned from the values of {listed(unused)}: too few rows share one, "
                "or their words predict nothing. Leave such a column out, or name it in `text` "
                "if its words or tags were not recognised."
            )
            notes.append(Note(text, "columns-unused", severity="warning", columns=unused))
        return notes

    def text_costs(self, features: Floats) -> Floats | None:
        """The cost of each label that the free text of encoded rows predicts, if there is any."""
        starts = accumulate((column.width for column in self.columns), initial=0)
        models = [
            (c.words, start)
            for c, start in zip(self.columns, starts, strict=False)
            if c.words and c.words.has_model
        ]
        if not models:
            return None
        moves = (features[:, start : start + one.width] - one.means for one, start in models)
        return np.asarray(models[0][0].means + sum(moves))

    @property
    def width(self) -> int:
        """How many features a row becomes."""
        return sum(column.width for column in self.columns)

    def transform(self, X: Any, *, owner: str = "the model") -> Floats:
        """Encode new rows. Frames are matched by name, in any order; other columns are ignored."""
        if self._needs_no_encoding(X):
            return np.ascontiguousarray(X, np.float64)
        row = encode_one_row(X, self.columns, named=self.named)
        return self.encode(self.select(X, owner=owner)) if row is None else row

    def select(self, X: Any, *, owner: str = "the model") -> Features:
        """The cells of new rows, with the training columns in their order."""
        writers = {column.name: column.words.as_text for column in self.columns if column.words}
        X = from_records(X, self.readings, writers, named=self.named)
        table = read_new_features(X, self.readings)
        if not isinstance(table, np.ndarray) and self.named and is_frame(X):
            table = _by_name(table, self.names)
        elif table.shape[1] != len(self.columns):
            raise InputError(
                f"X has {table.shape[1]} features, but {owner} is expecting {len(self.columns)} "
                "features as input. Give the columns of the training rows, in the same order."
            )
        return table

    def encode(self, table: Features, known: Mapping[str, Floats] | None = None) -> Floats:
        """Encode a table whose columns are in training order: (n, width), C-contiguous, finite.

        `known` has features to use in place of those that a column's `words` would give.
        """
        if self._needs_no_encoding(table):
            return np.ascontiguousarray(table, np.float64)
        n_categories = sum(len(column.categories) for column in self.columns)
        check_array(
            f"The {n_categories:,} categories of the text columns, in {len(table):,} rows,",
            (len(table), n_categories),
            "Give fewer rows, or fewer text columns.",
        )
        pairs = zip(self.columns, as_frame(table), strict=True)
        notes: list[Note] = []
        blocks = [
            _encode_column(column, cells, notes, known or {})
            for column, cells in pairs
            if column.width
        ]
        warn_of(notes)
        return np.ascontiguousarray(np.hstack(blocks))

    def _needs_no_encoding(self, X: Any) -> bool:
        """Whether X is an array of finite numbers, each of which is a feature as it stands."""
        is_array = type(X) is np.ndarray and X.shape[1:] == (len(self.columns),)
        return is_array and self._is_plain and X.dtype.char in "fd" and bool(np.isfinite(X).all())

    @cached_property
    def _is_plain(self) -> bool:
        return all(column.kind == "number" and not column.has_gaps for column in self.columns)

    def _to_state(self) -> State:
        return {"columns": [column._to_state() for column in self.columns], "named": self.named}

    @classmethod
    def _from_state(cls, state: State, sizes: Sizes) -> Self:
        check_shape(state, {"columns": [dict], "named": bool})
        columns = tuple(Column._from_state(column, sizes) for column in state["columns"])
        encoder = cls(columns, state["named"])
        if not encoder.width or len(set(encoder.names)) != len(columns):
            raise ValueError("its columns give no feature, or share a name")
        return encoder


_TINY_TABLE = 5  # So few rows cannot be hidden among each other.


def _learn_columns(
    table: Features, weights: Floats, declared: Collection[str], words: Mapping[str, Words | None]
) -> tuple[Column, ...]:
    if not words and isinstance(table, np.ndarray) and np.isfinite(table).all():
        means = zip(array_names(table.shape[1]), weights / weights.sum() @ table, strict=True)
        return tuple(_plain_column(name, float(mean)) for name, mean in means)
    frame = as_frame(table)
    readings = readings_for(frame, frame.columns, readings_of(frame))
    limits = dict.fromkeys(declared, MAX_DECLARED_CATEGORIES)
    return tuple(
        _column_of_words(c.filter(weights > 0), words[c.name])
        if c.name in words
        else _learn_column(c, weights, readings[c.name], limits.get(c.name, MAX_CATEGORIES))
        for c in frame
    )


def _by_name(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """The columns of these names, in this order."""
    given, wanted = set(frame.columns), set(names)
    spare = [name for name in frame.columns if name not in wanted]
    found = {name: [name] if name in given else matches(name, spare) for name in names}
    if missing := [name for name, columns in found.items() if len(columns) != 1]:
        raise InputError(
            f"The rows lack {counted(len(missing), 'column')} that the model was trained on: "
            f"{listed(missing)}. Their columns are {listed(frame.columns, most=20)}. "
            "Add what is missing, with empty cells where a value is unknown."
        )
    return pl.DataFrame({name: frame[columns[0]] for name, columns in found.items()})


def _kind(cells: pl.Series) -> Kind:
    if (cells.fill_nan(None) if cells.dtype.is_float() else cells).count() == 0:
        return "empty"
    if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Time):
        return "number"
    if cells.dtype in (pl.Date, pl.Datetime):
        return "date"
    if cells.dtype == pl.String:
        return "text"
    raise InputError(
        f"Column {cells.name!r} holds {cells.dtype} values, which cannot be features. "
        "Drop it, or turn it into numbers or text."
    )


def _plain_column(name: str, mean: float) -> Column:
    return Column(name, "number", fill=mean, reading=ColumnReading(is_large=mean >= LARGE))


def _column_of_words(cells: pl.Series, words: Words | None) -> Column:
    has_gaps = words is not None and cells.has_nulls()
    kind: Kind = "text" if words else "empty"
    return Column(cells.name, kind, has_gaps, reading=ColumnReading("text"), words=words)


def _learn_column(cells: pl.Series, weights: Floats, reading: ColumnReading, most: int) -> Column:
    used = weights > 0
    kind = _kind(cells.filter(used))
    if kind == "empty":
        return Column(cells.name, kind, reading=ColumnReading("text"))
    if kind == "text":
        cells = _as_categories(cells.filter(used))
        categories = _categories(cells, weights[used], most)
        spellings = spellings_of(categories, cells.drop_nulls().unique())
        plain = ColumnReading("text", categories=spellings)
        return Column(cells.name, kind, cells.has_nulls(), categories=categories, reading=plain)
    if reading.kind in ("boolean", "text"):  # Booleans and times of day are numbers here.
        reading = ColumnReading()
    values = _values(cells, kind)
    known = used & ~np.isnan(values)
    if known.sum() == 1 < used.sum():  # The mean would be that row's own cell.
        return Column(cells.name, "empty", reading=ColumnReading("text"))
    mean = weights[known] / weights[known].sum() @ values[known]
    return Column(cells.name, kind, bool((known != used).any()), float(mean), reading=reading)


def _as_categories(cells: pl.Series) -> pl.Series:
    return normalized(cells.str.strip_chars())


def _categories(cells: pl.Series, weights: Floats, most: int) -> tuple[str, ...]:
    rows = pl.DataFrame({"value": cells, "weight": weights}).drop_nulls()
    tally = rows.group_by("value").agg(pl.col("weight").sum(), pl.len())
    # A value of a single row may be an id or a remark, which a saved model must not hold. But a
    # tiny table, or a short one with weights, has a row for each kind of case and not each person.
    if len(cells) > (MAX_CATEGORIES if np.ptp(weights) else _TINY_TABLE):
        tally = tally.filter(pl.col("len") > 1).sort(-pl.col("weight"), "value")
    return tuple(sorted(tally["value"].head(most)))


def _left_out_notes(column: Column, cells: pl.Series) -> list[Note]:
    """Warn if a column lost categories that had rows enough to learn from."""
    counts = _as_categories(cells).drop_nulls().alias("value").value_counts()
    lost = counts.filter(pl.col("count") > 1, ~pl.col("value").is_in(column.categories))
    if lost.is_empty():
        return []
    way_out = (
        f"Name it in `categorical`, or give it a categorical type, to keep up to "
        f"{MAX_DECLARED_CATEGORIES:,}."
        if len(column.categories) < MAX_DECLARED_CATEGORIES
        else "Merge the rare ones, or encode the column yourself."
    )
    text = (
        f"Column {column.name!r} has {len(counts):,} categories, and only the "
        f"{len(column.categories):,} most common are told apart. {way_out}"
    )
    return [Note(text, "categories-left-out", severity="warning", columns=[column.name])]


def _encode_column(
    column: Column, cells: pl.Series, notes: list[Note], known: Mapping[str, Floats]
) -> Floats:
    cells = cells.alias(column.name)
    block = np.zeros((len(cells), column.width))
    if words := column.words:
        block[:, : words.width] = known[cells.name] if cells.name in known else words.encode(cells)
        gaps = cells.is_null().to_numpy()
    elif column.kind == "text":
        codes = _category_codes(cells, column, notes)
        seen = np.flatnonzero(codes >= 0)
        block[seen, codes[seen].astype(np.intp)] = 1
        gaps = np.isnan(codes)
    else:
        values = _values(apply_reading(cells, column.reading, notes), column.kind)
        gaps = np.isnan(values)
        block[:, 0] = np.where(gaps, column.fill, values)
    if column.has_gaps:
        block[:, -1] = gaps
    return block


def _category_codes(cells: pl.Series, column: Column, notes: list[Note]) -> Floats:
    """Each cell's index among the categories: -1 if it is none of them, and NaN in a gap.

    A few rows of a text column may all look like numbers or booleans, and arrive as such.
    They are matched with the categories that read as the same value.
    """
    kind = _kind(cells)
    if kind == "empty":
        return np.full(len(cells), np.nan)
    if kind == "date":
        raise _kind_changed_error(cells, "text")
    places: dict[Any, int] = column.places
    if kind == "text":
        cells = respelled(_as_categories(cells), column.reading, notes)
    else:
        cells = cells.cast(pl.Float64).fill_nan(None)
        keys = pl.Series(column.categories, dtype=pl.String)
        keys = booleans_as_digits(keys).cast(pl.Float64, strict=False)
        if cells.is_in(keys.filter(keys.is_duplicated()).drop_nulls().to_list()).any():
            raise _kind_changed_error(cells, "text")
        places = {key: place for place, key in enumerate(keys) if key is not None}
    codes = cells.replace_strict(places, default=-1, return_dtype=pl.Float64)
    return np.where(cells.is_null().to_numpy(), np.nan, codes.to_numpy())


def _values(cells: pl.Series, wanted: Kind) -> Floats:
    """Numbers, or days since 1970, with NaN in a gap."""
    kind = _kind(cells)
    if kind == "empty":
        return np.full(len(cells), np.nan)
    if kind != wanted:
        raise _kind_changed_error(cells, f"{wanted}s")
    if kind == "date":
        cells = cells.cast(pl.Datetime("ms")).cast(pl.Int64) * DAYS_PER_MILLISECOND
    values: Floats = cells.to_physical().cast(pl.Float64).to_numpy()
    if (infinite := np.isinf(values)).any():
        raise InputError(
            f"Column {cells.name!r} is infinite in row {infinite.argmax() + 1:,}. "
            "Give a finite number, or leave a gap."
        )
    return values


def _kind_changed_error(cells: pl.Series, wanted: str) -> InputError:
    return InputError(
        f"Column {cells.name!r} held {wanted} in training, but now holds {_kind(cells)}s. "
        f"Give it as {wanted}."
    )
