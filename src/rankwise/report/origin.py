"""What a result was made from: the name of its data, and the options that were given.

This goes into reports and saved files, which are shared. So a file is named without its folder,
and whatever may hold a value for each row, or be a model, is described and never printed.
"""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import wraps
from numbers import Number
from pathlib import PurePath
from typing import Any, ParamSpec, Self, TypeVar

from rankwise.core.shapes import check_shape
from rankwise.core.wording import counted, first_few

# These never change a result. A cluster's address is also private.
HOW_IT_RUNS = ("n_jobs", "scheduler", "progress")

_IN_MEMORY = ("builtins", "numpy", "pandas", "polars", "pyarrow")  # Their length costs no query.
_MOST_FILES = 3
_MOST_ITEMS = 12

P = ParamSpec("P")
R = TypeVar("R", bound=Any)  # A result.


@dataclass(frozen=True)
class Origin:
    """`options` are spelled as they were given: as arguments, or as flags."""

    data: str = ""
    options: tuple[str, ...] = ()

    def to_plain(self) -> dict[str, Any]:
        return {"data": self.data, "options": list(self.options)}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        check_shape(plain, {"data": str, "options": [str]})
        return cls(plain["data"], tuple(plain["options"]))


def records_origin(*tables: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Have a function's result record the call. `tables` are the parameters that name its data."""

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        parameters = inspect.signature(function).parameters
        options = [
            one
            for name, one in parameters.items()
            if one.default is not one.empty and name not in HOW_IT_RUNS
        ]

        @wraps(function)
        def recording(*args: P.args, **kwargs: P.kwargs) -> R:
            result = function(*args, **kwargs)
            given = dict(zip(parameters, args, strict=False)) | kwargs
            sources = [_source(given[name], result) for name in tables]
            texts = [text for _, reading in sources for text in reading]
            texts += [
                f"{one.name}={_text(given[one.name], is_opaque=one.annotation is Any)}"
                for one in options
                if given.get(one.name, one.default) is not one.default
                and _text(given[one.name]) != _text(one.default)
            ]
            data = " and ".join(dict.fromkeys(name for name, _ in sources))
            result._record(Origin(data, tuple(dict.fromkeys(texts))))
            return result

        return recording

    return decorate


def file_names(files: Iterable[str | os.PathLike[str]]) -> str:
    """The first few names, without their folders."""
    names = [PurePath(file).name or "a folder" for file in files]
    names = ["standard input" if name == "-" else name for name in names]
    return first_few(names, _MOST_FILES).encode(errors="replace").decode()


def _source(data: Any, result: Any) -> tuple[str, list[str]]:
    """The name of a table, and the options for reading that are attached to it."""
    files = data if isinstance(data, list | tuple) else [data]
    if all(isinstance(file, str | os.PathLike) for file in files):
        return file_names(files), []
    if _package(data) == "rankwise":
        from rankwise.reading.opening import Scan, given_options

        if isinstance(data, Scan):
            reading = given_options(data).items()
            return file_names(data.files), [f"{name}={_text(value)}" for name, value in reading]
        data = data.frame if hasattr(data, "frame") else getattr(data, "Y", None)
    n_rows = _length(data) or getattr(result, "n_rows", None)
    return f"a table of {counted(n_rows, 'row')}" if n_rows else "a table", []


def _package(value: object) -> str:
    return type(value).__module__.partition(".")[0]


def _length(value: Any) -> int | None:
    """None if there is none, or if it would have to be computed."""
    is_sized = hasattr(type(value), "__len__") and getattr(value, "shape", None) != ()
    is_known = is_sized and _package(value) in _IN_MEMORY and not isinstance(value, Mapping)
    return len(value) if is_known else None


def _text(value: Any, *, is_opaque: bool = False) -> str:
    """An option that takes anything `is_opaque`, since a list there may have a value a row."""
    match value:
        case str():
            return repr(str(value))
        case None | Number() | date():
            return str(value)
        case Mapping() if not is_opaque:
            return _enclosed("{}", [f"{_text(key)}: {_text(one)}" for key, one in value.items()])
        case set() | frozenset() if not is_opaque:
            return _enclosed("{}", sorted(map(_text, value)))
        case list() | tuple() | range() if not is_opaque:
            return _enclosed("()" if isinstance(value, tuple) else "[]", [*map(_text, value)])
    n_values = _length(value)
    return f"<{type(value).__name__ if n_values is None else counted(n_values, 'value')}>"


def _enclosed(brackets: str, items: Sequence[str]) -> str:
    return brackets[0] + first_few(items, _MOST_ITEMS) + brackets[1]
