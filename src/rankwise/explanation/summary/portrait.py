"""The portrait, or the paper's maximal description: the longest rule that most of an end meets."""

from collections.abc import Callable

import numpy as np

from rankwise.core.arrays import Integers, Mask, TwoD
from rankwise.core.kernels import kernel
from rankwise.explanation.summary.scan import count_new
from rankwise.rules.bitsets import Bits, count_bits

_WIDE, _NARROW = 40, 3  # Beam widths. The beam narrows for the long rules that near-copies give.
_WIDE_LEVELS = 12
_COPY = 0.02  # Copies disagree on at most this share of the rows that meet them, or that do not.


def without_copies(sets: Bits, n_rows: int, everywhere: Callable[[int], Mask]) -> list[int]:
    """The sets that do not repeat an earlier one, as columns that copy each other make them do.

    `sets` holds the `n_rows` of both ends. Different facts may agree there, so a copy must also
    agree `everywhere`: on the rows of the whole list.
    """
    is_kept, alike = np.zeros(len(sets), bool), np.empty(len(sets), np.int64)
    for k in range(len(sets)):
        earlier = alike[: _find_alike(sets, k, is_kept, int(_COPY * n_rows), alike)]
        is_kept[k] = not any(_agree(everywhere(k), everywhere(j)) for j in earlier.tolist())
    return np.flatnonzero(is_kept).tolist()


@kernel
def _find_alike(sets: TwoD[Bits], k: int, is_kept: Mask, most: int, found: Integers) -> int:
    """List and count the earlier kept sets that differ from set k in at `most` so many rows."""
    n_found = 0
    for j in range(k):
        w = n_different = 0
        while w < sets.shape[1] and n_different <= most:  # Most sets differ early on.
            n_different += count_bits(sets[j, w] ^ sets[k, w])
            w += 1
        found[n_found] = j
        n_found += is_kept[j] and n_different <= most
    return n_found


def _agree(mask: Mask, other: Mask) -> bool:
    n_meeting = np.count_nonzero(mask)
    return bool(np.count_nonzero(mask != other) <= _COPY * min(n_meeting, len(mask) - n_meeting))


def longest_conjunction(sets: Bits, n_rows: int) -> list[int]:
    """The most sets that share over half of the `n_rows`, found by a beam search.

    A tie goes to the sets that share the most rows, and then to the earlier sets.
    """
    members = np.zeros((1, len(sets)), bool)  # Of each rule in the beam.
    rows = np.full((1, sets.shape[1]), ~np.uint64(0))
    while True:
        width = _WIDE if members[0].sum() < _WIDE_LEVELS else _NARROW
        counts = np.empty((len(rows), 2, len(sets)), np.int64)
        for some, out in zip(rows, counts, strict=True):
            count_new(sets, some, some, out)
        shared = np.where(members, 0, counts[:, 0])
        parents, added = np.nonzero(2 * shared > n_rows)
        if not len(parents):
            return np.flatnonzero(members[0]).tolist()
        lateness = (members @ np.arange(len(sets)))[parents] + added
        children: dict[bytes, tuple[Mask, Bits]] = {}
        for k in np.lexsort([lateness, -shared[parents, added]]):
            child = members[parents[k]].copy()
            child[added[k]] = True
            children[child.tobytes()] = child, rows[parents[k]] & sets[added[k]]
            if len(children) == width:
                break
        members, rows = map(np.array, zip(*children.values(), strict=True))
