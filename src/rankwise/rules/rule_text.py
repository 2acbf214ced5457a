"""Write the text of millions of rules at once, straight into an Arrow buffer."""

import nanoarrow
import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.core.arrays import Int32s, Integers
from rankwise.core.kernels import kernel

_JOINER = b" and "
_JOINER_SIZE = len(_JOINER)
_WORD = 8


def join_conditions(table: Int32s, first: int, lengths: Integers, texts: list[str]) -> pl.Series:
    """Join, for each row r, the `texts` that `table[r, first:first + lengths[r]]` picks."""
    pieces = [text.encode() + _JOINER for text in texts]
    starts = np.cumsum([0, *map(len, pieces)], dtype=np.int64)
    source = np.frombuffer(bytearray().join([*pieces, bytes(_WORD)]), np.uint8)
    offsets = np.zeros(len(table) + 1, np.int64)

    def join(out: NDArray[np.uint8], write: bool) -> None:
        _join(table, first, lengths, _words(source), starts, write, _words(out), offsets)

    join(source, write=False)
    out = np.empty(offsets[-1] + _JOINER_SIZE + _WORD, np.uint8)
    join(out, write=True)
    buffers = [None, offsets, out]
    return pl.Series(nanoarrow.c_array_from_buffers(nanoarrow.large_string(), len(table), buffers))


def _words(buffer: NDArray[np.uint8]) -> NDArray[np.uint64]:
    """A view in which item k is the eight bytes from byte k on."""
    return np.ndarray(len(buffer) - _WORD + 1, np.uint64, buffer, strides=(1,))


@kernel
def _join(
    table: Int32s,
    first: int,
    lengths: Integers,
    source: NDArray[np.uint64],
    starts: Integers,
    write: bool,
    out: NDArray[np.uint64],
    offsets: Integers,
) -> None:
    """Fill `offsets` and, if asked, `out`.

    It copies eight bytes at a time. The next piece overwrites any that were too many.
    """
    at = 0
    for r in range(len(table)):
        for k in range(first, first + lengths[r]):
            piece = np.uint32(
                table[r, k]
            )  # Unsigned, so that numba does not test for a negative index.
            start, size = starts[piece], starts[piece + 1] - starts[piece]
            if write:
                for byte in range(0, size, _WORD):
                    out[np.uint64(at + byte)] = source[np.uint64(start + byte)]
            at += size
        at -= _JOINER_SIZE
        offsets[r + 1] = at
