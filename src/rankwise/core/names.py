"""How an option names columns, and what labels are called when nobody named them."""

import csv
from collections.abc import Iterable
from typing import Any

from rankwise.core.options import as_names


def column_names(given: Any, columns: Iterable[str]) -> list[str]:
    """The names in an option such as `exclude`: a list, or text with commas between the names.

    Text that is itself the name of one of `columns` stays whole. So does each item of a list.
    """
    if not isinstance(given, str) or "," not in given:
        return as_names(given)
    return [given] if _plain(given) in map(_plain, columns) else split_at_commas(given)


def possible_names(given: Any) -> list[str]:
    """Every name that `column_names` could find, for use before the columns are known."""
    return list(dict.fromkeys(map(str, [*as_names(given), *column_names(given, ())])))


def split_at_commas(text: str) -> list[str]:
    """Double quotes protect a comma."""
    [names] = csv.reader([" ".join(text.splitlines())], skipinitialspace=True)
    return [name for name in names if name]


def numbered_labels(n_labels: int) -> list[str]:
    """The names of labels that were given none: L1, L2 and so on."""
    return [f"L{j + 1}" for j in range(n_labels)]


def _plain(name: str) -> str:
    return " ".join(name.split()).casefold()
