"""The file format: a zip archive of `rankwise.json` and a member for each array or frame.

The content is a tree of None, booleans, numbers, text, lists, tuples, dicts, arrays, polars frames
and stored models. What JSON has no form for is written as an object whose keys start with `$`.
"""

import io
import json
import math
import os
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rankwise.core.errors import InputError
from rankwise.core.writing import write_whole

if TYPE_CHECKING:
    import polars as pl

FORMAT_VERSION = 3
UPGRADE = "Upgrade with: pip install --upgrade rankwise"
MAX_BYTES = 4 << 30  # Unpacked.
MANIFEST = "rankwise.json"
_GROUP_ROWS = 2**18  # Parquet's row groups have a fixed size, so any machine gives the same bytes.
_CELL_BYTES = 8  # What a frame's cell counts for, against `MAX_BYTES`.
_PLAIN = "biufU"  # Booleans, integers, floats and text.
_WIDE_TYPES = {"int16": np.int16, "int32": np.int32, "int64": np.int64, "float64": np.float64}
_DAMAGE = (
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
    tokenize.TokenError,  # With SyntaxError, from NumPy's reading of an array's header.
    zipfile.BadZipFile,
    zlib.error,
)


@dataclass(frozen=True)
class Stored:
    """A model as plain data: the name of its class, and its state."""

    kind: str
    content: dict[str, Any]


class Archive(NamedTuple):
    """What a file holds, in the layout of the format that it was written in."""

    kind: str
    content: dict[str, Any]
    version: int


class _Packed(NamedTuple):
    member: bytes
    n_bytes: int  # The most that it counts for, against `MAX_BYTES`.
    compression: int = zipfile.ZIP_DEFLATED


def write_archive(
    path: str | os.PathLike[str], kind: str, content: dict[str, Any], version: int = FORMAT_VERSION
) -> None:
    """Write `content`. The bytes depend on nothing else: no clock, and no path."""
    members: dict[str, _Packed] = {}
    manifest = {"format_version": version, "kind": kind, "content": _pack(content, members)}
    text = json.dumps(manifest, indent=1, allow_nan=False).encode()
    members = {MANIFEST: _Packed(text, len(text))} | members
    if sum(packed.n_bytes for packed in members.values()) > MAX_BYTES:
        raise InputError(f"The model is over the limit of {MAX_BYTES:,} bytes. Use joblib.")
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, packed in members.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.external_attr = 3, 0o644 << 16
            archive.writestr(entry, packed.member, packed.compression)
    write_whole(path, buffer.getvalue())


def read_archive(path: str | os.PathLike[str]) -> Archive:
    """Read back what `write_archive` was given."""
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    with file, reporting_damage(path):
        if file.read(2) != b"PK":
            raise _foreign(path)
        archive = zipfile.ZipFile(file)
        if MANIFEST not in archive.namelist():
            raise _foreign(path)
        if (size := sum(entry.file_size for entry in archive.infolist())) > MAX_BYTES:
            raise InputError(
                f"{path} would unpack to {size:,} bytes, over the limit of {MAX_BYTES:,}. "
                "rankwise saves no such file, so check where it came from."
            )
        manifest = json.loads(_member(archive, MANIFEST))
        if (version := manifest["format_version"]) > FORMAT_VERSION:
            raise InputError(
                f"{path} was saved by a newer rankwise, in format {version}. This one reads up to "
                f"format {FORMAT_VERSION}. {UPGRADE}"
            )
        return Archive(manifest["kind"], _unpack(manifest["content"], archive, {}), version)


@contextmanager
def reporting_damage(path: str | os.PathLike[str]) -> Iterator[None]:
    """Report any error in reading the file's content as damage to the file."""
    try:
        yield
    except InputError:
        raise
    except _DAMAGE as error:
        cause = f"a part is missing ({error.args[0]})" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path} is damaged: {cause}. Copy it again, or fit and save the model again."
        ) from error


def _foreign(path: str | os.PathLike[str]) -> InputError:
    return InputError(f"{path} is not a rankwise model. Give a file that rankwise saved.")


