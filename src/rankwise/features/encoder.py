"""Columns of numbers, booleans, dates and text, with gaps, become a matrix of finite floats.

A matrix of numbers and a single row need no polars, so the modules that use it are imported late.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from rankwise.core.arrays import Floats
from rankwise.core.errors import InputError
from rankwise.core.limits import check_array
from rankwise.core.notes import Note
from rankwise.core.shapes import check_shape
from rankwise.core.state import Part, Sizes, State
from rankwise.core.wording import listed
from rankwise.features.columns import Column
from rankwise.features.one_row import encode_one_row
from rankwise.reading.readings import Readings

if TYPE_CHECKING:
    from rankwise.features.inputs import Features


@dataclass(frozen=True)
class Encoder(Part):
    """Turns any table into numbers in the same way as it did the training rows.

    Numbers stay as they are, booleans are 0 and 1, and dates are days since 1970. Text is one-hot,
    and an unseen value is all zeros. Only values that repeat are kept, up to `MAX_CATEGORIES` of
    the most frequent. So an identifier gives no feature, and neither does an empty column.

    New text in a column of numbers or dates is read cell by cell, as the training text was read.
    """

    columns: tuple[Column, ...]
    named: bool  # Whether it learned from a frame, so that frames are matched by name.

    @classmethod
    def learn(
        cls, table: "Features", weights: Floats, *, named: bool, declared: Collection[str] = ()
    ) -> Self:
        """Learn from what `read_features` gave. Rows of weight 0 are ignored.

        The `declared` columns may have up to `MAX_DECLARED_CATEGORIES` values.
        """
        from rankwise.features.tables import learn_columns

        if table.shape[1] == 0:
            raise InputError(
                f"X has 0 feature(s) (shape={table.shape}) while a minimum of 1 is required."
            )
        encoder = cls(learn_columns(table, weights, declared), named)
        if encoder.width == 0:
            raise InputError(
                f"X has nothing to learn from: its columns ({listed(encoder.names)}) are empty or "
                "only identify rows. Add a column that describes the rows."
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

    def notes_on(self, table: "Features") -> list[Note]:
        """What was lost in encoding these training rows."""
        from rankwise.features.tables import notes_on_columns

        return notes_on_columns(table, self.columns)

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

    def select(self, X: Any, *, owner: str = "the model") -> "Features":
        """The cells of new rows, with the training columns in their order."""
        from rankwise.features.inputs import from_records, is_frame, read_new_features
        from rankwise.features.tables import by_name

        X = from_records(X, self.readings, named=self.named)
        table = read_new_features(X, self.readings)
        if not isinstance(table, np.ndarray) and self.named and is_frame(X):
            table = by_name(table, self.names)
        elif table.shape[1] != len(self.columns):
            raise InputError(
                f"X has {table.shape[1]} features, but {owner} is expecting {len(self.columns)} "
                "features as input. Give the columns of the training rows, in the same order."
            )
        return table

    def encode(self, table: "Features") -> Floats:
        """Encode a table whose columns are in training order: (n, width), C-contiguous, finite."""
        from rankwise.features.tables import encode_columns

        if self._needs_no_encoding(table):
            return np.ascontiguousarray(table, np.float64)
        n_categories = sum(len(column.categories) for column in self.columns)
        check_array(
            f"The {n_categories:,} categories of the text columns, in {len(table):,} rows,",
            (len(table), n_categories),
            "Give fewer rows, or fewer text columns.",
        )
        return encode_columns(table, self.columns)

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
