"""Rules as one WHERE clause, in the SQL of a chosen database."""

from collections.abc import Iterable, Sequence

from rankwise.core.errors import InputError
from rankwise.rules.conditions import Condition
from rankwise.rules.stored import AS_READ, Stored

DIALECTS = ("standard", "sqlite", "duckdb", "postgres", "mysql", "sqlserver", "bigquery", "spark")
NO_ROW = "1 = 0"


def check_dialect(dialect: object, option: str = "dialect") -> str:
    if not isinstance(dialect, str) or dialect.lower() not in DIALECTS:
        raise InputError(f"`{option}={dialect!r}` is unknown. Choose from {', '.join(DIALECTS)}.")
    return dialect.lower()


def where_clause(
    rules: Iterable[Sequence[Condition]], stored: Stored = AS_READ, dialect: str = "standard"
) -> str:
    """A test for the rows that meet all the conditions of any rule. AND can join it to others."""
    dialect = check_dialect(dialect)

    def spelled(condition: Condition) -> str:
        if dialect == "standard":
            return condition.sql(stored)
        from rankwise.rules.dialects import translate  # This imports sqlglot.

        return translate(condition, stored, dialect)

    tests = [" AND ".join(map(spelled, conditions)) for conditions in rules]
    if len(tests) < 2:
        return tests[0] if tests else NO_ROW
    return "(" + " OR ".join(f"({test})" for test in tests) + ")"
