"""How a column is stored in the user's own table, as plain data, and the SQL that reads it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from types import NoneType
from typing import Any, Self, cast

import numpy as np

from rankwise.core.shapes import check_shape, fits, one_of
from rankwise.reading.cells.text import MISSING
from rankwise.rules import date_layouts
from rankwise.rules.values import Value, as_float32, fits_float32, sql_name, to_sql

INEXACT = "/* inexact: this may select other rows than were counted, which apply finds */"

_SQL_TYPES = {"integer": "BIGINT", "number": "DOUBLE PRECISION"}
_KINDS = ("plain", "text", "boolean", *_SQL_TYPES, *date_layouts.ISO)
_STATE = {
    "name": str,
    "kind": one_of(*_KINDS),
    "trim": bool,
    "replacements": [lambda pair: fits(pair, [str]) and len(pair) == 2],
    "spellings": [
        lambda pair: fits(pair, [(NoneType, str)]) and len(pair) == 2 and fits(pair[0], str)
    ],
    "layouts": [date_layouts.is_layout],
    "only_numbers": bool,
    "has_nan": bool,
    "is_float32": bool,
    "is_inexact": bool,
}
# Spellings that any table may have, and that tell nothing about a row.
_COMMON = re.compile(r"(?i)|true|false|[+-]?inf(inity)?|0+[-/.]0+[-/.]0+( [0:]+)?")


@dataclass(frozen=True)
class StoredColumn:
    """The steps from a stored cell to the value that a condition compares.

    A cell is trimmed. If it is then one of the `spellings`, it becomes what that stands for.
    Otherwise the `replacements` are made in turn, and the text is converted to its `kind`.
    Only the `spellings` can hold a cell of the table.
    """

    name: str  # As the user's table spells it.
    # "plain" needs no step. The others may be stored as text: "text", "boolean", "integer",
    # "number", and "date" or "time", which have `layouts`.
    kind: str = "plain"
    trim: bool = False
    replacements: tuple[tuple[str, str], ...] = ()
    spellings: tuple[tuple[str, str | None], ...] = ()  # None is a missing value.
    has_nan: bool = False  # It is missing to us, but most databases put it above every number.
    is_float32: bool = False  # We compare its digits, such as 0.7, and a database 0.699999988.
    layouts: tuple[str, ...] = ()  # Such as DD/MM/YYYY. What is no date is missing.
    only_numbers: bool = False  # Whether what is no number is missing.
    is_inexact: bool = False  # Whether the steps may give other values than were counted.

    def sql(self) -> str:
        """An expression for the column's values, which is NULL where they are missing."""
        name = sql_name(self.name)
        cell = f"CAST({name} AS VARCHAR)"  # A database may have given a file's column a type.
        value = name if self.kind == "plain" else self._converted(name, cell)
        if self.has_nan:  # A database without NaN could not read it as a number.
            value = f"CASE WHEN LOWER({cell}) NOT LIKE '%nan' THEN {value} END"
        return f"{value} {INEXACT}" if self.is_inexact else value

    def _converted(self, name: str, cell: str) -> str:
        text = cell = f"TRIM({cell})" if self.trim else cell
        for old, new in self.replacements:
            text = f"REPLACE({text}, {to_sql(old)}, {to_sql(new)})"
        # A number that is already typed can lose digits on a way through text.
        value = self._typed(name if self.is_numeric and not self.replacements else text)
        if self.only_numbers:
            middle = f"TRIM(LTRIM({text}, '+-'), '0123456789')"
            value = f"CASE WHEN {middle} IN ('', '.') AND {text} <> '' THEN {value} END"
        if self.kind in date_layouts.ISO:
            value = date_layouts.iso_sql(text, self.layouts, self.kind)
        if self.spellings:
            cases = " ".join(
                f"WHEN {to_sql(old)} THEN {'NULL' if new is None else self._typed(to_sql(new))}"
                for old, new in self.spellings
            )
            value = f"CASE {cell} {cases} ELSE {value} END"
        return f"(LOWER({value}) IN ('true', '1', '1.0'))" if self.kind == "boolean" else value

    @property
    def is_numeric(self) -> bool:
        """Whether its steps end in a number."""
        return self.kind in _SQL_TYPES

    def _typed(self, value: str) -> str:
        return f"CAST({value} AS {_SQL_TYPES[self.kind]})" if self.is_numeric else value

    def without_cells(self) -> Self:
        """The same, but with no cell of the table. If it needed one, it is marked as inexact."""
        common = tuple(pair for pair in self.spellings if is_common(pair[0]))
        if common == self.spellings:
            return self
        # A word that is replaced may be part of a cell that is now left out.
        signs = tuple(pair for pair in self.replacements if not any(map(str.isalpha, pair[0])))
        return replace(self, spellings=common, replacements=signs, is_inexact=True)

    def sql_float(self) -> str:
        """The values as 64-bit floats."""
        value = f"CAST({self.sql()} AS VARCHAR)" if self.is_float32 else self.sql()
        return f"CAST({value} AS DOUBLE PRECISION)"

    def sql_bound(self, bound: Value) -> str:
        """A threshold that parts float32 values alike as they are, widened, or read from digits."""
        if not (self.is_float32 and fits_float32(bound)):
            return to_sql(bound)
        lowest = np.float32(as_float32(bound))
        return to_sql(min(float(lowest), float(str(lowest))))

    def sql_equals(self, value: Value) -> str:
        """Text that is stored only as it is spelled needs none of the steps."""
        number = cast(float, value)  # It is used only if it fits.
        if self.is_float32 and fits_float32(value) and float(np.float32(number)) != value:
            above = float(str(np.nextafter(np.float32(number), np.float32("inf"))))
            low, high = self.sql_bound(value), self.sql_bound(above)
            return f"{self.sql()} >= {low} AND {self.sql()} < {high}"
        is_listed = any(value in pair for pair in self.spellings)
        is_changed = self.trim or self.replacements or is_listed or self.is_inexact
        is_as_stored = self.kind == "text" and isinstance(value, str) and not is_changed
        return f"{sql_name(self.name) if is_as_stored else self.sql()} = {to_sql(value)}"

    def to_state(self) -> dict[str, Any]:
        pairs = {key: list(map(list, getattr(self, key))) for key in ("replacements", "spellings")}
        return vars(self) | pairs | {"layouts": list(self.layouts)}

    @classmethod
    def from_state(cls, state: Any) -> Self:
        """The inverse of `to_state`. Data of another shape raises a ValueError."""
        check_shape(state, _STATE)
        pairs = {key: tuple(map(tuple, state[key])) for key in ("replacements", "spellings")}
        given = state | pairs | {"layouts": tuple(state["layouts"])}
        return cls(**{one.name: given[one.name] for one in fields(cls)})


def is_common(cell: str) -> bool:
    """Whether a cell is blank or a word of a fixed list, such as `NA` or `inf`."""
    return bool(_COMMON.fullmatch(cell.strip()) or re.fullmatch(MISSING, cell.strip()))


class StoredColumns(dict[str, StoredColumn]):
    """By the names that rules use. A column that is not listed is stored just as rules see it."""

    def __missing__(self, name: str) -> StoredColumn:
        return StoredColumn(name)

    def without_cells(self) -> Self:
        """What may be shared without the rows. SQL that needed a cell says that it is inexact."""
        return type(self)({name: one.without_cells() for name, one in self.items()})

    def to_state(self) -> list[dict[str, Any]]:
        return [{"column": name, "stored": one.to_state()} for name, one in self.items()]

    @classmethod
    def from_state(cls, state: Any) -> Self:
        check_shape({"all": state}, {"all": [{"column": str, "stored": dict}]})
        return cls({one["column"]: StoredColumn.from_state(one["stored"]) for one in state})


Stored = Mapping[str, StoredColumn]
AS_READ: Stored = StoredColumns()
