"""The plain data of an explanation's short view. Rules are as in `Explanation.to_dict`."""

from dataclasses import dataclass
from typing import Any

Rule = dict[str, Any]


@dataclass(frozen=True)
class EndOverview:
    name: str
    size: int
    ids: list[Any]  # The outermost rows, if rows have names.
    n_rules: int
    conditions: list[Rule]  # The strongest rules of one condition,
    n_conditions: int  # out of this many.
    combinations: list[Rule]
    misses: list[Rule] | None  # The nearest, if no rule passes.


@dataclass(frozen=True)
class Overview:
    n_rows: int
    ranked_by: str
    complete: bool
    top: EndOverview
    bottom: EndOverview
