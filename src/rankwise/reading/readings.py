"""How the cells of a column were read, kept so that later rows are read in the same way.

`cells/columns.py` decides a reading from a whole column. `cells/applying.py` applies one.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from types import NoneType
from typing import Any, ClassVar, Literal, TypeAlias, get_args

import polars as pl

from rankwise.core.shapes import fits, one_of
from rankwise.core.state import Part

ReadingKind = Literal[
    "number", "rank", "duration", "date", "boolean", "text", "any-number", "unknown"
]
_ATTRIBUTE = "_rankwise_readings"


@dataclass(frozen=True)
class ColumnReading(Part):
    """What was decided about the text of a column.

    Attributes:
        kind: What the cells hold. A rank is written as `=17` or `601-610`. A model of
            format 1 kept no readings: its numbers are "any-number", which allows ranks and units,
            and a column of which it knows only the gaps is "unknown".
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


def readings_for(frame: pl.DataFrame, names: Iterable[str], known: Readings) -> Readings:
    """A reading for each of the `names`: the `known` one, or else one that fits its type."""
    schema = frame.schema
    return {name: _fitting(known.get(name), schema[name]) for name in names}


def _fitting(known: ColumnReading | None, dtype: pl.DataType) -> ColumnReading:
    if dtype.is_numeric():
        return known if known and known.kind in ("number", "rank", "duration") else ColumnReading()
    if dtype in (pl.Date, pl.Datetime):
        return known if known and known.kind == "date" else ColumnReading("date")
    return ColumnReading("boolean" if dtype == pl.Boolean else "text")


def readings_to_state(readings: Readings) -> dict[str, Any]:
    return {name: readings[name]._to_state() for name in sorted(readings)}


def readings_from_state(state: Any) -> Readings:
    """The inverse of `readings_to_state`. Anything else raises a ValueError or a KeyError."""
    if type(state) is not dict or not fits(list(state.values()), [dict]):
        raise ValueError("the readings of its columns are not valid")
    return {name: ColumnReading._from_state(one, {}) for name, one in state.items()}
