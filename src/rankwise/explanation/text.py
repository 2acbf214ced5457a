"""Spell out millions of rules at once, straight into an Arrow buffer."""

import nanoarrow
import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.kernels import kernel

NO_CONDITION = 2**31 - 1  # Pads a short rule, and sorts last.
_JOINER = b" and "
_WORD = 8


def join_conditions(
    members: NDArray[np.int32], texts: list[str]
) -> tuple[pl.Series, NDArray[np.int64]]:
    """Return the text and the length of each rule. Its conditions stand in the order of `texts`."""
    pieces = [text.encode() + _JOINER for text in texts]
    sizes = np.array([len(piece) for piece in pieces], np.int64)
    starts = np.cumsum(sizes) - sizes
    source = np.frombuffer(b"".join(pieces) + bytes(_WORD), np.uint8)

    n_bytes = int(np.append(sizes, 0).take(members, mode="clip").sum())
    out = np.empty(n_bytes + _WORD, np.uint8)
    offsets = np.zeros(len(members) + 1, np.int64)
    lengths = np.empty(len(members), np.int64)
    scratch = np.empty(members.shape[1], np.int32)
    _join(
        members, _words(source), starts, sizes, len(_JOINER), scratch, _words(out), offsets, lengths
    )
    buffers = [None, offsets, out]
    array = nanoarrow.c_array_from_buffers(nanoarrow.large_string(), len(members), buffers)
    return pl.Series(array), lengths


def _words(buffer: NDArray[np.uint8]) -> NDArray[np.uint64]:
    """A view in which item k is the eight bytes from byte k on."""
    return np.ndarray(len(buffer) - _WORD + 1, np.uint64, buffer, strides=(1,))


@kernel
def _join(
    members: NDArray[np.int32],
    source: NDArray[np.uint64],
    starts: NDArray[np.int64],
    sizes: NDArray[np.int64],
    joiner_size: int,
    rule: NDArray[np.int32],
    out: NDArray[np.uint64],
    offsets: NDArray[np.int64],
    lengths: NDArray[np.int64],
) -> None:
    """Copy each piece a word at a time. What spills past it, the next piece writes over."""
    at = 0
    for r in range(len(members)):
        length = 0
        while length < len(rule) and members[r, length] != NO_CONDITION:
            carried = members[r, length]
            for k in range(length):  # An insertion sort without a branch.
                held = rule[k]
                rule[k] = held if held < carried else carried
                carried = carried if held < carried else held
            rule[length] = carried
            length += 1
        for k in range(length):
            start, size = starts[rule[k]], sizes[rule[k]]
            for byte in range(0, size, _WORD):
                out[at + byte] = source[start + byte]
            at += size
        at -= joiner_size
        offsets[r + 1] = at
        lengths[r] = length
