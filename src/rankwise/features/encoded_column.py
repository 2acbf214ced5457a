"""What a model remembers of one column, to turn its new cells into features."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Literal, get_args

from rankwise.core.shapes import finite, fits, one_of
from rankwise.core.state import Part, Sizes, State
from rankwise.features.words import Words
from rankwise.reading.readings import ColumnReading

DAYS_PER_MILLISECOND = 1 / 86_400_000
MAX_CATEGORIES = 64
MAX_DECLARED_CATEGORIES = 1000  # In a column whose type says that it holds categories.
Kind = Literal["number", "date", "text", "empty"]


@dataclass(frozen=True)
class Column(Part):
    """How one column is encoded, as learned from the training rows."""

    name: str
    kind: Kind
    has_gaps: bool = False  # If so, a last feature is 1 in each gap.
    fill: float = 0.0  # The mean, which stands in for a missing number or date.
    categories: tuple[str, ...] = ()  # Each has a feature of 0 and 1.
    reading: ColumnReading = field(default_factory=ColumnReading)  # For its new text.
    words: Words | None = None  # Only for free text or tags, which have no categories.

    _layout: ClassVar = {
        "name": str,
        "kind": one_of(*get_args(Kind)),
        "has_gaps": bool,
        "fill": finite,
        "categories": tuple,
        "reading": ColumnReading,
        "words?": Words,
    }

    @property
    def width(self) -> int:
        """How many features it becomes."""
        n_values = self.words.width if self.words else len(self.categories)
        return (self.kind in ("number", "date")) + n_values + self.has_gaps

    @property
    def is_unused(self) -> bool:
        """Whether all its values give the same features."""
        is_idle = self.words is not None and self.words.has_model and self.words.reach == 0
        return is_idle or self.width == self.has_gaps

    @cached_property
    def places(self) -> dict[str, int]:
        """The feature of each way to write a category, in Unicode's composed form."""
        keys = (unicodedata.normalize("NFC", category) for category in self.categories)
        places = {key: place for place, key in enumerate(keys)}
        return {_other_spelling(key): place for key, place in places.items()} | places

    def _to_state(self) -> State:
        return {name: part for name, part in super()._to_state().items() if part is not None}

    def _check(self, sizes: Sizes) -> None:
        most = MAX_DECLARED_CATEGORIES if self.kind == "text" and not self.words else 0
        valid = fits(list(self.categories), [str]) and len(self.categories) <= most
        if (
            not valid
            or (self.kind == "empty" and self.has_gaps)
            or (self.words and self.kind != "text")
        ):
            raise ValueError(f"its column {self.name!r} is not valid")


def _other_spelling(category: str) -> str:
    """A code such as 7 is written 7.0 once its column has been floats, as it is with a gap."""
    if re.fullmatch(r"-?\d+(\.0)?", category):
        return category.removesuffix(".0") if "." in category else f"{category}.0"
    return category
