"""Sets of rows as bits, padded to whole blocks of 512 so that counting is fully vectorised."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from rankwise.core.arrays import Integers, Mask, TwoD
from rankwise.core.kernels import kernel

Bits = NDArray[np.uint64]

BLOCK_WORDS = 8
BLOCK_BYTES = 8 * BLOCK_WORDS
BLOCK_ROWS = 64 * BLOCK_WORDS


def empty_sets(n_sets: int, n_words: int) -> Bits:
    """Return zeroed sets of shape (n_sets, n_words), each block within one cache line."""
    size = n_sets * n_words
    buffer = np.zeros(size + BLOCK_WORDS, np.uint64)
    start = -buffer.ctypes.data % BLOCK_BYTES // 8
    return buffer[start : start + size].reshape(n_sets, n_words)


def words_for(n_rows: int) -> int:
    return -(-n_rows // BLOCK_ROWS) * BLOCK_WORDS


def pack(masks: Mask) -> Bits:
    """Turn masks of shape (n_sets, n_rows) into sets. The bits past `n_rows` are zero."""
    sets = empty_sets(len(masks), words_for(masks.shape[1]))
    packed = np.packbits(masks, axis=1, bitorder="little")
    sets.view(np.uint8)[:, : packed.shape[1]] = packed
    return sets


def side_by_side(first: Bits, second: Bits) -> Bits:
    """Each set of `first`, followed by that of `second`."""
    joined = empty_sets(len(first), first.shape[1] + second.shape[1])
    return np.concatenate([first, second], axis=1, out=joined)


@intrinsic  # type: ignore[untyped-decorator]
def count_bits(_: Any, word: Any) -> Any:
    """In a kernel: how many bits of a word are set.

    A plain loop takes 29 times as long if the code is compiled for a generic CPU.
    """
    return types.int64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


def count_differences(sets: Bits, rows: Bits, most: int) -> Integers:
    """In how many rows each set differs from `rows`. A count stops once it is above `most`."""
    counts = np.empty(len(sets), np.int64)
    _count_differences(sets, rows, most, counts)
    return counts


@kernel
def _count_differences(sets: TwoD[Bits], rows: Bits, most: int, counts: Integers) -> None:
    for k in range(len(sets)):
        count = 0
        for w in range(len(rows)):
            count += count_bits(sets[k, w] ^ rows[w])
            if count > most:
                break
        counts[k] = count
