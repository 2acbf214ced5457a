"""How the cells of a column were read, kept so that later rows are read in the same way.

`cells/columns.py` decides a reading from a whole column. `cells/applying.py` applies one.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from types import NoneType
from typing import ClassVar, Literal, TypeAlias, get_args

import polars as pl

from rankwise.core.shapes import one_of
from rankwise.core.state import Part

ReadingKind = Literal["number", "rank", "duration", "date"]
_ATTRIBUTE = "_rankwise_readings"


@dataclass(frozen=True)
class ColumnReading(Part):
    """What was decided about a column of text that became numbers or dates.

    Attributes:
        kind: What the cells hold. A rank is written as `=17` or `601-610`.
        decimal: The decimal mark, or None if nothing showed it.
        date_order: "dmy" or "mdy", or None if nothing showed it.
        unit: The unit that was dropped, such as "kg", "%" or "$".
        has_typos: Whether a few cells could not be read, and counted as missing.
    """

    kind: ReadingKind = "number"
    decimal: str | None = None
    date_order: str | None = None
    unit: str | None = None
    has_typos: bool = False

    _layout: ClassVar = {
        "kind": one_of(*get_args(ReadingKind)),
        "decimal": (NoneType, one_of(".", ",")),
        "date_order": (NoneType, one_of("dmy", "mdy")),
        "unit": (NoneType, str),
        "has_typos": bool,
    }


Readings: TypeAlias = Mapping[str, ColumnReading]


def with_readings(frame: pl.DataFrame, readings: Readings) -> pl.DataFrame:
    """A frame of the same columns, which tells a model that is fitted on it how they were read.

    polars has no place for such data, so it is an attribute. A frame made from this one lacks it.
    """
    frame = frame.clone()
    names = set(frame.columns)
    setattr(frame, _ATTRIBUTE, {name: one for name, one in readings.items() if name in names})
    return frame


def readings_of(frame: object) -> Readings:
    """The readings that `with_readings` gave this frame. Anything else has none."""
    return getattr(frame, _ATTRIBUTE, {}) if isinstance(frame, pl.DataFrame) else {}
