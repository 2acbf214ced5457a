"""Keep the parsed blocks of text files, so that later passes need not parse them again.

The first blocks stay in memory, and the others go to a temporary file. That file has no name, so
the system frees it however the process ends. If it cannot be written, the files are parsed again.
"""

import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import IO

import polars as pl

from rankwise.reading import limits
from rankwise.reading.table import Table

_SECTIONS = 32  # A block is stored in so many sections of columns at most, which are read apart.


@dataclass(frozen=True)
class ParsedBlock:
    """A block whose columns are loaded on demand. Its `table` may have no rows."""

    table: Table
    load: Callable[[list[str]], pl.DataFrame]

    @classmethod
    def held(cls, table: Table) -> "ParsedBlock":
        return cls(table, table.frame.__getitem__)


@dataclass
class _File:
    unread: Iterator[Table]
    blocks: list[ParsedBlock] = field(default_factory=list)


class ParsedFiles:
    """The blocks that have been parsed so far. Only one pass may read them at a time."""

    def __init__(self, is_keeping: bool) -> None:
        self._is_keeping = is_keeping
        self._files: dict[Path, _File] = {}
        self._spill: _Spill | None = None
        self._n_bytes = 0

    def blocks(self, path: Path, parse: Callable[[], Iterator[Table]]) -> Iterator[ParsedBlock]:
        """Yield the blocks that are kept, and then go on parsing where the last pass stopped."""
        file = self._files.get(path) or _File(parse())
        yield from file.blocks
        while True:
            self._files.pop(path, None)  # After an error, the next pass starts again.
            table = next(file.unread, None)
            if self._is_keeping:
                self._keep(path, file, table)
            if table is None:
                return
            yield ParsedBlock.held(table)

    def clear(self) -> None:
        """Forget the blocks, and free their memory and their file."""
        if self._spill:
            self._spill.close()
        self._files, self._spill, self._n_bytes = {}, None, 0

    def close(self) -> None:
        """Clear, and keep nothing from now on."""
        self._is_keeping = False
        self.clear()

    def __reduce__(self) -> tuple[type, tuple[bool]]:
        return ParsedFiles, (False,)

    def _keep(self, path: Path, file: _File, table: Table | None) -> None:
        try:
            if table is not None:
                file.blocks.append(self._stored(table))
            self._files[path] = file
        except OSError:
            file.blocks.clear()
            self.close()

    def _stored(self, table: Table) -> ParsedBlock:
        self._n_bytes += _size(table.frame)
        if self._n_bytes <= limits.HELD_BYTES:
            return ParsedBlock.held(table)
        self._spill = self._spill or _Spill()
        return ParsedBlock(replace(table, frame=table.frame.clear()), self._spill.add(table.frame))


@dataclass(frozen=True)
class _Section:
    schema: pl.Schema
    start: int
    n_bytes: int


class _Spill:
    """A temporary file of frames, in Arrow's format."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(prefix="rankwise-")  # noqa: SIM115
        self.close = weakref.finalize(self, _discard, self._file)

    def add(self, frame: pl.DataFrame) -> Callable[[list[str]], pl.DataFrame]:
        """Store a frame, and return the function that loads some of its columns."""
        if shutil.disk_usage(tempfile.gettempdir()).free < limits.SPARE_DISK_BYTES:
            raise OSError("The temporary disk is almost full.")
        step = frame.width // _SECTIONS + 1
        sections = [self._write(frame[:, k : k + step]) for k in range(0, frame.width, step)]
        return partial(self._load, sections)

    def _write(self, frame: pl.DataFrame) -> _Section:
        narrow = pl.DataFrame([c.shrink_dtype() if c.dtype == pl.Int64 else c for c in frame])
        narrow.rechunk().write_ipc_stream(content := BytesIO())
        section = _Section(frame.schema, self._file.seek(0, 2), content.tell())
        self._file.write(content.getbuffer())
        self._file.flush()
        return section

    def _load(self, sections: list[_Section], names: list[str]) -> pl.DataFrame:
        wanted = set(names)
        columns: dict[str, pl.Series] = {}
        for section in sections:
            if not wanted.isdisjoint(section.schema):
                self._file.seek(section.start)
                frame = pl.read_ipc_stream(self._file.read(section.n_bytes))
                columns |= {c.name: c.cast(section.schema[c.name]) for c in frame}
        return pl.DataFrame([columns[name] for name in names])


def _size(frame: pl.DataFrame) -> int:
    """The estimate of polars leaves out the 16 bytes that point at each text."""
    return int(frame.estimated_size()) + 16 * frame.height * frame.dtypes.count(pl.String())


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # Closing tries again to write what a full disk has refused.
        file.close()
