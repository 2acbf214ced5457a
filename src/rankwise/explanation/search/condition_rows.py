"""Turn the candidate conditions into the counts and bitsets that the search reads."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rankwise.core.arrays import Int32s, Integers, Mask
from rankwise.core.limits import check_array
from rankwise.explanation.binning.candidates import Candidate
from rankwise.rules import bitsets
from rankwise.rules.bitsets import Bits
from rankwise.rules.measures import Thresholds

_BYTES_OF_MASKS = 1 << 19  # Masks take a byte a row, so they are packed a few at a time.


@dataclass(frozen=True)
class ConditionCounts:
    """How many rows of each end meet each condition. Axis 0 is the top, then the bottom."""

    counts: Integers  # (2, n_conditions)
    usable: Mask  # (2, n_conditions): whether a rule for that end may use it

    @staticmethod
    def of(candidates: Sequence[Candidate]) -> "ConditionCounts":
        counts = np.array([c.counts for c in candidates], np.int64).reshape(-1, 2).T
        usable = np.array([c.usable for c in candidates], bool).reshape(-1, 2).T
        return ConditionCounts(counts, usable)


@dataclass(frozen=True)
class ConditionRows(ConditionCounts):
    """The conditions with their rows, and which of them may not stand in one rule."""

    rows: tuple[Bits, Bits]  # For each end, (n_conditions, n_words): the rows that meet each
    groups: Int32s  # (n_conditions,): a rule has at most one condition from each group


def searchable(candidates: Sequence[Candidate], thresholds: Thresholds) -> list[Candidate]:
    """The candidates with enough rows to be part of a rule, in the order that a rule lists them."""
    top, bottom = thresholds.min_count(0), thresholds.min_count(1)
    kept = [
        c
        for c in candidates
        if (c.usable[0] and c.counts[0] >= top) or (c.usable[1] and c.counts[1] >= bottom)
    ]
    return sorted(kept, key=lambda c: c.condition.reading_order)


def find_condition_rows(candidates: Sequence[Candidate], sizes: tuple[int, int]) -> ConditionRows:
    """Conditions on the same column form a group. They may overlap."""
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
    counted = ConditionCounts.of(candidates)
    numbers: dict[tuple[str, ...], int] = {}
    groups = [numbers.setdefault(c.condition.columns, len(numbers)) for c in candidates]
    return ConditionRows(counted.counts, counted.usable, (top, bottom), np.array(groups, np.int32))
