"""The vector instructions of the walk: intersect sets, count their rows, and keep those that pass.

They are written in LLVM's own terms, because it vectorises a plain loop only for sets far longer
than most ends. LLVM lowers each vector to the widest instructions that the CPU has. With AVX-512
VPOPCNTDQ, a block of 512 rows takes one AND, one count and one addition.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from rankwise.rules.bitsets import BLOCK_WORDS

LANES = 8  # How many sets `sift` takes at a time.

# The rows of a list of sets: each set's index, its last count, and the count before that.
PICK, LAST, EARLIER = 0, 1, 2

_WORD, _HALF = ir.IntType(64), ir.IntType(32)
_BLOCK = ir.VectorType(_WORD, BLOCK_WORDS)
_WORDS, _HALVES = ir.VectorType(_WORD, LANES), ir.VectorType(_HALF, LANES)

# Row m starts with the places of the bits that are set in m.
_SET_LANES = np.array(
    [sorted(range(LANES), key=lambda k: not mask >> k & 1) for mask in range(2**LANES)], np.int32
)


@intrinsic  # type: ignore[untyped-decorator]
def intersect(_: Any, stack: Any, depth: Any, sets: Any, pick: Any) -> Any:
    """In a kernel: `stack[depth + 1] = stack[depth] & sets[pick]`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        stack, depth, sets, pick = _unpack(context, builder, signature, args)
        one, other = stack.row(depth), sets.row(pick)
        both = builder.gep(one, [stack.width])
        with _steps(builder, _WORD(0), stack.width, BLOCK_WORDS) as (w, _):
            block = builder.and_(_load(builder, one, w, _BLOCK), _load(builder, other, w, _BLOCK))
            _store(builder, both, w, block)

    return types.none(stack, types.int64, sets, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def sift(_: Any, stack: Any, depth: Any, sets: Any, lists: Any, span: Any, test: Any) -> Any:
    """In a kernel: count the rows that some sets share with `stack[depth]`, and keep the best.

    With `span` of (source, start, stop), the sets are those in `lists[source, :, start:stop]`. With
    `test` of (u, v, least), a set is kept if `u * last count + v * new count >= least`. Those kept
    go to the start of `lists[depth]`, in order, and their number is returned. A list needs `LANES`
    more places than it has sets, and every place must hold a valid index.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        stack, depth, sets, lists, span, test = _unpack(context, builder, signature, args)
        source, start, stop = span
        take = _permuted if _has_avx2(context) else _taken
        u, v, least = (_repeated(builder, term) for term in test)
        n_kept = cgutils.alloca_once_value(builder, _WORD(0))
        with _steps(builder, start, stop, LANES) as (first, _):
            picks = builder.gep(lists.row(source, _WORD(PICK)), [first])
            chosen = (builder.load(builder.gep(picks, [_WORD(k)])) for k in range(LANES))
            starts = [sets.row(builder.zext(pick, _WORD)) for pick in chosen]
            new = _count_common(builder, stack.row(depth), starts, sets.width)
            last = _load(builder, lists.row(source, _WORD(LAST)), first, _HALVES)
            scores = builder.add(
                builder.mul(u, builder.zext(last, _WORDS)),
                builder.mul(v, builder.zext(new, _WORDS)),
            )
            n_left = _repeated(builder, builder.sub(stop, first))
            passes = builder.and_(
                builder.icmp_signed(">=", scores, least),
                builder.icmp_signed("<", _WORDS(list(range(LANES))), n_left),
            )
            # To avoid a branch, every lane is written, with those that pass in front.
            mask = builder.zext(builder.bitcast(passes, ir.IntType(LANES)), _WORD)
            order = _load(builder, _set_lanes(builder), builder.mul(mask, _WORD(LANES)), _HALVES)
            at = builder.load(n_kept)
            found = {PICK: _load(builder, picks, _WORD(0), _HALVES), LAST: new, EARLIER: last}
            for row, values in found.items():
                _store(builder, lists.row(depth, _WORD(row)), at, take(builder, values, order))
            builder.store(builder.add(at, builder.ctpop(mask)), n_kept)
        return builder.load(n_kept)

    three = types.UniTuple(types.int64, 3)
    return types.int64(stack, types.int64, sets, lists, three, three), generate


def _count_common(builder: Any, one: Any, others: list[Any], n_words: Any) -> Any:
    """A vector of how many rows each of the `others` shares with `one`."""
    totals = [cgutils.alloca_once_value(builder, _BLOCK(None)) for _ in others]
    count = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(_BLOCK, [_BLOCK]), f"llvm.ctpop.v{BLOCK_WORDS}i64"
    )
    with _steps(builder, _WORD(0), n_words, BLOCK_WORDS) as (w, _):
        shared = _load(builder, one, w, _BLOCK)
        for other, total in zip(others, totals, strict=True):
            ones = builder.call(count, [builder.and_(shared, _load(builder, other, w, _BLOCK))])
            builder.store(builder.add(builder.load(total), ones), total)
    # Summing each vector alone is slow. So two totals share a word, 32 bits each, and then pairs
    # of vectors are folded into one until each total has a single place.
    sums = [
        builder.or_(builder.load(low), builder.shl(builder.load(high), _BLOCK(32)))
        for low, high in zip(totals[::2], totals[1::2], strict=True)
    ]
    while len(sums) > 1:
        sums = [_folded(builder, *pair) for pair in zip(sums[::2], sums[1::2], strict=True)]
    return builder.bitcast(_folded(builder, sums[0], sums[0], n=LANES // 2), _HALVES)


def _folded(builder: Any, first: Any, second: Any, n: int = BLOCK_WORDS) -> Any:
    """The first `n` sums of two neighbouring words, in `first` and then in `second`."""
    places = ir.VectorType(_HALF, n)
    even, odd = (places(list(range(k, 2 * n, 2))) for k in (0, 1))
    return builder.add(*(builder.shuffle_vector(first, second, some) for some in (even, odd)))


def _has_avx2(context: Any) -> bool:
    *_, features = context.codegen().magic_tuple()
    return "+avx2" in features.split(",")


def _permuted(builder: Any, values: Any, order: Any) -> Any:
    """`values[order]` as one instruction of AVX2, which LLVM does not find by itself."""
    shape = ir.FunctionType(_HALVES, [_HALVES, _HALVES])
    permute = cgutils.get_or_insert_function(builder.module, shape, "llvm.x86.avx2.permd")
    return builder.call(permute, [values, order])


def _taken(builder: Any, values: Any, order: Any) -> Any:
    """`values[order]` on any CPU."""
    result = _HALVES(None)
    for lane in map(_HALF, range(LANES)):
        value = builder.extract_element(values, builder.extract_element(order, lane))
        result = builder.insert_element(result, value, lane)
    return result


def _set_lanes(builder: Any) -> Any:
    table = builder.module.globals.get("set_lanes")
    if table is None:
        content = ir.ArrayType(_HALF, _SET_LANES.size)(_SET_LANES.ravel().tolist())
        table = cgutils.global_constant(builder, "set_lanes", content)
    return builder.bitcast(table, _HALF.as_pointer())


class _Rows:
    """A C-contiguous array, as pointers to its rows."""

    def __init__(self, builder: Any, array: Any) -> None:
        self._builder, self._data = builder, array.data
        self._shape = cgutils.unpack_tuple(builder, array.shape)
        self.width = self._shape[-1]

    def row(self, *index: Any) -> Any:
        offset = _WORD(0)
        for place, size in zip(index, self._shape[1:], strict=True):
            offset = self._builder.mul(self._builder.add(offset, place), size)
        return self._builder.gep(self._data, [offset])


def _unpack(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    def unpacked(kind: Any, value: Any) -> Any:
        if isinstance(kind, types.Array):
            return _Rows(builder, context.make_array(kind)(context, builder, value))
        return cgutils.unpack_tuple(builder, value) if isinstance(kind, types.UniTuple) else value

    return list(map(unpacked, signature.args, args))


def _steps(builder: Any, start: Any, stop: Any, step: int) -> Any:
    return cgutils.for_range_slice(builder, start, stop, _WORD(step))


def _repeated(builder: Any, word: Any) -> Any:
    first = builder.insert_element(_WORDS(None), word, _HALF(0))
    return builder.shuffle_vector(first, first, _HALVES(None))


def _load(builder: Any, start: Any, offset: Any, vector: Any) -> Any:
    pointer = builder.bitcast(builder.gep(start, [offset]), vector.as_pointer())
    return builder.load(pointer, align=4)


def _store(builder: Any, start: Any, offset: Any, vector: Any) -> None:
    pointer = builder.bitcast(builder.gep(start, [offset]), vector.type.as_pointer())
    builder.store(vector, pointer, align=4)
