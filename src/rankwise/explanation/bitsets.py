"""Sets of rows as bits, in whole blocks of 512 so that counting needs no scalar tail."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

Bits = NDArray[np.uint64]

BLOCK_WORDS = 8
BLOCK_BYTES = 8 * BLOCK_WORDS
BLOCK_ROWS = 64 * BLOCK_WORDS


def empty_sets(n_sets: int, n_words: int) -> Bits:
    """Return zeroed sets of shape (n_sets, n_words), each block within one cache line."""
    size = n_sets * n_words
    buffer = np.zeros(size + BLOCK_WORDS, np.uint64)
    start = -buffer.ctypes.data % BLOCK_BYTES // 8
    return buffer[start : start + size].reshape(n_sets, n_words)


def words_for(n_rows: int) -> int:
    return -(-n_rows // BLOCK_ROWS) * BLOCK_WORDS


def pack(masks: NDArray[np.bool_]) -> Bits:
    """Turn masks of shape (n_sets, n_rows) into sets. The bits past `n_rows` are zero."""
    sets = empty_sets(len(masks), words_for(masks.shape[1]))
    packed = np.packbits(masks, axis=1, bitorder="little")
    sets.view(np.uint8)[:, : packed.shape[1]] = packed
    return sets


def take(sets: Bits, index: NDArray[np.integer]) -> Bits:
    """Return `sets[index]`, aligned."""
    return np.take(sets, index, axis=0, out=empty_sets(len(index), sets.shape[1]))


@intrinsic  # type: ignore[untyped-decorator]
def count_common(_: Any, left: Any, i: Any, right: Any, j: Any) -> Any:
    """In a kernel: the number of rows in both `left[i]` and `right[j]`.

    Written with vectors of one block, which LLVM lowers to the widest popcount of the CPU. The
    plain loop is several times slower on short sets: it is vectorised only for long ones.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = ir.IntType(64)
        block = ir.VectorType(word, BLOCK_WORDS)

        def call(name: str, result: Any, value: Any) -> Any:
            shape = ir.FunctionType(result, [block])
            function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name}.v8i64")
            return builder.call(function, [value])

        sets = [context.make_array(signature.args[k])(context, builder, args[k]) for k in (0, 2)]
        n_words = builder.extract_value(sets[0].shape, 1)
        starts = [
            builder.bitcast(builder.gep(s.data, [builder.mul(row, n_words)]), block.as_pointer())
            for s, row in zip(sets, (args[1], args[3]), strict=True)
        ]
        total = cgutils.alloca_once_value(builder, ir.Constant(block, None))
        with cgutils.for_range(builder, builder.udiv(n_words, word(BLOCK_WORDS))) as loop:
            x, y = (builder.load(builder.gep(start, [loop.index]), align=8) for start in starts)
            ones = call("ctpop", block, builder.and_(x, y))
            builder.store(builder.add(builder.load(total), ones), total)
        return call("vector.reduce.add", word, builder.load(total))

    return types.int64(left, types.int64, right, types.int64), generate
