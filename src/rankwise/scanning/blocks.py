"""A long CSV file as a series of short ones, each with the header, for the one reader."""

import gzip
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from io import BufferedIOBase, BytesIO
from itertools import islice
from pathlib import Path
from typing import Any

from rankwise.errors import InputError
from rankwise.scanning.batches import renumbered
from rankwise.tables import Table, read_table
from rankwise.tables.delimited import Head
from rankwise.tables.reading import delimited_head
from rankwise.tables.sources import Content

BLOCK_BYTES = 2**25
_LONGEST_QUOTE = 2**22


def read_in_blocks(path: Path, options: Mapping[str, Any]) -> Iterator[Table]:
    """A file that is short, in another format or in UTF-16 comes as one block."""
    with _opened(path) as file:
        block = _next_block(file)
        head = _head(block, options) if len(block) >= BLOCK_BYTES else None
        if head is None:
            yield read_table(path, **options)
            return
        lines = b"".join(islice(BytesIO(block), head.n_lines))
        options = {**options, "separator": head.separator}
        block, n_lines, n_rows = block[len(lines) :], 0, 0
        while block:
            table = _read_block(Content(str(path), lines + block), options, n_lines, n_rows)
            yield table
            n_lines, n_rows = n_lines + block.count(b"\n"), n_rows + table.frame.height
            block = _next_block(file)


def _head(block: bytes, options: Mapping[str, Any]) -> Head | None:
    """An error is left for the reader to name."""
    with suppress(InputError, TypeError):
        return delimited_head(block, options["encoding"], options["separator"])
    return None


@contextmanager
def _opened(path: Path) -> Iterator[BufferedIOBase]:
    with path.open("rb") as file:
        try:
            yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(
                f"Cannot read {path}. It is gzipped, but damaged or cut short: {error}."
            ) from error


def _next_block(file: BufferedIOBase) -> bytes:
    """Whole lines, and on until a quote that is open has closed. A stray one never does."""
    pieces = [file.read(BLOCK_BYTES), file.readline(BLOCK_BYTES)]
    n_quotes, extra = sum(piece.count(b'"') for piece in pieces), 0
    while n_quotes % 2 and extra < _LONGEST_QUOTE and (line := file.readline(BLOCK_BYTES)):
        pieces.append(line)
        n_quotes, extra = n_quotes + line.count(b'"'), extra + len(line)
    return b"".join(pieces)


def _read_block(content: Content, options: Mapping[str, Any], n_lines: int, n_rows: int) -> Table:
    """The block follows so many lines and rows of data."""
    in_file = partial(renumbered, line=n_lines.__add__, row=n_rows.__add__)
    try:
        table = read_table(content, **options)
    except InputError as error:
        raise InputError(in_file(str(error))) from error.__cause__
    return Table(table.frame, tuple(map(in_file, table.notes)))
