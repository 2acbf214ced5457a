"""Keep compiled kernels on disk, and use one only if it is intact and up to date.

A compiled kernel contains the kernels, intrinsics and constants that it uses, but numba checks
only the kernel's own file. So numba still chooses the folder and stores the code, and this module
decides whether that code is valid.
"""

import hashlib
import pickle
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import caching, serialize


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """The cache of one kernel. Any failure to read or write it only means compiling again."""

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(Exception):  # Unpickling a damaged file can raise any error.
            return self._open().load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            self._open().save_overload(signature, compiled)

    def _open(self) -> Any:
        """Open the cache on first use, when the kernels further down the file are defined too."""
        opened = caching.FunctionCache(self._dispatcher.py_func)
        stamp = fingerprint(self._dispatcher)
        opened._cache_file = _CheckedFiles(opened.cache_path, opened._impl.filename_base, stamp)
        return opened


class _CheckedFiles(caching.IndexDataCacheFile):  # type: ignore[misc]
    """numba's index and data files, with a checksum on the data.

    The checksum also covers the fingerprint and the signature. numba writes the index first and
    takes no lock, so after a full disk or a race the index can point to other code.
    """

    def save(self, key: Any, data: Any) -> None:
        content = serialize.dumps(data)
        super().save(key, (self._checksum(key, content), content))

    def load(self, key: Any) -> Any:
        checksum, content = super().load(key) or (None, b"")
        return pickle.loads(content) if checksum == self._checksum(key, content) else None

    def _load_index(self) -> Any:
        with suppress(Exception):  # A damaged index counts as empty, so `save` replaces it.
            return super()._load_index()
        return {}

    def _checksum(self, key: Any, content: bytes) -> bytes:
        signature, machine, _ = key
        about = self._source_stamp, signature, list(_field_names(signature)), machine
        return hashlib.sha256(repr(about).encode() + content).digest()


def _field_names(types: Any) -> Iterator[Any]:
    """The fields of the named tuples among the arguments. Compiled code reads them by position."""
    for one in types:
        if isinstance(one, numba.types.BaseTuple):
            yield getattr(one, "fields", None)
            yield from _field_names(one)


def fingerprint(dispatcher: Any) -> str:
    """A hash of a kernel's file, and of the files and constants that it uses, at any depth."""
    packages = {_package(dispatcher.py_func.__module__), _package(__name__)}
    parts = list(_describe(dispatcher, (), packages, set()))
    options = sorted(dispatcher.targetoptions.items()), numba.config.BOUNDSCHECK
    return hashlib.sha256(repr((parts, options, np.__version__)).encode()).hexdigest()


def _describe(
    value: Any, names: tuple[str, ...], packages: set[str], seen: set[Any]
) -> Iterator[Any]:
    """Yield what `value` puts into compiled code. `names` are those that its user mentions.

    The versions of numba and numpy stand for everything outside `packages`.
    """
    inner: list[Any] = []
    if isinstance(value, numba.core.dispatcher.Dispatcher):
        inner = [value.py_func]
    elif isinstance(value, numba.core.extending._Intrinsic):
        inner = [value._defn]
    elif isinstance(value, FunctionType) and _package(value.__module__) in packages:
        yield value.__qualname__
        if value not in seen:
            seen.add(value)
            yield _file_hash(value.__code__.co_filename)
            names = tuple(_names(value.__code__))
            inner = [value.__code__, value.__defaults__, *_look_up(names, value.__globals__)]
            inner += [cell.cell_contents for cell in value.__closure__ or ()]
    elif isinstance(value, ModuleType) and _package(value.__name__) in packages:
        if (value, names) not in seen:
            seen.add((value, names))
            inner = _look_up(names, vars(value))
    elif isinstance(value, CodeType):  # The file may have been replaced since it was imported.
        yield value.co_code, value.co_names
        inner = list(value.co_consts)
    elif isinstance(value, tuple | list | frozenset):
        yield len(value), getattr(value, "_fields", None)
        inner = sorted(value, key=repr) if isinstance(value, frozenset) else list(value)
    elif isinstance(value, np.ndarray | np.generic):
        yield value.dtype, value.shape, value.tobytes()
    elif isinstance(value, int | float | complex | str | bytes | np.dtype | numba.types.Type):
        yield value
    else:
        yield getattr(value, "__name__", type(value).__name__), getattr(value, "_fields", None)
    for part in inner:
        yield from _describe(part, names, packages, seen)


def _names(code: CodeType) -> Iterator[str]:
    """The globals and attributes that a function mentions, also in the functions inside it."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _look_up(names: tuple[str, ...], namespace: dict[str, Any]) -> list[Any]:
    return [namespace[name] for name in names if name in namespace]


def _package(module: str | None) -> str:
    return (module or "").partition(".")[0]


@cache
def _file_hash(path: str) -> bytes:
    return hashlib.sha256(Path(path).read_bytes()).digest()
