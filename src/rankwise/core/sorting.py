"""The natural order of names, in which `L2` comes before `L10`."""

import re


def natural_key(name: str) -> tuple[str, str]:
    """A sort key that compares runs of digits by their value, and all else by character.

    Names that differ only in leading zeros are put in plain text order.
    """
    return re.sub("[0-9]+", _with_length, name), name


def _with_length(digits: re.Match[str]) -> str:
    """Put a number's length in front of it, so that a longer number sorts later."""
    number = digits[0].lstrip("0")
    return f"{len(number):09}{number}"
