"""Checks of the options that several functions take."""

from collections.abc import Iterable
from typing import Any


def is_number(value: Any, kind: type) -> bool:
    """Whether `value` is a number of this `kind`, such as `numbers.Integral`, and no boolean."""
    return isinstance(value, kind) and not isinstance(value, bool)


def as_names(names: Any) -> list[str]:
    """Read an option that takes one name, several or None."""
    if names is None:
        return []
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
