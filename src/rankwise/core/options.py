"""Checks of the options that several functions take."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

from rankwise.core.errors import InputError


def is_number(value: Any, kind: type) -> bool:
    """Whether `value` is a number of this `kind`, such as `numbers.Integral`, and no boolean."""
    return isinstance(value, kind) and not isinstance(value, bool)


def as_names(names: Any) -> list[str]:
    """Read an option that takes one name, several or None."""
    if names is None:
        return []
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def check_seed(random_state: Any) -> None:
    """Refuse a `random_state` that is neither None nor a valid whole-number seed."""
    is_seed = isinstance(random_state, Integral) and 0 <= int(random_state) < 2**32
    if not is_seed and random_state is not None:
        raise InputError(
            f"`random_state={random_state!r}` is not a seed. "
            "Give a whole number from 0 to 2**32 - 1."
        )


def check_aligned(data: Any, **arrays: Any) -> None:
    """Arrays are matched by position. Refuse a pandas Series whose index says otherwise."""
    for option, array in arrays.items():
        ours, theirs = getattr(data, "index", None), getattr(array, "index", None)
        if not (hasattr(ours, "isin") and hasattr(theirs, "isin")):
            continue
        if not ours.equals(theirs) and len(ours) == len(theirs) and ours.isin(theirs).all():  # type: ignore[union-attr, arg-type]
            raise InputError(
                f"`{option}` has the frame's index in another order. To match rows by label, give "
                "its .reindex(frame.index); by position, its .reset_index(drop=True)."
            )
