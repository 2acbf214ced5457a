"""The rules by pyfim's Eclat: mine each end, then count the other end with bitsets.

The clock starts with the ends already cut, and stops before any rule is sorted or given its text.
"""

import gc
from importlib.metadata import version
from itertools import chain, permutations

import fim
import numpy as np

from benchmarks.explain.workload import make_ends, min_gap
from benchmarks.harness import timed

BIT_VECTORS = "b"  # On these dense transactions, it is five times as fast as pyfim's own choice.
CHUNK = 4096  # itemsets counted at once, so that their bitsets stay in the cache


def measure(max_length: int) -> dict:
    both = make_ends()
    gc.disable()  # Eclat returns millions of tuples, which the collector would scan many times.
    seconds, n_rules = timed(
        lambda: sum(count_rules(*ends, max_length) for ends in permutations(both))
    )
    return {"seconds": seconds, "n_rules": n_rules, "tool": f"pyfim {version('pyfim')}"}


def count_rules(end: np.ndarray, other: np.ndarray, max_length: int) -> int:
    n_levels = max(end.max(), other.max()) + 1
    first_items = n_levels * np.arange(end.shape[1])
    gap = min_gap(len(end))
    # pyfim leaves out the itemsets that are in every transaction, so one transaction is empty.
    transactions = [*(end + first_items).tolist(), []]
    # A negative support is a number of rows, so no float is rounded.
    found = fim.eclat(transactions, supp=-gap, zmax=max_length, algo=BIT_VECTORS)
    bitsets = to_bitsets(other + first_items, n_items=n_levels * end.shape[1])
    n_rules = 0
    for start in range(0, len(found), CHUNK):
        itemsets, counts = zip(*found[start : start + CHUNK], strict=True)
        n_rules += np.count_nonzero(np.array(counts) - count_rows(itemsets, bitsets) >= gap)
    return int(n_rules)


def to_bitsets(transactions: np.ndarray, n_items: int) -> np.ndarray:
    """Return the rows that hold each item, as bits of shape (n_items, words)."""
    n_rows = len(transactions)
    holds = np.zeros((n_items, n_rows + -n_rows % 64), bool)
    holds[transactions.T, np.arange(n_rows)] = True
    return np.packbits(holds, axis=1).view(np.uint64)


def count_rows(itemsets: tuple[tuple[int, ...], ...], bitsets: np.ndarray) -> np.ndarray:
    """Return how many rows hold each itemset. A short itemset repeats its last item."""
    items = np.fromiter(chain.from_iterable(itemsets), np.intp)
    lengths = np.fromiter(map(len, itemsets), np.intp)
    starts = lengths.cumsum() - lengths
    rows = bitsets[items[starts]]
    for offset in range(1, lengths.max()):
        rows &= bitsets[items[starts + np.minimum(offset, lengths - 1)]]
    return np.bitwise_count(rows).sum(axis=1, dtype=np.intp)
