"""The shapes that plain data must have in a saved file. Loading checks them, so no use fails later.

A shape is a type; a test of the value; `[shape]` for a list; `{key: shape}` for a dict, where a key
that ends in `?` may be absent; or a tuple of shapes, one of which must fit.
"""

import math
from collections.abc import Callable
from typing import Any


def fits(value: Any, shape: Any) -> bool:
    """Whether `value` has that shape. A dict may have other keys too."""
    match shape:
        case type():
            return type(value) is shape
        case tuple():
            return any(fits(value, one) for one in shape)
        case list():
            return type(value) is list and all(fits(item, shape[0]) for item in value)
        case dict():
            return type(value) is dict and not _invalid_keys(value, shape)
    return bool(shape(value))


def check_shape(content: dict[str, Any], shape: dict[str, Any]) -> None:
    """Raise a ValueError that names the first part of `content` that is absent or does not fit."""
    if keys := _invalid_keys(content, shape):
        raise ValueError(f"its part {keys[0]!r} is missing or not valid")


def _invalid_keys(content: dict[str, Any], shape: dict[str, Any]) -> list[str]:
    return [
        name
        for key, part in shape.items()
        for name in [key.removesuffix("?")]
        if not (fits(content[name], part) if name in content else name != key)
    ]


def number(value: Any) -> bool:
    """A float, or an integer that a float can hold."""
    return type(value) is float or (type(value) is int and abs(value) < 2**1023)


def finite(value: Any) -> bool:
    """A number that is neither infinite nor NaN."""
    return number(value) and math.isfinite(value)


def one_of(*choices: str) -> Callable[[Any], bool]:
    """The shape of a text that is one of `choices`."""
    return lambda value: type(value) is str and value in choices


def count(value: Any) -> bool:
    """A whole number, 0 or more, that fits in 64 bits."""
    return type(value) is int and 0 <= value < 2**63


def share(value: Any) -> bool:
    """A number from 0 to 1, with room for rounding errors."""
    return number(value) and -1e-6 <= value <= 1 + 1e-6
