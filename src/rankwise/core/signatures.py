"""Read a kernel's one signature from its annotations, and convert arrays to it.

numba compiles a function again for each dtype, layout, read-only flag and integer width that it
meets. Converting the arguments in its place means that no input can cause a second compilation.
A scalar is cast as in C, so a float that is given for an `int` loses its fraction.

| Annotation | Compiled for |
|---|---|
| `int`, `float`, `bool`, `np.float32` and the like | That scalar. `int` and `float` have 64 bits. |
| `NDArray[np.int32]`, or an alias such as `Int32s` | A contiguous array with one dimension. |
| `TwoD[Int32s]`, `ThreeD[Int32s]` | The same with more dimensions, in C order. |
| `ReadOnly[Int32s]` | The same, which takes a read-only array without the delay of converting. |
| `tuple[...]`, a `NamedTuple` | A tuple of these. |
| `np.random.Generator` | A generator. |
"""

import typing
from collections.abc import Callable
from typing import Annotated, Any

import numba
import numpy as np
from numba import types

Signature = tuple[Any, ...]  # numba's type of each argument.
_Copy = tuple[np.ndarray, np.ndarray, np.ndarray]  # An array, and its copy before and after a call.


class MisfitError(Exception):
    """An annotation names no single type, or an array cannot take that type without loss."""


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


def call_converted(
    compiled: Callable[..., Any], args: tuple[Any, ...], signature: Signature
) -> Any:
    """Call code that was compiled for `signature`, and that does not check its arguments.

    A read-only array is passed as it is, because a kernel writes only to arrays made for that. An
    array of another dtype or layout is copied, and what the kernel writes to it is copied back.
    """
    copies: list[_Copy] = []
    converted = _convert(args, types.Tuple(signature), copies)
    try:
        return compiled(*converted)
    finally:
        for original, before, after in copies:
            bits = f"u{after.itemsize}"  # NaN differs from itself, but its bits do not.
            written = before.view(bits) != after.view(bits)  # Other threads may write the rest.
            np.copyto(original, after, casting="unsafe", where=written)


def _convert(value: Any, kind: Any, copies: list[_Copy]) -> Any:
    if isinstance(kind, types.BaseTuple):
        if not isinstance(value, tuple) or len(value) != len(kind):
            raise MisfitError
        return tuple(_convert(*pair, copies) for pair in zip(value, kind, strict=True))
    if not isinstance(kind, types.Array):
        return value  # The compiled code converts a scalar as it reads it.
    dtype = np.dtype(kind.dtype.name)
    if not isinstance(value, np.ndarray) or value.ndim != kind.ndim:
        raise MisfitError
    if not np.can_cast(value.dtype, dtype):
        raise MisfitError
    array = np.require(value, dtype, ["ALIGNED", "C"])
    if array is not value and value.flags.writeable:
        copies.append((value, array.copy(), array))
    return array
