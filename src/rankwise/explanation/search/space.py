"""Lay out the candidate conditions as the bitsets that the search reads."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rankwise.core.arrays import Integers, Mask
from rankwise.core.limits import check_array
from rankwise.explanation.binning.candidates import Candidate
from rankwise.rules import bitsets
from rankwise.rules.bitsets import Bits
from rankwise.rules.measures import Thresholds

_BYTES_OF_MASKS = 1 << 19  # Masks take a byte a row, so they are packed a few at a time.


@dataclass(frozen=True)
class Counted:
    """What is known of the conditions before their rows are. First axes hold the top first."""

    counts: Integers  # (2, n_conditions)
    usable: Mask  # (2, n_conditions): may it stand in a rule for that end?

    @staticmethod
    def of(candidates: Sequence[Candidate]) -> "Counted":
        counts = np.array([c.counts for c in candidates], np.int64).reshape(-1, 2).T
        return Counted(counts, np.array([c.usable for c in candidates], bool).reshape(-1, 2).T)


@dataclass(frozen=True)
class Space(Counted):
    """The conditions, as the search sees them."""

    rows: tuple[Bits, Bits]  # For each end, (n_conditions, n_words): the rows that meet each


def searchable(candidates: Sequence[Candidate], thresholds: Thresholds) -> list[Candidate]:
    """The candidates with enough rows to be part of a rule, in the order that a rule lists them."""
    top, bottom = thresholds.min_count(0), thresholds.min_count(1)
    kept = [
        c
        for c in candidates
        if (c.usable[0] and c.counts[0] >= top) or (c.usable[1] and c.counts[1] >= bottom)
    ]
    return sorted(kept, key=lambda c: c.condition.reading_order)


def build_space(candidates: Sequence[Candidate], sizes: tuple[int, int]) -> Space:
    check_array(
        f"{len(candidates):,} conditions on {sum(sizes):,} rows",
        (len(candidates), sum(map(bitsets.words_for, sizes))),
        "Raise `min_coverage` or `min_leverage`, or `exclude` columns with many categories.",
    )
    top, bottom = (bitsets.empty_sets(len(candidates), bitsets.words_for(n)) for n in sizes)
    step = max(1, _BYTES_OF_MASKS // sum(sizes))
    for start in range(0, len(candidates), step):
        some = slice(start, start + step)
        masks = np.array([candidate.mask() for candidate in candidates[some]])
        top[some] = bitsets.pack(masks[:, : sizes[0]])
        bottom[some] = bitsets.pack(masks[:, sizes[0] :])
    counted = Counted.of(candidates)
    return Space(counted.counts, counted.usable, (top, bottom))
