"""The result of reading: typed columns, notes on how they were read, and their own spelling."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from rankwise.core.notes import Note
from rankwise.reading.readings import Readings, readings_of, with_readings


@dataclass(frozen=True)
class Originals:
    """What reading changed. Each mapping is by the name that a column has after reading."""

    names: Mapping[str, str] = field(default_factory=dict)  # Only those that were tidied.
    # The columns that were stored as text: their cells, and row by row the values that they gave.
    texts: Mapping[str, tuple[pl.Series, pl.Series]] = field(default_factory=dict)
    is_text_file: bool = False  # Then a database chooses the types when it loads the file.
    is_partial: bool = False  # Whether `texts` has only some of the rows.

    @classmethod
    def of(
        cls,
        names: Mapping[str, str],
        stored: pl.DataFrame,
        typed: pl.DataFrame,
        *,
        is_text_file: bool = False,
    ) -> "Originals":
        """No data is copied or compared yet."""
        kept = set(typed.columns) if stored.height == typed.height else set()
        texts = {
            name: (stored[name], typed[name])
            for name, dtype in zip(stored.columns, stored.dtypes, strict=True)
            if isinstance(dtype, pl.String | pl.Categorical | pl.Enum) and name in kept
        }
        return cls(names, texts, is_text_file)

    def completed(self, joined: "Originals") -> "Originals":
        """Those of a first batch, with those that typing the `joined` batches gave."""
        texts = {**joined.texts, **self.texts}
        return Originals(self.names, texts, self.is_text_file, is_partial=bool(self.texts))


@dataclass(frozen=True)
class Table:
    """Typed columns, with a note for everything that was assumed, skipped or looks wrong.

    Attributes:
        frame: The columns, as a polars frame.
        notes: The notes.
        labels: The labels, in a format that is made for rankings. Unless there is a `ranking`,
            each of them is a column of positions.
        ranking: The column that holds orders of the `labels`, in such a format.
        weight: The column that says how much each row counts, in such a format.
        weights_are_counts: Whether the format says that `weight` counts equal ballots.
        unlisted: "last" if such a format puts the labels that a row leaves out after the others.

    The `frame` also carries how its text became numbers or dates, so a model that is fitted on it
    reads new text in the same way.
    """

    frame: pl.DataFrame
    notes: tuple[Note, ...] = ()
    labels: tuple[str, ...] = ()
    ranking: str | None = None
    weight: str | None = None
    weights_are_counts: bool = field(default=False, kw_only=True)
    unlisted: str | None = field(default=None, kw_only=True)
    _readings: Readings = field(default_factory=dict, repr=False, compare=False)
    # Whether the header is certain, as when the option was given, so that no later step may guess.
    _header_is_given: bool = field(default=False, repr=False, compare=False)
    _originals: Originals = field(
        default_factory=Originals, repr=False, compare=False, kw_only=True
    )

    def __post_init__(self) -> None:
        if self._readings:
            object.__setattr__(self, "frame", with_readings(self.frame, self._readings))
        object.__setattr__(self, "_readings", readings_of(self.frame))


def declarations(table: Table) -> dict[str, Any]:
    """The fields that a format for rankings sets."""
    names = ("labels", "ranking", "weight", "weights_are_counts", "unlisted")
    return {name: getattr(table, name) for name in names}


def tidied(labels: Iterable[object]) -> dict[str, str]:
    """The labels that `tidy_names` strips or brackets, by their new names."""
    found: dict[str, str] = {}
    for label in map(str, labels):
        if label.strip():
            found.setdefault(unreserved(label.strip()), label)
    return {name: label for name, label in found.items() if name != label}


def unreserved(name: str) -> str:
    """polars reads `*` and `^...$` as patterns, so such a name is put in brackets."""
    return f"({name})" if name == "*" or (name[:1] == "^" and name[-1] == "$") else name
