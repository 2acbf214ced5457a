"""One column of lists, best first, such as the `Tea;Coffee;Juice;` of a form's ranking question.

A column may also hold real lists, or their JSON text. A list inside such a list is a tie.
"""

import json
import re
from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from numbers import Real
from typing import Any
from unicodedata import normalize

import numpy as np
import polars as pl

from rankwise.core.arrays import Integers
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import value_text
from rankwise.reading.cells.text import cleaned
from rankwise.reading.rankings.labels import (
    LabeledPositions,
    check_found_labels,
    natural_order,
    similar_spelling_notes,
)

Lists = dict[str, list[str]]  # The labels of each distinct cell.
Tiers = list[list[str]]  # The labels of one cell, in groups that tie.

_SAMPLE_CELLS = 1_000
# With the first, a semicolon before a space is part of an option's text.
_SEPARATORS = (r";(?!\s)", ";", r"\n", r"\|", ",")
_ORDER = re.compile(r"\S\s*>\s*\S")
_WITH_NUMBER = re.compile(r"(?s).*[:=(]\s*\d+\)?|\d+\s*[:=].*|\[.*|.*\]")


def holds_lists(column: pl.Series) -> bool:
    """Whether a column that no option names lists the same labels in different orders."""
    try:
        stored = _stored_lists(column.drop_nulls().head(_SAMPLE_CELLS))
    except InputError:
        return False
    if stored is None:
        return find_lists(column, is_chosen=False) is not None
    return _are_permutations({c: _flat(tiers) for c, tiers in stored[1].items() if tiers})


def from_lists(
    column: pl.Series, notes: list[Note], packed: bool = False
) -> LabeledPositions | None:
    """The positions in a column of lists, or None if it holds something else."""
    if stored := _stored_lists(column):
        cells, tiers = stored
        lists = {cell: _flat(found) for cell, found in tiers.items()}
        sizes = np.array([len(tier) for found in tiers.values() for tier in found])
        return _positions(cells, lists, sizes, notes, packed)
    if split := find_lists(column, is_chosen=True):
        sizes = np.ones(sum(map(len, split.values())), int)
        return _positions(cleaned(column), split, sizes, notes, packed)
    return None


def _stored_lists(column: pl.Series) -> tuple[pl.Series, dict[str, Tiers]] | None:
    """If every filled cell is a list, return the cells as text, and the tiers of each text."""
    if column.dtype == pl.String:
        if not column.str.contains(r"^\s*(?:\[|$)").all():
            return None
        cells = cleaned(column)
        try:
            lists = {
                cell: json.loads(cell) for cell in cells.drop_nulls().unique(maintain_order=True)
            }
        except (ValueError, RecursionError):
            return None
    elif column.dtype in (pl.List, pl.Array, pl.Object):
        values = [x.tolist() if isinstance(x, np.ndarray) else x for x in column.to_list()]
        if not all(x is None or isinstance(x, list | tuple) for x in values):
            return None
        cells = pl.Series(column.name, [None if x is None else repr(x) for x in values], pl.String)
        lists = {cell: x for cell, x in zip(cells, values, strict=True) if cell}
    else:
        return None
    tiers = {cell: _tiers(items, column.name) for cell, items in lists.items()}
    return (cells, tiers) if tiers else None


def _tiers(items: Iterable[Any], name: str) -> Tiers:
    """An empty item, such as the padding of an array, takes no place."""
    groups = (x if isinstance(x, list | tuple | set | frozenset) else [x] for x in items)
    tiers = (sorted(filter(None, (_label(x, name) for x in group))) for group in groups)
    return list(filter(None, tiers))


def _label(item: Any, name: str) -> str:
    if item is None or (isinstance(item, float) and np.isnan(item)):
        return ""
    if not (isinstance(item, str) or (isinstance(item, Real) and item % 1 == 0)):
        raise InputError(
            f"The lists in {name!r} must hold labels, best first, but one holds {item!r:.60}. For "
            "scores, give each label a column, and name those in `labels`."
        )
    return normalize("NFC", value_text(item).strip())


def _flat(tiers: Tiers) -> list[str]:
    return [label for tier in tiers for label in tier]


