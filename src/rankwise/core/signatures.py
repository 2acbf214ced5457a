"""Read a kernel's one signature from its annotations, and convert arguments to it.

numba compiles a function again for each dtype, layout, read-only flag and integer width that it
meets. Converting the arguments in its place means that no input can cause a second compilation.

| Annotation | Compiled for |
|---|---|
| `int`, `float`, `bool`, `np.float32` and the like | That scalar. `int` and `float` have 64 bits. |
| `NDArray[np.int32]`, or an alias such as `Int32s` | A contiguous array with one dimension. |
| `TwoD[Int32s]`, `ThreeD[Int32s]` | The same with more dimensions, in C order. |
| `Strided[Int32s]` | The same with any strides. |
| `ReadOnly[Int32s]` | The same, which takes a read-only array without the delay of converting. |
| `tuple[...]`, a `NamedTuple` | A tuple of these. |
| `np.random.Generator` | A generator. |
"""

import typing
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import numba
import numpy as np
from numba import types
from numba.np.numpy_support import as_dtype

Signature = tuple[Any, ...]  # numba's type of each argument.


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
    if getattr(origin, "__name__", None) in (
        "ndarray",
        "NDArray",
    ):  # By NumPy's version.
        [element] = typing.get_args(parts[-1]) or parts
        return types.Array(_type_of(element), 1, "C")
    if hasattr(hint, "_fields"):
        return types.BaseTuple.from_types(read_signature(hint), hint)
    if hint in (int, float, bool) or hint in np.sctypeDict.values():
        return numba.from_dtype(np.dtype(hint))
    if hint is np.random.Generator:
        return numba.typeof(np.random.default_rng(0))
    raise MisfitError(f"{hint} is not one type of array, scalar or tuple.")


class Converted:
    """The arguments of one call, converted to a signature.

    A read-only array is passed as it is, because a kernel writes only to arrays made for that. An
    array of another dtype or layout is copied, and what the kernel writes to it is copied back.
    """

    def __init__(self, arguments: Sequence[Any], signature: Signature) -> None:
        self._copies: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        self._arguments = self._convert_each(arguments, signature)

    def pass_to(self, compiled: Callable[..., Any]) -> Any:
        try:
            return compiled(*self._arguments)
        finally:
            for original, before, after in self._copies:
                bits = f"u{after.itemsize}"  # NaN differs from itself, but its bits do not.
                written = before.view(bits) != after.view(bits)  # Other threads may write the rest.
                np.copyto(original, after, casting="unsafe", where=written)

    def _convert_each(self, values: Sequence[Any], kinds: Sequence[Any]) -> tuple[Any, ...]:
        if len(values) != len(kinds):
            raise MisfitError
        return tuple(map(self._convert, values, kinds))

    def _convert(self, value: Any, kind: Any) -> Any:
        if isinstance(kind, types.Array) and isinstance(value, np.ndarray):
            return self._convert_array(value, kind)
        if isinstance(kind, types.BaseTuple) and isinstance(value, tuple):
            return self._convert_each(value, kind.types)
        if _is_scalar_of(value, kind) or numba.typeof(value) == kind:
            return value  # The compiled code converts a scalar as it reads it.
        raise MisfitError

    def _convert_array(self, array: np.ndarray, kind: Any) -> np.ndarray:
        dtype = as_dtype(kind.dtype)
        if array.ndim != kind.ndim or not np.can_cast(array.dtype, dtype):
            raise MisfitError
        is_laid_out = kind.layout == "A" or (array.flags.c_contiguous and array.flags.aligned)
        if array.dtype == dtype and is_laid_out:
            return array
        copy = np.array(array, dtype, order="C")
        if array.flags.writeable:
            self._copies.append((array, copy.copy(), copy))
        return copy


def _is_scalar_of(value: Any, kind: Any) -> bool:
    if isinstance(kind, types.Integer):
        is_whole = isinstance(value, int | np.integer | np.bool_)
        return is_whole and bool(kind.minval <= int(value) <= kind.maxval)
    if isinstance(kind, types.Float):
        return isinstance(value, int | float | np.integer | np.floating)
    return kind == types.boolean and isinstance(value, int | np.integer | np.bool_)


def widens_to(given: Signature, signature: Signature, context: Any) -> bool:
    """Whether compiled code can pass values of the `given` types, such as a literal for an `int`.

    A float32 is not widened, because that would change the arithmetic.
    """
    for one, kind in zip(given, signature, strict=True):
        conversion = context.can_convert(one, kind)
        if conversion is None or conversion.name == "unsafe" or one == types.float32 != kind:
            return False
    return True
