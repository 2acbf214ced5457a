"""How a value in a condition is written: as text, as SQL, as JSON and in a saved file."""

import re
from datetime import date, datetime
from typing import Any

import numpy as np

from rankwise.core.shapes import fits, number

Bound = int | float | date
Value = str | bool | Bound


def _has_no_zone(value: Any) -> bool:
    return type(value) is datetime and value.tzinfo is None


# The shapes of a loaded `Bound` and a loaded `Value`.
BOUND = (number, date, _has_no_zone)
VALUE = (str, bool, *BOUND)


def to_text(value: Value) -> str:
    """A float has the fewest digits that read back as the same float. Midnight is left out."""
    if isinstance(value, bool):
        return str(value).lower()
    text = str(to_json(value))
    return text.removesuffix(" 00:00:00") if isinstance(value, datetime) else text


def fits_float32(bound: Value | None) -> bool:
    return bound is None or (isinstance(bound, int | float) and abs(bound) < 1e38)


def as_float32(bound: Any) -> float | None:
    """The lowest float32 that is at least `bound` once it is widened."""
    if bound is None:
        return None
    near = np.float32(bound)
    return float(near if float(str(near)) >= bound else np.nextafter(near, np.float32("inf")))


def sql_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def to_sql(value: Value) -> str:
    plain = to_json(value)
    if isinstance(plain, float) and re.fullmatch(r"-?[\d.]{17,}", str(plain)):
        return f"{plain}E0"  # As a decimal, it could be converted to a neighbouring float.
    return "'" + plain.replace("'", "''") + "'" if isinstance(plain, str) else str(plain).upper()


def to_json(value: Any) -> Any:
    """A date becomes ISO text, a whole float an integer, and a tuple a list."""
    match value:
        case float() if value.is_integer() and abs(value) < 2**53:
            return int(value)
        case datetime():
            return value.isoformat(sep=" ")
        case date():
            return value.isoformat()
        case tuple():
            return [to_json(item) for item in value]
    return value


def to_state(value: Any) -> Any:
    """As `to_json`, but a value whose type would be lost becomes `{type: text}`."""
    match value:
        case datetime():
            return {"datetime": to_json(value)}
        case date():
            return {"date": to_json(value)}
        case tuple():
            return [to_state(item) for item in value]
    return value


def from_state(state: Any, shape: Any) -> Any:
    """The inverse of `to_state`. A value that does not have the `shape` raises a ValueError."""
    if isinstance(shape, list) and type(state) is list:
        return tuple(from_state(item, shape[0]) for item in state)
    value = _with_type(state)
    if not fits(value, shape):
        raise ValueError("a condition is not valid")
    return value


def _with_type(state: Any) -> Any:
    match state:
        case {"datetime": str(text), **rest} if not rest:
            return datetime.fromisoformat(text)
        case {"date": str(text), **rest} if not rest:
            return date.fromisoformat(text)
    return state
