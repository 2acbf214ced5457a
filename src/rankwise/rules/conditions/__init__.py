"""The kinds of condition that rules are made of.

To add a kind, write a subclass of `Condition`, import it here so that saved files can be loaded,
and propose it where candidates are made.
"""

from rankwise.rules.conditions.base import Condition, in_reading_order, meets_all, scale_notes
from rankwise.rules.conditions.contains import Contains
from rankwise.rules.conditions.kinds import (
    Bounded,
    Equals,
    Interval,
    Missing,
    OneOf,
    Pair,
    PartInterval,
    PartOneOf,
)

__all__ = [
    "Bounded",
    "Condition",
    "Contains",
    "Equals",
    "Interval",
    "Missing",
    "OneOf",
    "Pair",
    "PartInterval",
    "PartOneOf",
    "in_reading_order",
    "meets_all",
    "scale_notes",
]
