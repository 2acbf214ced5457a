"""Check delimited text for what polars would misread silently, without splitting it into fields.

Each kind of character is a set of bits, with one bit for each byte. So the checks work on 64 bytes
at a time, and a running parity of the quotes tells which characters are inside a quoted field.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rankwise.reading import limits

Bits = NDArray[np.uint64]
Places = NDArray[np.intp]
Bytes = NDArray[np.uint8]

_QUOTE, _NEWLINE, _ZERO = b'"\n0'


class Fields:
    """The fields of the records that begin at byte `start` of the `data`."""

    def __init__(self, data: bytes, start: int, separator: str) -> None:
        self._bytes = np.frombuffer(data, np.uint8)[start:]
        self._separator = ord(separator)
        self._has_quotes = data.find(_QUOTE, start) >= 0

    def have_stray_quotes(self) -> bool:
        """Whether a quote is open, inside an unquoted field as in `5" disk`, or after a space."""
        if not self._has_quotes:
            return False
        quotes, inside = self._quotes, self._inside
        edges = quotes | self._separators | self._newlines
        opens_late = quotes & inside & ~_moved_on(edges, first=1)
        closes_early = _moved_on(quotes & ~inside) & ~edges
        return bool(inside[-1] >> 63 or opens_late.any() or closes_early.any())

    def have_short_records(self, width: int) -> bool:
        """Whether a line that is not empty has fewer than `width` fields."""
        ends = self._ends
        n_separators = np.diff(_count_before(self._separators, ends), prepend=0)
        return bool(((n_separators < width - 1) & (np.diff(ends, prepend=-1) > 1)).any())

    def columns_with_leading_zeros(self) -> set[int]:
        """The columns in which some word starts as `02134` does."""

        def is_leading_zero(some: Bytes) -> NDArray[np.bool_]:
            found = np.zeros(len(some), bool)
            found[:-1] = (some[:-1] == _ZERO) & (some[1:] - _ZERO < 10)
            found[1:] &= (some[:-1] <= _QUOTE) | (some[:-1] == self._separator)
            return found

        if not (zeros := self._where(is_leading_zero)).any():
            return set()
        places = _places(zeros)
        starts = np.append(0, self._ends)[np.searchsorted(self._ends, places)]
        columns = _count_before(self._separators, places) - _count_before(self._separators, starts)
        return set(np.flatnonzero(np.bincount(columns)).tolist())

    @cached_property
    def _quotes(self) -> Bits:
        return self._where(lambda some: some == _QUOTE)

    @cached_property
    def _inside(self) -> Bits:
        """The bytes from each opening quote up to its closing quote."""
        odd = self._quotes.copy()
        for shift in (1, 2, 4, 8, 16, 32):
            odd ^= odd << shift
        odd[1:] ^= -np.bitwise_xor.accumulate(odd[:-1] >> 63)
        return odd

    @cached_property
    def _separators(self) -> Bits:
        return self._outside_quotes(self._separator)

    @cached_property
    def _newlines(self) -> Bits:
        """The end of the text counts as one."""
        bits = self._outside_quotes(_NEWLINE)
        bits[-1] |= np.uint64(1 << len(self._bytes) % 64)
        return bits

    @cached_property
    def _ends(self) -> Places:
        return _places(self._newlines)

    def _outside_quotes(self, byte: int) -> Bits:
        bits = self._where(lambda some: some == byte)
        return bits & ~self._inside if self._has_quotes else bits

    def _where(self, test: Callable[[Bytes], NDArray[np.bool_]]) -> Bits:
        """The bytes that pass the `test`, which may look at the neighbours of each."""
        size = limits.CSV_PIECE_BYTES
        bits = np.zeros(len(self._bytes) // 64 + 1, "<u8")
        for start in range(0, len(self._bytes), size):
            before = min(start, 1)
            passes = test(self._bytes[start - before : start + size + 1])
            packed = np.packbits(passes[before : before + size], bitorder="little")
            bits.view(np.uint8)[start // 8 :][: len(packed)] = packed
        return bits


def _moved_on(bits: Bits, first: int = 0) -> Bits:
    """The bytes that follow those in `bits`."""
    moved: Bits = bits << 1 | np.append(np.uint64(first), bits[:-1] >> 63)
    return moved


def _places(bits: Bits) -> Places:
    words = np.flatnonzero(bits)
    found = np.flatnonzero(np.unpackbits(bits[words].view(np.uint8), bitorder="little").view(bool))
    places: Places = words[found >> 6] * 64 + (found & 63)
    return places


def _count_before(bits: Bits, places: Places) -> Places:
    """How many of the `bits` are set before each of the `places`."""
    words = places >> 6
    from_place_on = np.bitwise_count(bits[words] >> (places & 63).astype(np.uint64))
    counts: Places = np.bitwise_count(bits).cumsum(dtype=np.intp)[words] - from_place_on
    return counts
