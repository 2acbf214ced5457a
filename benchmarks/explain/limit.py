"""The search's limit: the words that it must AND and count, at this CPU's best rate for that."""

import numba
import numpy as np

from benchmarks.explain.workload import make_items, min_gap
from benchmarks.harness import timed
from rankwise.explanation.search.walk import LANES, PICK, sift
from rankwise.rules import bitsets

WORDS_IN_CACHE = 264  # Of a set, so that nine of them fit in the first cache of any CPU.
REPEATS = 20_000


def words_needed(max_length: int) -> int:
    """Count them as Eclat would need them, with the rarest items first.

    An itemset is counted in its own end if the two itemsets that it joins are frequent, and in the
    other end if it is frequent itself. Words that only pad a set are not counted.
    """
    total = 0
    for own, _ in make_items():
        rarest_first = own[:, np.argsort(own.sum(axis=0), kind="stable")].astype(np.float32)
        total += -(-len(own) // 64) * _sets_counted(rarest_first, min_gap(len(own)), max_length - 1)
    return total


def _sets_counted(items: np.ndarray, least: int, depth: int) -> int:
    """`items` has the rows that hold an itemset, and a column for each frequent extension."""
    n = items.shape[1]
    is_frequent = np.triu(items.T @ items >= least, 1)
    total = n * (n - 1) // 2 + np.count_nonzero(is_frequent)
    for k in np.flatnonzero(is_frequent.sum(axis=1) > 1) if depth > 1 else ():
        total += _sets_counted(items[:, is_frequent[k]][items[:, k] > 0], least, depth - 1)
    return int(total)


def words_per_second() -> float:
    """The best rate of the search's own instructions, on long sets that stay in the cache."""
    sets, stack = bitsets.empty_sets(LANES, WORDS_IN_CACHE), bitsets.empty_sets(1, WORDS_IN_CACHE)
    lists = np.zeros((1, 3, 2 * LANES), np.int32)
    lists[0, PICK, :LANES] = range(LANES)
    seconds = min(timed(lambda: _count_again_and_again(stack, sets, lists))[0] for _ in range(50))
    return REPEATS * sets.size / seconds


@numba.njit
def _count_again_and_again(stack, sets, lists):
    span, words = (0, 0, LANES), (0, sets.shape[1])
    return sum([sift(stack, 0, sets, lists, span, words, (0, 1, 0)) for _ in range(REPEATS)])
