"""Files as a source: a glob, a list, or one large file. Each file is a part."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from rankwise.errors import InputError
from rankwise.scanning.blocks import read_in_blocks
from rankwise.scanning.folding import Sieve
from rankwise.scanning.frames import lazy_batches
from rankwise.scanning.paths import is_parquet, total_size
from rankwise.scanning.source import Source
from rankwise.tables import Table
from rankwise.tables.columns import type_columns
from rankwise.tables.frames import read_frame
from rankwise.tables.names import all_matches, matches, tidy_names
from rankwise.wording import listed

Options = Mapping[str, Any]  # Those of `read_table`.


def open_files(paths: list[Path], options: Options, scheduler: Any) -> Source:
    """The first file names the columns. The others must have the same, in any order."""
    if scheduler is not None:
        paths = [path.absolute() for path in paths]
    first = next(_read_file(paths[0], options, None, None))
    names = first.frame.columns
    if is_parquet(paths[0]):
        categories = [n for n, t in first.frame.schema.items() if t in (pl.Categorical, pl.Enum)]
        typed = partial(read_frame, text=[*options["text"], *categories])
    else:
        typed = partial(_type_text, options)
    parts = partial(_parts, paths, options, names)
    return Source(names, parts, typed, scheduler, n_bytes=total_size(paths), notes=first.notes)


def _parts(paths: list[Path], options: Options, names: list[str], columns: list[str]) -> list[Any]:
    return [partial(_read_file, path, options, _Wanted(names, columns)) for path in paths]


class _Wanted:
    """Some of the columns that every file must have."""

    def __init__(self, names: list[str], columns: list[str]) -> None:
        self.names, self.columns = names, columns

    def in_file(self, path: Path, own: list[str]) -> list[str]:
        """The columns as this file spells them."""
        if own == self.names:
            return self.columns
        found = {name: matches(name, own) for name in self.names}
        lacking = [name for name in self.names if len(found[name]) != 1]
        extra = [name for name in own if [name] not in found.values()]
        if lacking or extra:
            fault = f"lacks {listed(lacking)}" if lacking else f"also has {listed(extra)}"
            raise InputError(
                f"All the files must have the columns of the first, but {path} {fault}."
            )
        return [found[name][0] for name in self.columns]


def _read_file(
    path: Path, options: Options, wanted: _Wanted | None, sieve: Sieve | None
) -> Iterator[Table]:
    try:
        if is_parquet(path):
            yield from _read_parquet(path, wanted, sieve)
            return
        for block in read_in_blocks(path, options):
            if wanted:
                frame = block.frame[wanted.in_file(path, block.frame.columns)]
                frame.columns = wanted.columns
                block = Table(frame, block.notes)
            yield block
    except FileNotFoundError as error:
        raise InputError(f"Cannot read {path}. There is no such file.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}. {error.strerror or error}.") from error


def _read_parquet(path: Path, wanted: _Wanted | None, sieve: Sieve | None) -> Iterator[Table]:
    notes: list[str] = []
    try:
        frame = pl.scan_parquet(path.absolute(), glob=False)
        own = tidy_names(frame.collect_schema(), notes)
    except pl.exceptions.PolarsError as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"Cannot read {path}. It seems damaged: {reason}") from error
    chosen, columns = (wanted.in_file(path, own), wanted.columns) if wanted else (own, own)
    try:
        for batch in lazy_batches(frame, own, chosen, columns, sieve):
            yield replace(batch, notes=tuple(notes))
    except InputError as error:
        raise InputError(f"Cannot read {path}. It seems damaged. {error}") from error


def _type_text(options: Options, frame: pl.DataFrame) -> Table:
    """Type once more the columns that are text in some block, now that all their cells are seen."""
    notes: list[str] = []
    frame = type_columns(
        frame,
        notes,
        keep=all_matches(options["text"], frame.columns),
        strict=all_matches(options["strict"], frame.columns),
        separator=",",
        decimal=options["decimal"],
        date_order=options["date_order"],
    )
    return Table(frame, tuple(notes))
