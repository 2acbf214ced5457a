"""Read a long CSV file as a series of short ones, each with a copy of the header."""

import gzip
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from io import BufferedIOBase, BytesIO
from itertools import chain, islice, pairwise
from pathlib import Path

import polars as pl

from rankwise.core.notes import Note
from rankwise.reading.batches.joining import renumbered, renumbering_errors
from rankwise.reading.formats.content import is_gzip, reading
from rankwise.reading.formats.detection import delimited_head, read_bytes
from rankwise.reading.hints import Hints
from rankwise.reading.layout.extra_rows import without_unlabelled_total
from rankwise.reading.read import read_hinted
from rankwise.reading.table import Table

BLOCK_BYTES = 2**25
_LONGEST_QUOTE = 2**22
_LAST_ROWS = 100  # More rows than the check for a total looks at.


def read_in_blocks(path: Path, hints: Hints) -> Iterator[Table]:
    """Yield a table for each block. A short file, another format or UTF-16 is one block."""
    with reading(path), path.open("rb") as plain:
        file = gzip.GzipFile(fileobj=plain) if is_gzip(plain.peek(2)) else plain
        blocks = iter(partial(_next_block, file), b"")
        first = next(blocks, b"")
        if len(first) < BLOCK_BYTES:  # The whole file has been read.
            yield read_bytes(first, hints)
            return
        if head := delimited_head(first, hints):
            header = b"".join(islice(BytesIO(first), head.n_lines))
            blocks = chain([first[len(header) :]], blocks)
            yield from _tables(header, blocks, replace(hints, separator=head.separator))
            return
    yield read_hinted(path, hints)


def _next_block(file: BufferedIOBase) -> bytes:
    """Read whole lines, and continue until an open quote is closed, up to a limit."""
    pieces = [file.read(BLOCK_BYTES), file.readline(BLOCK_BYTES)]
    n_quotes, extra = sum(piece.count(b'"') for piece in pieces if b'"' in piece), 0
    while n_quotes % 2 and extra < _LONGEST_QUOTE and (line := file.readline(BLOCK_BYTES)):
        pieces.append(line)
        n_quotes, extra = n_quotes + line.count(b'"'), extra + len(line)
    return b"".join(pieces)


def _tables(header: bytes, blocks: Iterator[bytes], hints: Hints) -> Iterator[Table]:
    n_lines = n_rows = 0
    sums: dict[str, float] = {}
    for block, following in pairwise(chain(blocks, [b""])):
        with renumbering_errors(row=n_rows.__add__, lines_before=n_lines):
            table = read_bytes(header + block, hints)
        frame = table.frame
        notes = [renumbered(note, row=n_rows.__add__, lines_before=n_lines) for note in table.notes]
        for column in frame.select(pl.selectors.numeric()):
            sums[column.name] = sums.get(column.name, 0) + float(column.sum())
        if n_rows and (not following or following.isspace()):
            frame = _without_total(frame, sums, notes)
        yield Table(frame, tuple(notes))
        n_lines, n_rows = n_lines + block.count(b"\n"), n_rows + frame.height


def _without_total(frame: pl.DataFrame, sums: dict[str, float], notes: list[Note]) -> pl.DataFrame:
    """Drop the last row if it is the total of the whole file.

    The check runs on a small table: the file's last rows, under one row that holds the sums of all
    the rows before them.
    """
    if frame.is_empty():
        return frame
    last = frame[[0] * _LAST_ROWS + list(range(frame.height)[-_LAST_ROWS:])]
    for column in last.select(pl.selectors.numeric()).cast(pl.Float64):
        last = last.with_columns(column.scatter(0, sums[column.name] - float(column[1:].sum())))
    return frame if without_unlabelled_total(last, notes).height == last.height else frame.head(-1)
