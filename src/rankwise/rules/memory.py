"""Ways to get and move memory faster than NumPy and plain loops do."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import DTypeLike, NDArray

CHUNK_BYTES = 32
_HUGE_PAGE = 2**21


def large_empty(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """`np.empty`, but a large array starts and ends inside huge pages.

    NumPy asks Linux for those, which are several times faster to map than ordinary pages. It gets
    them only for the aligned part of an array. The padding is never touched.
    """
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    if n_bytes < _HUGE_PAGE // 2:
        return np.empty(shape, dtype)
    padded = np.empty(n_bytes + 2 * _HUGE_PAGE, np.uint8)
    return np.ndarray(shape, dtype, padded, -padded.ctypes.data % _HUGE_PAGE)


@intrinsic  # type: ignore[untyped-decorator]
def copy_chunk(_: Any, source: Any, start: Any, target: Any, at: Any) -> Any:
    """In a kernel: copy `CHUNK_BYTES` from `source[start]` on to `target[at]` on, in one step.

    For pieces as short as a condition's text, a plain loop takes four times as long or more.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        source, target = (
            _address(context, builder, signature.args[k], *args[k : k + 2]) for k in (0, 2)
        )
        cgutils.raw_memcpy(builder, target, source, cgutils.intp_t(CHUNK_BYTES), 1)

    return types.none(source, types.int64, target, types.int64), generate


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), cgutils.voidptr_t)
