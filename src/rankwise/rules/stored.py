"""How a column is stored in the user's own table, as plain data, and the SQL that reads it."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import NoneType
from typing import Any, Self, cast

import numpy as np

from rankwise.core.shapes import check_shape, fits
from rankwise.rules.matching import as_float32, fits_float32
from rankwise.rules.values import Value, sql_name, to_sql

_SQL_TYPES = {"integer": "BIGINT", "number": "DOUBLE PRECISION"}
_STATE = {
    "name": str,
    "kind": lambda kind: type(kind) is str and kind in ("plain", "text", "boolean", *_SQL_TYPES),
    "trim": bool,
    "has_nan?": bool,
    "is_float32?": bool,
    "replacements": [lambda pair: fits(pair, [str]) and len(pair) == 2],
    "spellings": [
        lambda pair: fits(pair, [(NoneType, str)]) and len(pair) == 2 and fits(pair[0], str)
    ],
}


@dataclass(frozen=True)
class StoredColumn:
    """The steps from a stored cell to the value that a condition compares.

    A cell is trimmed. If it is then one of the `spellings`, it becomes what that stands for.
    Otherwise the `replacements` are made in turn. Last, the text is converted to its `kind`.
    """

    name: str  # As the user's table spells it.
    # "plain" needs no step. The others are stored as text: "text" (or a date), "boolean",
    # "integer" and "number".
    kind: str = "plain"
    trim: bool = False
    replacements: tuple[tuple[str, str], ...] = ()
    spellings: tuple[tuple[str, str | None], ...] = ()  # None is a missing value.
    has_nan: bool = False  # It is missing to us, but most databases put it above every number.
    is_float32: bool = False  # We compare its digits, such as 0.7, and a database 0.699999988.

    def sql(self) -> str:
        """An expression for the column's values, which is NULL where they are missing."""
        cell = sql_name(self.name)
        if self.has_nan:  # A database without NaN could not read it as a number.
            return f"CASE WHEN LOWER(CAST({cell} AS VARCHAR)) NOT LIKE '%nan' THEN {cell} END"
        if self.kind == "plain":
            return cell
        cell = f"CAST({cell} AS VARCHAR)"  # A database may have given a file's column a type.
        value = cell = f"TRIM({cell})" if self.trim else cell
        for old, new in self.replacements:
            value = f"REPLACE({value}, {to_sql(old)}, {to_sql(new)})"
        if self.spellings:
            cases = " ".join(
                f"WHEN {to_sql(old)} THEN {'NULL' if new is None else to_sql(new)}"
                for old, new in self.spellings
            )
            value = f"CASE {cell} {cases} ELSE {value} END"
        if self.kind == "boolean":
            return f"(LOWER({value}) IN ('true', '1'))"
        return value if self.kind == "text" else f"CAST({value} AS {_SQL_TYPES[self.kind]})"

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
        is_changed = self.trim or self.replacements or any(value in pair for pair in self.spellings)
        is_as_stored = self.kind == "text" and isinstance(value, str) and not is_changed
        return f"{sql_name(self.name) if is_as_stored else self.sql()} = {to_sql(value)}"

    def to_state(self) -> dict[str, Any]:
        pairs = {key: list(map(list, getattr(self, key))) for key in ("replacements", "spellings")}
        floats = {key: True for key in ("has_nan", "is_float32") if getattr(self, key)}
        return {"name": self.name, "kind": self.kind, "trim": self.trim, **pairs, **floats}

    @classmethod
    def from_state(cls, state: Any) -> Self:
        """The inverse of `to_state`. Data of another shape raises a ValueError."""
        check_shape(state, _STATE)
        replacements, spellings = (
            tuple(map(tuple, state[key])) for key in ("replacements", "spellings")
        )
        floats = state.get("has_nan", False), state.get("is_float32", False)
        return cls(state["name"], state["kind"], state["trim"], replacements, spellings, *floats)


class StoredColumns(dict[str, StoredColumn]):
    """By the names that rules use. A column that is not listed is stored just as rules see it."""

    def __missing__(self, name: str) -> StoredColumn:
        return StoredColumn(name)

    def to_state(self) -> list[dict[str, Any]]:
        return [{"column": name, "stored": one.to_state()} for name, one in self.items()]

    @classmethod
    def from_state(cls, state: Any) -> Self:
        check_shape({"all": state}, {"all": [{"column": str, "stored": dict}]})
        return cls({one["column"]: StoredColumn.from_state(one["stored"]) for one in state})


Stored = Mapping[str, StoredColumn]
AS_READ: Stored = StoredColumns()
