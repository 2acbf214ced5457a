"""The portrait, or the paper's maximal description: the longest rule that most of an end meets."""

from collections.abc import Callable

import numpy as np

from rankwise.core.arrays import Mask
from rankwise.rules.bitsets import Bits

_WIDE, _NARROW = 40, 3  # Beam widths. The beam narrows for the long rules that near-copies give.
_WIDE_LEVELS = 12
_COPY = 0.02  # Copies disagree on at most this share of the rows that meet them, or that do not.


def without_copies(sets: Bits, n_rows: int, everywhere: Callable[[int], Mask]) -> list[int]:
    """The sets that do not repeat an earlier one, as columns that copy each other make them do.

    `sets` holds the `n_rows` of one end. Different facts may agree there, so a copy must also
    agree `everywhere`: on the rows of the whole list.
    """
    kept: list[int] = []
    for k, rows in enumerate(sets):
        alike = np.bitwise_count(sets[kept] ^ rows).sum(axis=1) <= _COPY * n_rows
        if not any(_agree(everywhere(k), everywhere(kept[j])) for j in np.flatnonzero(alike)):
            kept.append(k)
    return kept


def _agree(mask: Mask, other: Mask) -> bool:
    n_meeting = np.count_nonzero(mask)
    return bool(np.count_nonzero(mask != other) <= _COPY * min(n_meeting, len(mask) - n_meeting))


def longest_conjunction(sets: Bits, n_rows: int) -> list[int]:
    """The most sets that share over half of the `n_rows`, found by a beam search.

    A tie goes to the sets that share the most rows, and then to the earlier sets.
    """
    beam: dict[frozenset[int], Bits] = {frozenset(): np.full(sets.shape[1], ~np.uint64(0))}
    while True:
        width = _WIDE if len(next(iter(beam))) < _WIDE_LEVELS else _NARROW
        children: dict[frozenset[int], tuple[int, int, Bits]] = {}
        for members, rows in beam.items():
            counts = np.bitwise_count(sets & rows).sum(axis=1, dtype=np.int64)
            counts[list(members)] = 0
            for k in np.argsort(-counts, kind="stable")[:width].tolist():
                if 2 * counts[k] > n_rows:
                    children[members | {k}] = int(counts[k]), k, rows
        if not children:
            return sorted(next(iter(beam)))
        best = sorted(children, key=lambda members: (-children[members][0], sum(members)))[:width]
        beam = {members: children[members][2] & sets[children[members][1]] for members in best}
