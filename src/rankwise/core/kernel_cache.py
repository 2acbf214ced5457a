"""Keep compiled kernels on disk, and use one only if it is intact and up to date.

numba's own cache does not fit, for three reasons. It checks only a kernel's own file, although the
code contains the kernels, intrinsics and constants that it uses. It ignores a folder that it cannot
write to, such as one in a container image. And before it loads a kernel it imports its whole
compiler and scipy.linalg, which takes longer than a small job.
"""

import hashlib
import pickle
import sys
import uuid
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core import caching, serialize
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.misc.appdirs import AppDirs

_CHECKSUM_BYTES = hashlib.sha256().digest_size


class Stored(NamedTuple):
    folder: Path
    content: bytes


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """The cache of one kernel. Any failure to read or write it only means compiling again.

    Each signature and kind of CPU has one file, which holds a checksum and then the code. The
    checksum also covers everything that the code was compiled from.
    """

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(Exception):
            if stored := self.read(signature):
                rtsys.initialize(context)
                return CompileResult._rebuild(context, *pickle.loads(stored.content))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            self.write(signature, compiled)

    def read(self, signature: Any) -> Stored | None:
        """The valid code in the first writable folder, or in a read-only one before it."""
        for folder in self.folders():
            with suppress(OSError):
                stored = (folder / self._file_name(signature)).read_bytes()
                checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
                if checksum == self._checksum(signature, content):
                    return Stored(folder, content)
            if _can_write(folder):
                break
        return None

    def write(self, signature: Any, compiled: Any) -> None:
        """Store the code in the first writable folder. A reader never sees half of a file."""
        folder = self.folder_to_write()
        if folder is None or compiled.library.has_dynamic_globals:  # They are memory addresses.
            return
        content = _serialize(compiled)
        draft = folder / f"{uuid.uuid4().hex}.tmp"
        try:
            draft.write_bytes(self._checksum(signature, content) + content)
            draft.replace(folder / self._file_name(signature))
        finally:
            draft.unlink(missing_ok=True)

    def folder_to_write(self) -> Path | None:
        return next(filter(_can_write, self.folders()), None)

    def folders(self) -> Iterator[Path]:
        """numba's choices, in order: NUMBA_CACHE_DIR, `__pycache__`, and the user's cache."""
        source = Path(self._dispatcher.py_func.__code__.co_filename).absolute().parent
        own = f"{source.name}_{hashlib.sha256(bytes(source)).hexdigest()[:16]}"
        if chosen_folder():
            yield Path(chosen_folder(), own)
        yield source / "__pycache__"
        yield Path(AppDirs("numba", appauthor=False).user_cache_dir, own)

    def _file_name(self, signature: Any) -> str:
        function = self._dispatcher.py_func
        machine = cpu_target.target_context.codegen().magic_tuple()
        variant = repr((signature, machine, sys.implementation.cache_tag))
        digest = hashlib.sha256(variant.encode()).hexdigest()[:16]
        return f"{Path(function.__code__.co_filename).stem}.{function.__name__}-{digest}.nbc"

    def _checksum(self, signature: Any, content: bytes) -> bytes:
        fields = list(_field_names(signature))
        about = fingerprint(self._dispatcher), self._file_name(signature), fields
        return hashlib.sha256(repr(about).encode() + content).digest()


def chosen_folder() -> str:
    """The value of NUMBA_CACHE_DIR, which is empty if it is not set."""
    return str(numba.config.CACHE_DIR or "")


def cpu_name() -> str:
    """The model of CPU that kernels are compiled for."""
    return str(cpu_target.target_context.codegen().magic_tuple()[1])


def _can_write(folder: Path) -> bool:
    """Make `folder` if it is missing, and try to write a file in it."""
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        probe = folder / f"{uuid.uuid4().hex}.probe"  # tempfile would retry if Windows denies it.
        probe.touch(exist_ok=False)
        probe.unlink()
        return True
    return False


def _serialize(compiled: Any) -> bytes:
    """Leave out the environments that hold nothing, because loading one imports its module."""
    *parts, environments = compiled._reduce()
    content: bytes = serialize.dumps((*parts, [one for one in environments if one.consts]))
    return content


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
    versions = numba.__version__, np.__version__
    return hashlib.sha256(repr((parts, options, versions)).encode()).hexdigest()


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
