"""Only the mining of the two ends by rusket's Eclat, which is the fastest peer that we have found.

The clock covers just the Rust function behind `rusket.eclat`. It is given a matrix of each end's
frequent items, so it cuts no ends, bins no columns and builds no frame. After the clock stops, the
itemsets are counted in the other end, to check that they give the same number of rules.
"""

from importlib.metadata import version

import numpy as np
from rusket._rusket import eclat_from_dense

from benchmarks.explain.workload import make_items, min_gap
from benchmarks.harness import median_seconds

CHUNK = 4096  # itemsets counted at once, so that their bitsets stay in the cache


def measure(max_length: int, repeats: int) -> dict:
    ends = make_items()
    gap, found = min_gap(len(ends[0][0])), []
    given = [np.ascontiguousarray(own, np.uint8) for own, _ in ends]

    def mine() -> None:
        found[:] = [eclat_from_dense(items, gap, max_length) for items in given]

    [seconds] = median_seconds(mine, repeats=repeats)
    n_rules = sum(
        count_rules(*itemsets, other, gap) for itemsets, (_, other) in zip(found, ends, strict=True)
    )
    return {"seconds": seconds, "n_rules": n_rules, "tool": f"rusket {version('rusket')}"}


def count_rules(
    counts: np.ndarray, offsets: np.ndarray, items: np.ndarray, other: np.ndarray, gap: int
) -> int:
    """Itemset k is `items[offsets[k]:offsets[k + 1]]`. A short one repeats its last item."""
    padded = np.pad(other.T, [(0, 0), (0, -len(other) % 64)])
    bitsets = np.ascontiguousarray(np.packbits(padded, axis=1)).view(np.uint64)
    longest, n_rules = np.diff(offsets).max(), 0
    for start in range(0, len(counts), CHUNK):
        bounds = offsets[start : start + CHUNK + 1].astype(np.intp)
        rows = bitsets[items[bounds[:-1]]]
        for place in range(1, longest):
            rows &= bitsets[items[np.minimum(bounds[:-1] + place, bounds[1:] - 1)]]
        in_other = np.bitwise_count(rows).sum(axis=1)
        n_rules += np.count_nonzero(counts[start : start + CHUNK] >= in_other + gap)
    return int(n_rules)
