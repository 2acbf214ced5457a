"""The portrait, or the paper's maximal description: the longest rule that most of an end meets."""

import numpy as np

from rankwise.rules.bitsets import Bits

_WIDE, _NARROW = 40, 3  # Beam widths. The beam narrows for the long rules that near-copies give.
_WIDE_LEVELS = 12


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
