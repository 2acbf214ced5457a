"""How the cells of a column were read, kept so that later rows are read in the same way.

`cells/inferring.py` decides a reading from a whole column. `cells/applying.py` parses by one.
"""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from types import NoneType
from typing import Any, ClassVar, Literal, TypeAlias, get_args

import polars as pl

from rankwise.core.shapes import fits, one_of, share
from rankwise.core.state import Part

ReadingKind = Literal["number", "rank", "duration", "date", "boolean", "text"]
LARGE = 100
_ATTRIBUTE = "_rankwise_readings"


@dataclass(frozen=True)
class ColumnReading(Part):
    """What was decided about the text of a column.

    Attributes:
        kind: What the cells hold. A rank is written as `=17` or `601-610`.
        decimal: The decimal mark, or None if nothing showed it.
        date_order: "dmy" or "mdy", or None if nothing showed it.
        unit: The unit that was dropped, such as "kg", "%" or "$".
        has_typos: Whether a few cells could not be read, and counted as missing.
        is_large: Whether most numbers are 100 or more, although nothing showed the decimal mark.
            A new `1.900` may then mean 1900.
        spaced: A frame's categories that have outer spaces, and those that differ from them only
            in such spaces. All other text is stripped, as it is in a file.
        categories: Those that a model or a rule names, and their other spellings in the first
            table. A new cell that differs from just one of them in case or spaces is read as it.
        shares: The share of the first table's rows that held each of the `categories`, or 0 if no
            rule names it. Empty for a model that has no rules.
        takes_any_number: Whether a number may also be written as a rank, a duration or with a unit.
        percents_are_shares: Whether a sheet's cell that shows 25% is 0.25, and not 25.
        has_markers: Whether `NA` and the like are gaps in text, as they always are in other kinds.
    """

    kind: ReadingKind = "number"
    decimal: str | None = None
    date_order: str | None = None
    unit: str | None = None
    has_typos: bool = False
    is_large: bool = False
    spaced: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    shares: tuple[float, ...] = ()
    takes_any_number: bool = False
    percents_are_shares: bool = False
    has_markers: bool = False

    _layout: ClassVar = {
        "kind": one_of(*get_args(ReadingKind)),
        "decimal": (NoneType, one_of(".", ",")),
        "date_order": (NoneType, one_of("dmy", "mdy")),
        "unit": (NoneType, str),
        "has_typos": bool,
        "is_large": bool,
        "spaced": lambda value: type(value) is tuple and fits(list(value), [str]),
        "categories": lambda value: type(value) is tuple and fits(list(value), [str]),
        "shares": lambda value: type(value) is tuple and fits(list(value), [share]),
        "takes_any_number": bool,
        "percents_are_shares": bool,
        "has_markers": bool,
    }

    def respelled(self, cell: str) -> str:
        """The category that `cell` spells in another way, or else the cell itself."""
        return self._by_folded.get(_folded(cell), cell)

    @cached_property
    def _by_folded(self) -> dict[str, str]:
        keys = list(map(_folded, self.categories))
        counts = Counter(keys)
        return {k: one for k, one in zip(keys, self.categories, strict=True) if counts[k] == 1}


def spellings_of(values: Collection[str], cells: Iterable[str]) -> tuple[str, ...]:
    """The distinct `cells` that equal one of the `values`, apart from letter case and spaces."""
    keys = set(map(_folded, values))
    return tuple(sorted(cell for cell in cells if _folded(cell) in keys)) if keys else ()


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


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
    return {name: _fitting(known.get(name), frame[name]) for name in names}


def _fitting(known: ColumnReading | None, column: pl.Series) -> ColumnReading:
    dtype = column.dtype
    if dtype.is_numeric():
        if not known or known.kind not in ("number", "rank", "duration"):
            known = ColumnReading()
        if known.decimal is not None:
            return known
        return replace(known, is_large=2 * int((column >= LARGE).sum()) > column.count())
    if dtype in (pl.Date, pl.Datetime):
        return known if known and known.kind == "date" else ColumnReading("date")
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        return ColumnReading("text", spaced=_spaced(column.cast(pl.String)))
    return ColumnReading("boolean" if dtype == pl.Boolean else "text")


def _spaced(cells: pl.Series) -> tuple[str, ...]:
    bare = cells.str.strip_chars()
    if not (is_spaced := cells != bare).any():
        return ()
    return tuple(cells.filter(bare.is_in(bare.filter(is_spaced).implode())).unique().sort())


def readings_to_state(readings: Readings) -> dict[str, Any]:
    return {name: readings[name]._to_state() for name in sorted(readings)}


def readings_from_state(state: Any) -> Readings:
    """The inverse of `readings_to_state`. Anything else raises a ValueError or a KeyError."""
    if type(state) is not dict or not fits(list(state.values()), [dict]):
        raise ValueError("the readings of its columns are not valid")
    return {name: ColumnReading._from_state(one, {}) for name, one in state.items()}