def _pack(value: Any, members: dict[str, _Packed]) -> Any:
    """The JSON form of `value`, whose arrays and frames are added to `members`."""
    match value:
        case np.ndarray() if value.dtype.kind in _PLAIN:
            name, buffer = f"arrays/{len(members)}.npy", io.BytesIO()
            narrow = _narrowest_type(value)
            array = value.astype(narrow.newbyteorder("<"), order="C", copy=False)
            np.lib.format.write_array(buffer, array, version=(1, 0), allow_pickle=False)
            members[name] = _Packed(buffer.getvalue(), buffer.tell() + value.nbytes - array.nbytes)
            return {"$array": name} | ({} if narrow == value.dtype else {"$type": value.dtype.name})
        case np.generic() if value.dtype.kind in _PLAIN:
            return _pack(value.item(), members)
        case float() if not math.isfinite(value):
            return {"$float": str(value)}
        case None | bool() | int() | float() | str():
            return value
        case list():
            return [_pack(item, members) for item in value]
        case Stored():
            return {"$model": _pack([value.kind, value.content], members)}
        case tuple():
            return {"$tuple": _pack(list(value), members)}
        case dict() if all(isinstance(key, str) and key[:1] != "$" for key in value):
            return {key: _pack(item, members) for key, item in value.items()}
        case dict():
            return {"$dict": _pack(list(map(list, value.items())), members)}
        case _ if hasattr(value, "write_parquet"):  # Saving a model need not import polars.
            name, buffer = f"frames/{len(members)}.parquet", io.BytesIO()
            value.rechunk().write_parquet(buffer, compression_level=1, row_group_size=_GROUP_ROWS)
            n_bytes = buffer.tell() + _CELL_BYTES * value.height * value.width
            members[name] = _Packed(buffer.getvalue(), n_bytes, zipfile.ZIP_STORED)
            return {"$frame": name}
    raise InputError(
        f"A {type(value).__name__} cannot be saved, as it is not plain data. Use joblib or skops."
    )


def _narrowest_type(array: NDArray[Any]) -> np.dtype[Any]:
    """The smallest type that holds every value exactly."""
    if array.size and array.dtype.kind == "i":
        ends = int(array.min()), int(array.max())
        narrow = np.min_scalar_type(ends[1] if ends[0] >= 0 else min(ends[0], -ends[1] - 1))
        return narrow if narrow.itemsize < array.itemsize else array.dtype
    if array.size and array.dtype == np.float64:
        with np.errstate(over="ignore"):
            if (array.astype(np.float32) == array).all():
                return np.dtype(np.float32)
    return array.dtype


def _unpack(value: Any, archive: zipfile.ZipFile, used: dict[str, int]) -> Any:
    """The inverse of `_pack`. `used` holds each member's size, so `MAX_BYTES` bounds them all."""
    match value:
        case {"$array": name} | {"$frame": name} if name in used:
            raise ValueError(f"{name} is used twice")
        case {"$frame": name}:
            frame = frame_from_bytes(_member(archive, name), MAX_BYTES - sum(used.values()))
            used[name] = _CELL_BYTES * frame.height * frame.width
            return frame
        case {"$array": name}:
            array = _array(_member(archive, name))
            dtype = np.dtype(_WIDE_TYPES[value["$type"]]) if "$type" in value else array.dtype
            used[name] = array.size * dtype.itemsize
            if dtype != array.dtype and sum(used.values()) > MAX_BYTES:
                raise ValueError(f"its arrays are over the limit of {MAX_BYTES:,} bytes")
            return array.astype(dtype.newbyteorder("="), order="C", casting="safe")
        case {"$float": text}:
            return float(text)
        case {"$tuple": items}:
            return tuple(_unpack(items, archive, used))
        case {"$model": parts}:
            return Stored(*_unpack(parts, archive, used))
        case {"$dict": pairs}:
            return dict(_unpack(pairs, archive, used))
        case dict():
            return {key: _unpack(item, archive, used) for key, item in value.items()}
        case list():
            return [_unpack(item, archive, used) for item in value]
        case str():
            value.encode()  # Refuse a lone surrogate, which JSON allows but nothing can print.
    return value


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    """A member, checked against its CRC, and unpacked no further than its declared size."""
    entry = archive.getinfo(name)
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} has an unknown compression")
    with archive.open(entry) as member:
        return member.read(entry.file_size)


def frame_from_bytes(member: bytes, most_bytes: int = MAX_BYTES) -> "pl.DataFrame":
    """Read Parquet. A few bytes can stand for very many cells, so those are counted first."""
    import polars as pl

    try:
        rows = pl.scan_parquet(member)
        n_cells = rows.select(pl.len()).collect().item() * len(rows.collect_schema())
        if _CELL_BYTES * n_cells > most_bytes:
            raise ValueError(f"its rows are over the limit of {MAX_BYTES:,} bytes")
        return rows.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise ValueError("its rows cannot be read") from error


def _array(member: bytes) -> NDArray[Any]:
    """Unlike `np.load`, this allocates what the member holds, not what its header claims."""
    buffer = io.BytesIO(member)
    np.lib.format.read_magic(buffer)
    shape, fortran, dtype = np.lib.format.read_array_header_1_0(buffer)
    if dtype.kind not in _PLAIN:
        raise ValueError(f"an array holds {dtype} values, which are not plain data")
    flat = np.frombuffer(member, dtype, offset=buffer.tell())
    return flat.reshape(shape, order="F" if fortran else "C")
