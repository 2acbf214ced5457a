"""Make numba's cache safe. This is the only module that uses numba's private names.

With `cache=True`, numba checks only a kernel's own file, although the code contains the kernels
and constants that it uses. It also runs damaged code, fails on a damaged index or a full disk,
and ignores a folder that it cannot write to, such as one in a container image.
"""

import hashlib
import os
import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import caching, compiler_lock, serialize

# Held while a kernel is prepared. A lock of our own could deadlock with this one.
COMPILER_LOCK = compiler_lock.global_compiler_lock


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """The cache of one kernel. Any failure to read or write it only means compiling again.

    Attributes:
        folder: Where the code was found or stored. None if it is not on disk.
    """

    def __init__(self, dispatcher: Any, signature: tuple[Any, ...]) -> None:
        """Become the cache of `dispatcher`, which is compiled only for `signature`."""
        self.folder: Path | None = None
        function, stamp = dispatcher.py_func, _fingerprint(dispatcher, signature)
        self._writable = _open(_WritableCache, function, stamp)
        self._read_only = _open(_ReadOnlyCache, function, stamp)
        dispatcher._cache = self

    def load_overload(self, signature: Any, context: Any) -> Any:
        for one in filter(None, (self._writable, self._read_only)):
            with suppress(Exception):  # A damaged pickle can raise any error.
                if compiled := one.load_overload(signature, context):
                    self.folder = Path(one.cache_path)
                    return compiled
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if self._writable is None:
            return
        with suppress(OSError):
            try:
                self._writable.save_overload(signature, compiled)
            except Exception:  # numba adds to its index, so a damaged one must be emptied first.
                self._writable.flush()
                self._writable.save_overload(signature, compiled)
            self.folder = Path(self._writable.cache_path)


class _CheckedCode(caching.CompileResultCacheImpl):  # type: ignore[misc]
    """Stores code with a checksum, which also covers its CPU and what it was compiled from."""

    stamp: bytes

    def reduce(self, compiled: Any) -> tuple[bytes, bytes]:
        code = serialize.dumps(super().reduce(compiled))
        return self._checksum(code, compiled.target_context), code

    def rebuild(self, context: Any, stored: tuple[bytes, bytes]) -> Any:
        checksum, code = stored
        is_valid = checksum == self._checksum(code, context)
        return super().rebuild(context, pickle.loads(code)) if is_valid else None

    def _checksum(self, code: bytes, context: Any) -> bytes:
        cpu = repr(context.codegen().magic_tuple()).encode()
        return hashlib.sha256(self.stamp + cpu + code).digest()


class _ReadOnlyFolder:
    """Makes one of numba's ways to locate a folder accept only a folder that is read-only."""

    get_cache_path: Callable[[], str]

    def ensure_cache_path(self) -> None:
        folder = self.get_cache_path()
        if not os.access(folder, os.R_OK) or os.access(folder, os.W_OK):
            raise OSError(f"{folder} is not a read-only folder.")


class _ReadOnlyCode(_CheckedCode):
    _locator_classes = tuple(  # NUMBA_CACHE_DIR, and then `__pycache__`.
        type(locator.__name__, (_ReadOnlyFolder, locator), {})
        for locator in _CheckedCode._locator_classes[:2]
    )


class _WritableCache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _CheckedCode


class _ReadOnlyCache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _ReadOnlyCode


def _open(kind: type, function: Callable[..., Any], stamp: bytes) -> Any:
    try:
        opened = kind(function)
    except RuntimeError:  # There is no folder for it.
        return None
    opened._impl.stamp = stamp
    return opened


def _fingerprint(dispatcher: Any, signature: tuple[Any, ...]) -> bytes:
    """A hash of a kernel's file, and of the files and constants that it uses, at any depth."""
    packages = {_package(dispatcher.py_func.__module__), _package(__name__)}
    parts = list(_describe(dispatcher, (), packages, set()))
    types = signature, list(_field_names(signature))
    options = sorted(dispatcher.targetoptions.items()), numba.config.BOUNDSCHECK
    versions = numba.__version__, np.__version__
    return hashlib.sha256(repr((parts, types, options, versions)).encode()).digest()


def _field_names(types: Any) -> Iterator[Any]:
    """The fields of the named tuples among the arguments. Compiled code reads them by position."""
    for one in types:
        if isinstance(one, numba.types.BaseTuple):
            yield getattr(one, "fields", None)
            yield from _field_names(one)


def _describe(
    value: Any, names: tuple[str, ...], packages: set[str], seen: set[Any]
) -> Iterator[Any]:
    """Yield what `value` puts into compiled code. `names` are those that its user mentions.

    The versions of numba and numpy stand for everything outside `packages`.
    """
    inner: list[Any] = []
    if hasattr(value, "__wrapped__"):  # A kernel or an intrinsic.
        inner = [value.__wrapped__, getattr(value, "signature", None)]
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
