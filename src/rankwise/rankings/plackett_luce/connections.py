"""Whether the votes connect the labels well enough for finite strengths.

They do if a chain of wins leads from every label to every other (Ford, 1957; Hunter, 2004).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rankwise.core.arrays import Floats, Integers, Mask
from rankwise.core.notes import Note
from rankwise.core.wording import listed

_MOST_NAMED = 10
_MOST_SETS = 4


@dataclass(frozen=True)
class Connections:
    islands: Integers  # Labels have the same number if a chain of votes joins them.
    faults: tuple[Note, ...]  # Why the likelihood has no finite maximum. Empty if it has one.


def find_connections(points: Floats, names: Sequence[object]) -> Connections:
    """`points[i, j]` is above 0 if label `i` has beaten `j`, or drawn with it."""
    beats = points > 0
    if _first_reaches_all(beats) and _first_reaches_all(beats.T):
        return Connections(np.zeros(len(beats), np.int64), ())
    from scipy.sparse import csr_array  # Importing these takes longer than most fits.
    from scipy.sparse.csgraph import connected_components

    graph = csr_array(beats)
    parts = connected_components(graph, connection="strong")[1]
    islands = connected_components(graph, connection="weak")[1]
    across = beats & (parts[:, None] != parts)
    wins = np.bincount(parts, across.any(axis=1))[parts] > 0
    loses = np.bincount(parts, across.any(axis=0))[parts] > 0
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
    return Connections(islands, tuple(faults))


def _first_reaches_all(beats: Mask) -> bool:
    """Whether a chain of wins leads from the first label to every other."""
    reached = newest = np.arange(len(beats)) == 0
    while newest.any():
        newest = beats[newest].any(axis=0) & ~reached
        reached = reached | newest
    return bool(reached.all())
