"""Which differences, products and ratios of two columns could mean something.

Each column is an amount, a point in time or a code. Amounts can be multiplied and divided. Only
like things can be subtracted: two years, or two amounts of one unit. A code is never paired.
"""

import re
from typing import NamedTuple, Self

import numpy as np

from rankwise.core.arrays import Floats
from rankwise.rules.usable_columns import name_words

_CODE_WORDS = {"id", "key", "uid", "code", "zip", "zipcode", "postcode", "phone", "sku"}
_TIME_WORDS = {"date", "timestamp", "epoch"}
_YEARS, _DAYS = (1700, 2100), (1700_01_01, 2100_12_31)
_UNIT = re.compile(r"[(\[]([^()\[\]]+)[)\]]\s*$")
_LIKE_SIZE = 5  # The factor by which amounts of one unit may differ, if no name states it.


class Quantity(NamedTuple):
    kind: str  # "amount", "year", "time" or "code".
    unit: str  # As the column's name gives it in brackets, or empty.
    size: float  # The mean distance from 0.
    is_whole: bool

    @classmethod
    def of(cls, name: str, values: Floats) -> Self:
        known, unit = values[~np.isnan(values)], _UNIT.search(name)
        last, kind = "".join(name_words(name)[-1:]), "amount"
        if is_whole := bool(len(known) and (known == np.floor(known)).all()):
            low, high = known.min(), known.max()
            if last in _CODE_WORDS or _DAYS[0] <= low <= high <= _DAYS[1]:
                kind = "code"  # Days such as 20240131 cannot be subtracted either.
            elif _YEARS[0] <= low <= high <= _YEARS[1]:
                kind = "year"
            elif last in _TIME_WORDS:
                kind = "time"
        size = float(np.abs(known).mean()) if len(known) else 0.0
        return cls(kind, unit[1].strip().lower() if unit else "", size, is_whole)

    def allows(self, operator: str, other: "Quantity") -> bool:
        if self.kind != other.kind or self.kind == "code":
            return False
        if operator != "-":
            return self.kind == "amount"
        small, large = sorted([self.size, other.size])
        looks_alike = self.is_whole == other.is_whole and large <= _LIKE_SIZE * small
        return self.unit == other.unit and (bool(self.unit) or looks_alike)
