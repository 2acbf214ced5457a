"""Format 1 did not say how a column's text was read, so only its kind can be recovered."""

from collections.abc import Iterable
from datetime import date

from rankwise.core.state import State
from rankwise.reading.readings import ColumnReading, ReadingKind, readings_to_state
from rankwise.rules.conditions import Condition

_OF_ENCODER: dict[str, ReadingKind] = {"number": "any-number", "date": "date"}


def encoder_with_readings(encoder: State) -> State:
    columns = [
        column | {"reading": ColumnReading(_OF_ENCODER.get(column["kind"], "text"))._to_state()}
        for column in encoder["columns"]
    ]
    return encoder | {"columns": columns}


def readings_of_rules(rules: Iterable[State]) -> State:
    """The kind of each column, from the values that the conditions compare it with."""
    kinds: dict[str, ReadingKind] = {}
    spaced: dict[str, set[str]] = {}
    for condition in (Condition.from_state(one) for rule in rules for one in rule["conditions"]):
        if kinds.get(condition.column, "unknown") == "unknown":
            kinds[condition.column] = _kind(condition)
        if isinstance(value := getattr(condition, "value", None), str):
            spaced.setdefault(condition.column, set()).add(value)
    return readings_to_state(
        {name: _reading(kind, spaced.get(name, set())) for name, kind in kinds.items()}
    )


def _reading(kind: ReadingKind, values: set[str]) -> ColumnReading:
    has_spaces = any(value != value.strip() for value in values)
    return ColumnReading(kind, spaced=tuple(sorted(values)) if has_spaces else ())


def _kind(condition: Condition) -> ReadingKind:
    match getattr(condition, "value", next(iter(condition.bounds()), None)):
        case None:
            return "unknown"
        case bool():
            return "boolean"
        case date():
            return "date"
        case int() | float():
            return "any-number"
    return "text"
