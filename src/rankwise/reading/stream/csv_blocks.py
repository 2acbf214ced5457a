"""Read a long CSV file as a series of short ones, each with a copy of the header."""

import gzip
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from io import BufferedIOBase, BytesIO
from itertools import chain, islice, pairwise
from pathlib import Path

import numpy as np
import polars as pl

from rankwise.reading import limits
from rankwise.reading.cells.numbers import as_floats
from rankwise.reading.file_options import EVERY_COLUMN, Block, FileOptions, Sums
from rankwise.reading.formats.detection import delimited_head, read_bytes, read_file
from rankwise.reading.formats.file_bytes import is_gzip, reading
from rankwise.reading.stream.batches import renumbered, renumbering_errors
from rankwise.reading.table import Originals, Table

_MOST_THREADS = 4  # Each holds a block, and polars parses a block on all cores anyway.
_LONGEST_QUOTE = 2**22

Pieces = list[bytes]  # A block in parts, which are joined only once, with the header.


def read_in_blocks(path: Path, options: FileOptions) -> Iterator[Table]:
    """Yield a table for each block. A short file, another format or UTF-16 is one block."""
    with reading(path), path.open("rb") as plain:
        file = gzip.GzipFile(fileobj=plain) if is_gzip(plain.peek(2)) else plain
        blocks: Iterator[Pieces] = iter(partial(_next_block, file), [])
        first = b"".join(next(blocks, []))
        if len(first) < limits.CSV_BLOCK_BYTES:  # The whole file has been read.
            yield read_bytes(first, options)
            return
        if head := delimited_head(first, options):
            header = b"".join(islice(BytesIO(first), head.n_lines))
            blocks = chain([[first[len(header) :]]], blocks)
            options = replace(options, separator=head.separator)
            yield from _tables(header, blocks, options, head.has_header)
            return
    yield read_file(path, options)


def separator_of(path: Path, options: FileOptions) -> str | None:
    """The separator of a delimited file that can be read in blocks, or else the one given."""
    with reading(path), path.open("rb") as plain:
        file = gzip.GzipFile(fileobj=plain) if is_gzip(plain.peek(2)) else plain
        head = delimited_head(b"".join(file.readlines(2**16)).rstrip(b"\n") + b"\n", options)
    return head.separator if head else options.separator


def _next_block(file: BufferedIOBase) -> Pieces:
    """Read whole lines, and continue until an open quote is closed, up to a limit."""
    pieces = [file.read(limits.CSV_BLOCK_BYTES), file.readline(limits.CSV_BLOCK_BYTES)]
    n_quotes, extra = sum(_count(b'"', piece) for piece in pieces), 0
    while (
        n_quotes % 2 and extra < _LONGEST_QUOTE and (line := file.readline(limits.CSV_BLOCK_BYTES))
    ):
        pieces.append(line)
        n_quotes, extra = n_quotes + line.count(b'"'), extra + len(line)
    return list(filter(None, pieces))


def _count(byte: bytes, data: bytes) -> int:
    """As `data.count(byte)`, but several times faster, and other threads run meanwhile."""
    if byte not in data:
        return 0
    pieces = np.array_split(np.frombuffer(data, np.uint8), len(data) // 2**18 + 1)
    return sum(int(np.count_nonzero(piece == ord(byte))) for piece in pieces)


@dataclass(frozen=True)
class _Parsed:
    table: Table
    n_lines: int
    so_far: Sums  # Of this block and the earlier ones.


def _tables(
    header: bytes, blocks: Iterator[Pieces], options: FileOptions, has_header: bool
) -> Iterator[Table]:
    n_lines = n_rows = 0
    for coming in _parsing(header, blocks, options, has_header):
        with renumbering_errors(row=n_rows.__add__, lines_before=n_lines):
            parsed = coming.result()
        table = parsed.table
        notes = [renumbered(note, row=n_rows.__add__, lines_before=n_lines) for note in table.notes]
        originals = Originals() if n_lines else table._originals
        yield replace(table, notes=tuple(notes), _originals=originals)
        n_lines, n_rows = n_lines + parsed.n_lines, n_rows + table.frame.height


def _parsing(
    header: bytes, blocks: Iterator[Pieces], options: FileOptions, has_header: bool
) -> Iterator[Future[_Parsed]]:
    """Parse a few blocks at a time, because much of the typing runs on one thread."""
    n_threads = min(pl.thread_pool_size(), _MOST_THREADS)
    pool = ThreadPoolExecutor(n_threads)
    started: deque[Future[_Parsed]] = deque()
    try:
        for block, following in pairwise(chain(blocks, [[]])):
            is_last = all(piece.isspace() for piece in following)
            earlier = partial(_sums_after, started[-1]) if started else Sums
            placed = replace(options, block=Block(not started, is_last, earlier))
            started.append(pool.submit(_parse, header, block, placed))
            if not has_header:  # The first block has settled this. Its titles become empty lines.
                header, options = b"\n" * header.count(b"\n"), replace(options, header=False)
            if len(started) > n_threads:
                yield started.popleft()
        yield from started
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _sums_after(block: Future[_Parsed]) -> Sums:
    return block.result().so_far


def _parse(header: bytes, block: Pieces, options: FileOptions) -> _Parsed:
    table = read_bytes(b"".join([header, *block]), options)
    n_lines = sum(_count(b"\n", piece) for piece in block)
    summed = [column for column in table.frame if column.dtype.is_numeric()]
    if EVERY_COLUMN in options.text:
        summed += map(as_floats, table.frame.select(pl.col(pl.String)))
    earlier = options.block.earlier()
    sums, counts = dict(earlier.sums), dict(earlier.counts)
    for column in summed:
        sums[column.name] = sums.get(column.name, 0) + float(column.sum())
        counts[column.name] = counts.get(column.name, 0) + column.count()
    return _Parsed(table, n_lines, Sums(sums, counts))
