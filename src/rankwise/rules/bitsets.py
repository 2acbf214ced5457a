"""Sets of rows as bits, padded to whole blocks of 512 so that counting is fully vectorised."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from rankwise.core.arrays import Mask

Bits = NDArray[np.uint64]

BLOCK_WORDS = 8
BLOCK_BYTES = 8 * BLOCK_WORDS
BLOCK_ROWS = 64 * BLOCK_WORDS
LANES = 4  # How many sets `count_common` takes at a time.


def empty_sets(n_sets: int, n_words: int) -> Bits:
    """Return zeroed sets of shape (n_sets, n_words), each block within one cache line."""
    size = n_sets * n_words
    buffer = np.zeros(size + BLOCK_WORDS, np.uint64)
    start = -buffer.ctypes.data % BLOCK_BYTES // 8
    return buffer[start : start + size].reshape(n_sets, n_words)


def words_for(n_rows: int) -> int:
    return -(-n_rows // BLOCK_ROWS) * BLOCK_WORDS


def pack(masks: Mask) -> Bits:
    """Turn masks of shape (n_sets, n_rows) into sets. The bits past `n_rows` are zero."""
    sets = empty_sets(len(masks), words_for(masks.shape[1]))
    packed = np.packbits(masks, axis=1, bitorder="little")
    sets.view(np.uint8)[:, : packed.shape[1]] = packed
    return sets


def take(sets: Bits, index: NDArray[np.integer]) -> Bits:
    """Return `sets[index]`, aligned."""
    return np.take(sets, index, axis=0, out=empty_sets(len(index), sets.shape[1]))


@intrinsic  # type: ignore[untyped-decorator]
def count_common(_: Any, one: Any, sets: Any, picks: Any, n: Any, counts: Any) -> Any:
    """In a kernel: for k < n, set `counts[k]` to the rows in both `one` and `sets[picks[k]]`.

    It takes `LANES` sets at a time, so `picks` (which must hold valid indices) and `counts` must be
    padded to a multiple of it. The vectors are one block wide, and LLVM lowers them to the widest
    popcount of the CPU. A plain loop is vectorised only for sets far longer than most ends.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        word, half = ir.IntType(64), ir.IntType(32)
        block = ir.VectorType(word, BLOCK_WORDS)
        one, sets, picks, counts = (
            context.make_array(signature.args[k])(context, builder, args[k]) for k in (0, 1, 2, 4)
        )

        def call(name: str, result: Any, value: Any) -> Any:
            shape = ir.FunctionType(result, [block])
            function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name}.v8i64")
            return builder.call(function, [value])

        def load_block(start: Any, offset: Any) -> Any:
            pointer = builder.bitcast(builder.gep(start, [offset]), block.as_pointer())
            return builder.load(pointer, align=8)

        n_words = builder.extract_value(sets.shape, 1)
        totals = [cgutils.alloca_once(builder, block) for _ in range(LANES)]
        with cgutils.for_range_slice(builder, word(0), args[3], word(LANES)) as (first, _):
            lanes = [builder.add(first, word(lane)) for lane in range(LANES)]
            rows = [builder.zext(builder.load(builder.gep(picks.data, [k])), word) for k in lanes]
            starts = [builder.gep(sets.data, [builder.mul(row, n_words)]) for row in rows]
            for total in totals:
                builder.store(ir.Constant(block, None), total)
            with cgutils.for_range_slice(builder, word(0), n_words, word(BLOCK_WORDS)) as (w, _):
                shared = load_block(one.data, w)
                for start, total in zip(starts, totals, strict=True):
                    ones = call("ctpop", block, builder.and_(shared, load_block(start, w)))
                    builder.store(builder.add(builder.load(total), ones), total)
            # Summing a vector is slow, so two totals share one sum, 32 bits each.
            for k in range(0, LANES, 2):
                high = builder.shl(builder.load(totals[k + 1]), ir.Constant(block, 32))
                both = call("vector.reduce.add", word, builder.or_(builder.load(totals[k]), high))
                for lane, count in [(k, both), (k + 1, builder.lshr(both, word(32)))]:
                    builder.store(
                        builder.trunc(count, half), builder.gep(counts.data, [lanes[lane]])
                    )

    return types.none(one, sets, picks, types.int64, counts), generate


@intrinsic  # type: ignore[untyped-decorator]
def count_bits(_: Any, word: Any) -> Any:
    """In a kernel: how many bits of a word are set."""
    return types.int64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])
