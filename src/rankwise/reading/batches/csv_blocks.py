"""Read a long CSV file as a series of short ones, each with a copy of the header."""

import gzip
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from io import BufferedIOBase, BytesIO
from itertools import chain, islice, pairwise
from pathlib import Path

import polars as pl

from rankwise.reading.batches.joining import renumbered, renumbering_errors
from rankwise.reading.cells.numbers import as_floats
from rankwise.reading.formats.content import is_gzip, reading
from rankwise.reading.formats.detection import delimited_head, read_bytes
from rankwise.reading.hints import EVERY_COLUMN, Block, Hints
from rankwise.reading.read import read_hinted
from rankwise.reading.table import Table

BLOCK_BYTES = 2**25
_LONGEST_QUOTE = 2**22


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
            hints = replace(hints, separator=head.separator)
            yield from _tables(header, blocks, hints, head.has_header)
            return
    yield read_hinted(path, hints)


def separator_of(path: Path, hints: Hints) -> str | None:
    """The separator of a delimited file that can be read in blocks, or else the one given."""
    with reading(path), path.open("rb") as plain:
        file = gzip.GzipFile(fileobj=plain) if is_gzip(plain.peek(2)) else plain
        head = delimited_head(b"".join(file.readlines(2**16)).rstrip(b"\n") + b"\n", hints)
    return head.separator if head else hints.separator


def _next_block(file: BufferedIOBase) -> bytes:
    """Read whole lines, and continue until an open quote is closed, up to a limit."""
    pieces = [file.read(BLOCK_BYTES), file.readline(BLOCK_BYTES)]
    n_quotes, extra = sum(piece.count(b'"') for piece in pieces if b'"' in piece), 0
    while n_quotes % 2 and extra < _LONGEST_QUOTE and (line := file.readline(BLOCK_BYTES)):
        pieces.append(line)
        n_quotes, extra = n_quotes + line.count(b'"'), extra + len(line)
    return b"".join(pieces)


def _tables(
    header: bytes, blocks: Iterator[bytes], hints: Hints, has_header: bool
) -> Iterator[Table]:
    n_lines = n_rows = 0
    sums: dict[str, float] = {}
    counts: dict[str, int] = {}
    for block, following in pairwise(chain(blocks, [b""])):
        place = Block(not n_lines, not following.strip(), dict(sums), dict(counts))
        with renumbering_errors(row=n_rows.__add__, lines_before=n_lines):
            table = read_bytes(header + block, replace(hints, block=place))
        frame = table.frame
        notes = [renumbered(note, row=n_rows.__add__, lines_before=n_lines) for note in table.notes]
        summed = frame.select(pl.selectors.numeric()).get_columns()
        if EVERY_COLUMN in hints.text:
            summed += map(as_floats, frame.select(pl.col(pl.String)))
        for column in summed:
            sums[column.name] = sums.get(column.name, 0) + float(column.sum())
            counts[column.name] = counts.get(column.name, 0) + column.count()
        yield Table(frame, tuple(notes), readings=table.readings)
        n_lines, n_rows = n_lines + block.count(b"\n"), n_rows + frame.height
        if not has_header:  # The first block has settled this. Its titles become empty lines.
            header, hints = b"\n" * header.count(b"\n"), replace(hints, header=False)