def find_lists(column: pl.Series, *, is_chosen: bool) -> Lists | None:
    """Split the cells, if they are lists and not orders such as `a>b`.

    Lists that end with a semicolon, or that all have the same items, may hold any other sign. If
    the column is not yet chosen as the rankings, only
    the same items in different orders are enough.
    """
    if column.dtype != pl.String or not column.str.contains(r"[;|,\n]").any():
        return None
    cells = cleaned(column).drop_nulls().unique(maintain_order=True)
    text = "".join(cells)
    signs = [sign for sign in _SEPARATORS if re.search(sign, text)]
    for sign in signs:
        if _are_permutations(_split(cells.head(20), sign)):
            lists = _split(cells, sign)
            if _are_permutations(lists):
                return lists
    if not is_chosen or not signs:
        return None
    is_closed = bool(cells.str.ends_with(";").all())
    if is_closed:  # A form puts no space after the semicolon between two options.
        sign = _SEPARATORS[0] if cells.str.contains(r";\S").any() else ";"
    elif ";" in signs and _are_parts_of_one(_split(cells, ";")):
        sign = ";"
    elif cells.str.contains(r"\S\s*(?:>|[=<\u2192\u227b])\s*\S").any():
        return None
    else:
        sign = next(sign for sign in signs if sign != _SEPARATORS[0])
    lists = _split(cells, sign)
    items = {item for found in lists.values() for item in found}
    if max(map(len, lists.values())) < 2 or all(map(_ORDER.search, items)):
        return None
    is_proved = is_closed or (sign == ";" and _are_parts_of_one(lists))
    return lists if is_proved or not any(map(_WITH_NUMBER.fullmatch, items)) else None


def _positions(
    cells: pl.Series, lists: Lists, sizes: Integers, notes: list[Note], packed: bool
) -> LabeledPositions:
    """The positions in the `cells`. `sizes` cuts the labels of all the `lists` into ties."""
    name = cells.name
    mentions = pl.Series(name, [x for found in lists.values() for x in found], pl.String)
    check_found_labels(mentions, len(cells), "ranking", packed)
    labels = natural_order(mentions)
    for cell, found in lists.items():
        if len(set(found)) < len(found):
            raise InputError(
                f"Row {(cells == cell).arg_true()[0] + 1:,} of {name!r} repeats the label "
                f"{max(found, key=found.count)!r}. List it once."
            )
    index = {label: j for j, label in enumerate(labels)}
    lengths = np.array([*map(len, lists.values()), 0])  # The last list is for empty cells.
    owners = np.repeat(np.arange(len(lengths)), lengths)
    positions = np.repeat(sizes.cumsum() - sizes, sizes) + 1.0 - np.searchsorted(owners, owners)
    places = np.array([index[label] for label in mentions])
    distinct = LabeledPositions.of_cells(owners, places, positions, len(lengths), labels, packed)
    rows = cells.cast(pl.Enum(list(lists))).to_physical().cast(pl.Int64).fill_null(len(lists))
    notes += _list_notes(name, lists, labels)
    notes += similar_spelling_notes(mentions, [name])
    return distinct.take(rows.to_numpy())


def _split(cells: pl.Series, sign: str) -> Lists:
    """Split each cell. Numbered items, as in `1. Tea, 2. Juice`, lose their numbers."""
    lists = {}
    for cell in cells:
        text = cell[1:-1] if re.fullmatch(r"""(?s)\[["'].*["']\]""", cell) else cell
        items = [item.strip() for item in re.split(sign, normalize("NFC", text)) if item.strip()]
        if text != cell and all(x[0] == x[-1] and x[0] in "\"'" and x[2:] for x in items):
            items = [item[1:-1] for item in items]
        elif text != cell:
            items = [cell]
        bare = [re.sub(rf"^{n}[.):]\s+", "", item) for n, item in enumerate(items, 1)]
        lists[cell] = bare if all(map(str.__ne__, bare, items)) else items
    return lists


def _are_permutations(lists: Lists) -> bool:
    """Whether every list has the same items, and not all in one order."""
    first, *others = [*lists.values()] or [[]]
    items = sorted(first)
    if all(map(_ORDER.search, items)) or any(sorted(other) != items for other in others):
        return False
    return any(other != first for other in others)


def _are_parts_of_one(lists: Lists) -> bool:
    """Whether there are several lists, and one of them has all the items."""
    items = {item for found in lists.values() for item in found}
    return len(lists) > 1 and any(items == set(found) for found in lists.values())


def _list_notes(name: str, lists: Lists, labels: list[str]) -> list[Note]:
    cell = max(lists, key=lambda cell: len(lists[cell]))
    text = (
        f"Each cell of {name!r} is read as a list, best first: {lists[cell][0]!r} in {cell!r:.60}."
    )
    notes = [Note(text, "lists-read-as-order", columns=[name])]
    if all(map(str.isdecimal, labels)):
        text = (
            f"The numbers in {name!r} are read as labels. If they are positions, put each in a "
            "column of its own, and name those in `labels`."
        )
        notes.append(
            Note(text, "listed-numbers-read-as-labels", severity="warning", columns=[name])
        )
    if len(set(map(len, lists.values()))) > 1 and not _has_reversed_pair(lists):
        text = (
            f"No two cells of {name!r} put a pair of labels in different orders, so they may be "
            "ticked boxes and not rankings."
        )
        notes.append(Note(text, "lists-in-one-order", severity="warning", columns=[name]))
    return notes


def _has_reversed_pair(lists: Lists) -> bool:
    """Whether the lists cannot all follow one order."""
    graph: TopologicalSorter[str] = TopologicalSorter()
    for found in lists.values():
        for before, after in pairwise(found):
            graph.add(after, before)
    try:
        graph.prepare()
    except CycleError:
        return True
    return False
