"""Whether the votes connect the labels well enough for finite strengths, and the prior if not.

They do if a chain of wins leads from every label to every other (Ford, 1957; Hunter, 2004).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from rankwise.core.arrays import Integers, Mask
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.options import is_number
from rankwise.core.wording import listed

AUTO_PRIOR = 0.5
_MOST_NAMED = 10
_MOST_SETS = 4


@dataclass(frozen=True)
class Connections:
    parts: Integers  # Labels have the same number if chains of wins lead from each to the other,
    islands: Integers  # and here if any chain of votes joins them.
    prior: float
    notes: tuple[Note, ...]  # Why the strengths would not be finite without the prior.


def check_prior(prior: Any) -> None:
    is_auto = isinstance(prior, str) and prior == "auto"
    if not is_auto and not (is_number(prior, Real) and 0 <= prior < math.inf):
        raise InputError(f'`prior` takes "auto", or a number of 0 or more, not {prior!r}.')


def check_total(total: float) -> None:
    if total and not 1e-100 < total < 1e100:
        raise InputError(
            f"The weights sum to {total:g}. A weight is a number of votes: rescale them."
        )


def choose_prior(points: Any, names: Sequence[object], prior: float | str) -> Connections:
    """The sparse `points[i, j]` is above 0 if label `i` has beaten `j`, or drawn with it."""
    beats = points > 0
    if not beats.nnz:
        raise InputError(
            "No vote or ranking compares two labels. Give at least one that does, with a weight "
            "above 0."
        )
    n_parts, parts = connected_components(beats, connection="strong")
    islands = connected_components(beats, connection="weak")[1] if n_parts > 1 else parts
    faults = _faults(beats, parts, islands, names) if n_parts > 1 else []
    if isinstance(prior, str):
        prior = AUTO_PRIOR if faults else 0.0
    if faults and not prior:
        raise InputError(
            f"The strengths have no finite estimate. {' '.join(faults)} "
            f"Give `prior={AUTO_PRIOR}`, or leave those labels out."
        )
    reason = f" Their strengths depend on `prior={prior:g}`, which keeps them finite."
    notes = tuple(Note(one + reason, one.code, severity=one.severity) for one in faults)
    return Connections(parts, islands.astype(np.int64), float(prior), notes)


def _faults(beats: Any, parts: Integers, islands: Integers, names: Sequence[object]) -> list[Note]:
    winners, losers = (parts[one] for one in beats.nonzero())
    wins, loses = (np.isin(parts, one[winners != losers]) for one in (winners, losers))
    is_alone = np.bincount(parts)[parts] == 1
    is_unused = is_alone & ~wins & ~loses

    def named(chosen: Mask) -> str:
        return listed([names[i] for i in np.flatnonzero(chosen).tolist()], _MOST_NAMED)

    def sets(numbers: Integers, chosen: Mask) -> str:
        """Each set of labels in brackets, the smallest first."""
        found, sizes = np.unique(numbers[chosen], return_counts=True)
        shown = found[sizes.argsort(kind="stable")][:_MOST_SETS]
        more = f" and {len(found) - len(shown):,} more sets" if len(found) > len(shown) else ""
        return ", ".join(f"({named(numbers == number)})" for number in shown) + more

    faults = []
    if is_unused.any():
        text = f"No vote puts these labels before or after another: {named(is_unused)}."
        faults.append(Note(text, "labels-without-votes", severity="warning"))
    if len(np.unique(islands[~is_unused])) > 1:
        text = (
            "These sets of labels never meet, so the votes say nothing about their order: "
            f"{sets(islands, ~is_unused)}."
        )
        faults.append(Note(text, "labels-never-meet", severity="warning"))
    if (unbeaten := is_alone & wins & ~loses).any():
        text = f"These labels never lose: {named(unbeaten)}."
        faults.append(Note(text, "labels-never-lose", severity="warning"))
    if (winless := is_alone & loses & ~wins).any():
        text = f"These labels never win: {named(winless)}."
        faults.append(Note(text, "labels-never-win", severity="warning"))
    # The bulk of the labels always stands opposite to some other set, and need not be named.
    is_set = ~is_alone & (2 * np.bincount(parts)[parts] <= np.bincount(islands)[islands])
    if (above := is_set & wins & ~loses).any():
        text = f"These sets of labels never lose to a label outside the set: {sets(parts, above)}."
        faults.append(Note(text, "labels-never-lose", severity="warning"))
    if (below := is_set & loses & ~wins).any():
        text = f"These sets of labels never beat a label outside the set: {sets(parts, below)}."
        faults.append(Note(text, "labels-never-win", severity="warning"))
    return faults
