"""The condition that a cell has a tag or a word, and its SQL for each database."""

import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, get_args

import numpy as np
import polars as pl

from rankwise.core.arrays import Mask
from rankwise.core.errors import InputError
from rankwise.core.shapes import one_of
from rankwise.reading.cells import words
from rankwise.reading.cells.text import holds_objects
from rankwise.rules import matching
from rankwise.rules.conditions.base import Condition
from rankwise.rules.stored_columns import AS_READ, INEXACT, Stored
from rankwise.rules.values import sql_name, to_sql

# In these templates, x is the cell and y is what to look for. A database with no type for lists
# holds them as JSON.
_IN_LIST = {
    "standard": "{y} = ANY(CAST({x} AS VARCHAR ARRAY))",
    "postgres": "{y} = ANY(CAST({x} AS TEXT[]))",
    "duckdb": "LIST_CONTAINS(CAST(CAST({x} AS JSON) AS TEXT[]), {y})",
    "spark": "ARRAY_CONTAINS(CAST({x} AS ARRAY<STRING>), {y})",
    "bigquery": "{y} IN (SELECT CAST(_tag AS STRING) FROM UNNEST({x}) AS _tag)",
    "sqlite": "{y} IN (SELECT CAST(value AS TEXT) FROM (SELECT NULLIF({x}, '') AS tags), "
    "JSON_EACH(tags))",
    "mysql": "(JSON_CONTAINS({x}, JSON_QUOTE({y})) OR JSON_CONTAINS({x}, {number}))",
    "tsql": "CAST({y} AS VARBINARY(MAX)) IN (SELECT CAST(value AS VARBINARY(MAX)) "
    "FROM OPENJSON({x}))",
}
_MATCHES = {
    "postgres": '{x} COLLATE "C" ~ {y}',
    "duckdb": "REGEXP_MATCHES({x}, {y})",
    "spark": "{x} RLIKE {y}",
    "bigquery": "REGEXP_CONTAINS({x}, {y})",
    "mysql": "CONVERT({x} USING utf8mb4) COLLATE utf8mb4_bin REGEXP {y}",
    "sqlite": "{x} GLOB {y}",
    "tsql": "{x} LIKE {y}",
}
_ANY_TEXT = {"sqlite": "*", "tsql": "%"}  # These two have no regular expressions.
_JOINED = {"mysql": "CONCAT({y}, {x}, {y})", "tsql": "({y} + {x} + {y})"}
_PUNCTUATION = ".,;:!?'\"()[]-/_#\u2019"  # Standard SQL has no patterns, so it knows only these.


@dataclass(frozen=True)
class Contains(Condition):
    """`column contains x`: a whole tag, or a whole word in any letter case. A gap has none."""

    contains: str
    split: words.Split

    shape: ClassVar = {"column": str, "contains": str, "split": one_of(*get_args(words.Split))}

    def __post_init__(self) -> None:
        if not self.contains:
            raise ValueError("a condition is not valid")

    def select(self, frame: pl.DataFrame) -> Mask:
        mask = np.zeros(frame.height, bool)
        column = matching.column_named(self.column, frame)
        if words.is_list(column.dtype) or _has_text(column):
            mask[words.rows_with(column, self.split, (self.contains,))[0].to_numpy()] = True
        return mask

    def __str__(self) -> str:
        return f"{self.column} {self.label()}"

    def label(self) -> str:
        return f"contains {self.contains}"

    def subject_values(self, frame: pl.DataFrame) -> pl.Series:
        column = matching.column_named(self.column, frame)
        if words.is_list(column.dtype):
            return ("[" + words.parts_of(column, "list").list.join(", ") + "]").alias(column.name)
        return column.cast(pl.String)

    def to_dict(self, stored: Stored = AS_READ) -> dict[str, Any]:
        return {"column": stored[self.column].name, "contains": self.contains}

    def sql(self, stored: Stored = AS_READ) -> str:
        return self.sql_for("standard", self.subject_sql(stored), to_sql)

    def subject_sql(self, stored: Stored = AS_READ) -> str:
        column = stored[self.column]
        return sql_name(column.name) if self.split == "list" else column.sql()

    def sql_for(self, target: str, cell: str, quoted: Callable[[str], str]) -> str:
        """The test of a `cell` in the SQL of the `target`, which writes text as `quoted` does."""

        def replaced(text: str, changes: Iterable[tuple[str, str]]) -> str:
            for old, new in changes:
                text = f"REPLACE({text}, {quoted(old)}, {quoted(new)})"
            return text

        def between(mark: str, text: str) -> str:
            return _JOINED.get(target, "({y} || {x} || {y})").format(x=text, y=quoted(mark))

        value = self.contains
        if self.split == "list":
            number = quoted(value if value.removeprefix("-").isdecimal() else '""')
            return _IN_LIST[target].format(x=cell, y=quoted(value), number=number)
        if target == "tsql":  # By default it ignores letter case.
            cell = f"CAST({cell} AS NVARCHAR(MAX)) COLLATE Latin1_General_BIN2"
        if self.split != "words":
            mark, dropped = (",", words.BRACKETS) if self.split == "brackets" else (self.split, "")
            cell = replaced(cell, [*_composing(value), *((one, "") for one in f" {dropped}")])
            tags, tag = between(mark, cell), mark + value.replace(" ", "") + mark
            return f"{replaced(tags, [(tag, '')])} <> {tags}"
        cases = list(map(words.letter_cases, value))
        cell = replaced(cell, _composing("".join(cases)))
        if target == "standard":
            lowered = [(c.upper(), c) for c in dict.fromkeys(value) if not c.isascii()]
            cell = replaced(f"LOWER({cell})", [*lowered, *((one, " ") for one in _PUNCTUATION)])
            return f"{between(' ', cell)} LIKE {quoted(f'% {value} %')} {INEXACT}"
        edge, rest = f"[^{words.WORD_CHARACTERS}]", _ANY_TEXT.get(target, "")
        pattern = rest + edge + "".join(f"[{one}]" for one in cases) + edge + rest
        return _MATCHES[target].format(x=between(" ", cell), y=quoted(pattern))


def _has_text(column: pl.Series) -> bool:
    if matching.is_missing(column).all():
        return False
    if holds_objects(column.dtype):
        raise InputError(f"Column {column.name!r} must hold text, or lists of tags.")
    return True


def _composing(letters: str) -> list[tuple[str, str]]:
    """Each accented letter as a letter and its accents, and as one character. Longest first."""
    forms = {unicodedata.normalize("NFD", c): unicodedata.normalize("NFC", c) for c in letters}
    return sorted(((a, b) for a, b in forms.items() if a != b), key=lambda pair: -len(pair[0]))
