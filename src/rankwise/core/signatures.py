"""Read a kernel's one signature from its annotations, and convert arguments to it.

numba compiles a function again for each dtype, layout, read-only flag and integer width that it
meets. Converting the arguments in its place means that no input can cause a second compilation.

| Annotation | Compiled for |
|---|---|
| `int`, `float`, `bool`, `np.float32` and the like | That scalar. `int` and `float` have 64 bits. |
| `NDArray[np.int32]`, or an alias such as `Int32s` | A contiguous array with one dimension. |
| `TwoD[Int32s]`, `ThreeD[Int32s]` | The same with more dimensions, in C order. |
| `Strided[Int32s]` | The same with any strides. |
| `ReadOnly[Int32s]` | The same, which the kernel may not write to. |
| `tuple[...]`, a `NamedTuple` | A tuple of these. |
| `np.random.Generator` | A generator. |
"""

import typing
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import numba
import numpy as np
from numba import types

Signature = tuple[Any, ...]  # numba's type of each argument.
Copy = tuple[np.ndarray, np.ndarray, np.ndarray]  # An array, and its copy before and after a call.
Converter = Callable[[Any, list[Copy]], Any]

_WHOLE = int, np.integer, np.bool_
_REAL = float, np.floating, *_WHOLE


class MisfitError(Exception):
    """An annotation names no single type, or a value cannot take that type without loss."""


def read_signature(annotated: Any) -> Signature:
    """The types of a function's arguments, or of a named tuple's fields."""
    hints = typing.get_type_hints(annotated, include_extras=True)
    if isinstance(annotated, type):
        return tuple(map(_type_of, hints.values()))
    code = annotated.__code__
    return tuple(_type_of(hints.get(name)) for name in code.co_varnames[: code.co_argcount])


def _type_of(hint: Any) -> Any:
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        return _type_of(parts[0]).copy(**dict(parts[1:]))
    if origin is tuple:
        return types.BaseTuple.from_types([_type_of(part) for part in parts])
    if getattr(origin, "__name__", None) in ("ndarray", "NDArray"):  # By NumPy's version.
        [element] = typing.get_args(parts[-1]) or parts
        return types.Array(_type_of(element), 1, "C")
    if hasattr(hint, "_fields"):
        return types.BaseTuple.from_types(read_signature(hint), hint)
    if hint in (int, float, bool) or hint in np.sctypeDict.values():
        return numba.from_dtype(np.dtype(hint))
    if hint is np.random.Generator:
        return numba.typeof(np.random.default_rng(0))
    raise MisfitError(f"{hint} is not one type of array, scalar or tuple.")


def converter(signature: Signature) -> Converter:
    """A function that converts a tuple of values to these types, or raises `MisfitError`.

    A read-only array is passed as it is, because a kernel writes only to arrays made for that. An
    array of another dtype or layout is copied, and the copy is noted for `write_back`.
    """
    parts = list(map(_converter_to, signature))

    def convert(values: Any, copies: list[Copy]) -> tuple[Any, ...]:
        if not isinstance(values, tuple) or len(values) != len(parts):
            raise MisfitError
        return tuple([part(value, copies) for part, value in zip(parts, values)])  # noqa: B905

    return convert


def write_back(copies: list[Copy]) -> None:
    """Write to the original arrays what a kernel wrote to their copies."""
    for original, before, after in copies:
        bits = f"u{after.itemsize}"  # NaN differs from itself, but its bits do not.
        written = before.view(bits) != after.view(bits)  # Other threads may write the rest.
        np.copyto(original, after, casting="unsafe", where=written)


def _converter_to(kind: Any) -> Converter:
    if isinstance(kind, types.BaseTuple):
        return converter(kind.types)
    if isinstance(kind, types.Array):
        return partial(_as_array, np.dtype(kind.dtype.name), kind.ndim, kind.layout == "A")
    if isinstance(kind, types.Integer):
        return partial(_as_integer, kind.minval, kind.maxval)
    if isinstance(kind, types.Float | types.Boolean):
        return partial(_as_instance, _REAL)
    return partial(_as_instance, np.random.Generator)


def _as_array(
    dtype: np.dtype[Any], ndim: int, strided: bool, array: Any, copies: list[Copy]
) -> Any:
    if not isinstance(array, np.ndarray) or array.ndim != ndim:
        raise MisfitError
    flags = array.flags
    if array.dtype == dtype and (strided or (flags.c_contiguous and flags.aligned)):
        return array
    if not np.can_cast(array.dtype, dtype):
        raise MisfitError
    copy = np.array(array, dtype, order="C")
    if flags.writeable:
        copies.append((array, copy.copy(), copy))
    return copy


def _as_integer(lowest: int, highest: int, value: Any, _: list[Copy]) -> Any:
    if not isinstance(value, _WHOLE) or not lowest <= int(value) <= highest:
        raise MisfitError
    return value


def _as_instance(kinds: Any, value: Any, _: list[Copy]) -> Any:
    if not isinstance(value, kinds):
        raise MisfitError
    return value  # The compiled code converts a scalar as it reads it.
