"""The ranking to explain: a score, a rank, or the order of the rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.core.arrays import Floats
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.reading.cells.numbers import as_numbers, as_ranks

Kind = Literal["score", "rank", "position"]


@dataclass(frozen=True)
class Ranking:
    values: pl.Series  # One number a row; null where the row is not ranked.
    kind: Kind
    column: str | None = None
    source: str | None = None  # In words, for a model's scores.
    trained: str | None = None  # The model, if it was trained here and scored out of fold.
    labels: tuple[str, str] | None = None  # What to call its ends, if not the top and the bottom.
    control: int | None = None  # An end that is only compared with: it gets no rule and no list.

    def order(self) -> tuple[NDArray[np.intp], NDArray[Any]]:
        """Return the ranked rows from first to last, with ties in row order, and their values."""
        rows, known = np.arange(len(self.values)), self.values
        if known.has_nulls():
            rows, known = rows[known.is_not_null().to_numpy()], known.drop_nulls()
        values = known.to_numpy()
        order = np.argsort(values)[:: -1 if self.kind == "score" else 1]
        values = values[order]
        if not (changes := values[1:] != values[:-1]).all():
            # NumPy's stable sort is several times slower than its other sort run twice.
            tie_offsets = len(order) * np.append(0, changes.cumsum())
            order = np.sort(order + tie_offsets) - tie_offsets
        return rows[order], values

    def merit(self) -> Floats:
        """One number a row: higher is nearer the top, and NaN is not ranked."""
        places = self.values.rank("dense").cast(pl.Float64).to_numpy()
        return places if self.kind == "score" else -places

    @property
    def notes(self) -> list[Note]:
        assumed = "No `score` or `rank` was given, so the first row is taken as the top."
        return [Note(assumed, "ranked-by-row-order")] if self.kind == "position" else []

    def __str__(self) -> str:
        if self.source or self.kind == "position":
            return self.source or "row order"
        first = "highest" if self.kind == "score" else "lowest"
        return f"{self.column or self.kind}, {first} first"


def ranking_kind(score: Any, rank: Any) -> Kind:
    """Which of the two options was given."""
    if score is not None and rank is not None:
        raise InputError("Give `score` (high is the top) or `rank` (low is the top), not both.")
    return "rank" if rank is not None else "position" if score is None else "score"


def read_ranking(frame: pl.DataFrame, kind: Kind, column: str | None, array: Any) -> Ranking:
    """Take the values from the `column`, the `array`, or the order of the rows."""
    if isinstance(array, Ranking):  # From `compare`.
        return array
    if kind == "position":
        return Ranking(pl.Series(np.arange(1, frame.height + 1)), kind)
    values = frame[column] if column else _from_array(array, kind, frame.height)
    return Ranking(ranking_numbers(values, kind), kind, column)


def upside_down(ranking: Ranking, notes: Iterable[Note]) -> list[Note]:
    """Warn if the reader's `notes` show that the score is a column of published ranks."""
    name = ranking.column
    read_as_ranks = (note.columns for note in notes if note.code == "read-as-ranks")
    if name is None or ranking.kind != "score" or not any(name in some for some in read_as_ranks):
        return []
    text = (
        f"The ranking may be upside down: {name!r} holds ranks, but as the `score` its highest "
        "number is the top. To put rank 1 at the top, give it as `rank`."
    )
    return [Note(text, "ranking-upside-down", severity="warning", columns=[name])]


def count_ahead(values: pl.Series, own: Any, kind: Kind) -> int:
    """How many of the `values` are nearer the top."""
    return int((values > own if kind == "score" else values < own).sum())


def ranking_numbers(column: pl.Series, kind: Kind) -> pl.Series:
    """Null where a row is not ranked."""
    advice = "If it is the outcome, name it as `target` instead."
    values = as_numbers(column, advice) if kind == "score" else as_ranks(column)
    return values.fill_nan(None) if values.dtype.is_float() and values.is_nan().any() else values


def _from_array(given: Any, option: str, n_rows: int) -> pl.Series:
    try:
        array = np.asarray(given)
    except ValueError:
        array = np.asarray(given, object)
    if np.ma.is_masked(given):
        array = np.where(given.mask, np.nan, array)
    if array.shape not in [(n_rows,), (n_rows, 1)]:
        raise InputError(
            f"`{option}` has shape {array.shape}, but the table has {n_rows:,} rows. "
            "Give a column's name, or one number for each row."
        )
    if array.dtype == object:
        return pl.Series(option, [None if v is None else str(v) for v in array.ravel()], pl.String)
    return pl.Series(option, array.ravel())
