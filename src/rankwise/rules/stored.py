"""How a column is stored in the user's own table, as plain data, and the SQL that reads it."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import NoneType
from typing import Any, Self

from rankwise.core.shapes import check_shape, fits
from rankwise.rules.values import Value, sql_name, to_sql

_SQL_TYPES = {"integer": "BIGINT", "number": "DOUBLE PRECISION"}
_STATE = {
    "name": str,
    "kind": lambda kind: type(kind) is str and kind in ("plain", "text", "boolean", *_SQL_TYPES),
    "trim": bool,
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

    def sql(self) -> str:
        """An expression for the column's values, which is NULL where they are missing."""
        cell = sql_name(self.name)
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

    def sql_equals(self, value: Value) -> str:
        """Text that is stored only as it is spelled needs none of the steps."""
        is_changed = self.trim or self.replacements or any(value in pair for pair in self.spellings)
        is_as_stored = self.kind == "text" and isinstance(value, str) and not is_changed
        return f"{sql_name(self.name) if is_as_stored else self.sql()} = {to_sql(value)}"

    def to_state(self) -> dict[str, Any]:
        pairs = {key: list(map(list, getattr(self, key))) for key in ("replacements", "spellings")}
        return {"name": self.name, "kind": self.kind, "trim": self.trim, **pairs}

    @classmethod
    def from_state(cls, state: Any) -> Self:
        """The inverse of `to_state`. Data of another shape raises a ValueError."""
        check_shape(state, _STATE)
        replacements, spellings = (
            tuple(map(tuple, state[key])) for key in ("replacements", "spellings")
        )
        return cls(state["name"], state["kind"], state["trim"], replacements, spellings)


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
