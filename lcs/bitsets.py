"""Operations on one 64-bit word of a bitset, and on the 64 numbers that it selects.

numba's loops cannot express a masked vector operation, so these few are numba intrinsics. They
compile on any processor and add in a fixed order.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ga.support.compiled import inlined_kernel
from lcs.arrays import Singles

_LANES = 64
_INDEX = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), _LANES)


def singles(words: int) -> Singles:
    """Allocate 64 zeros for each word, starting on a cache line."""
    spare = np.zeros(words * _LANES + 16, np.float32)
    start = -spare.ctypes.data % 64 // 4
    return spare[start : start + words * _LANES]


@inlined_kernel
def bit(position: int) -> np.uint64:
    """Return the word in which only this position, modulo 64, is set."""
    return np.uint64(1) << np.uint64(position & 63)


def _lowest_bit(typing: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.uint64), emit


def _count_bits(typing: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), emit


def _masked_sum(typing: Any, amounts: Any, word: Any, mask: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block = builder.load(_block(context, builder, amounts, *arguments[:2]), align=4)
        total = builder.select(_lanes(builder, arguments[2]), block, _VECTOR(None))
        width = _LANES
        while width := width // 2:
            halves = (ir.VectorType(_INDEX, width)(list(range(at, at + width))) for at in (0, width))
            total = builder.fadd(*(builder.shuffle_vector(total, total, half) for half in halves))
        return builder.extract_element(total, _INDEX(0))

    return types.float32(amounts, types.int64, types.uint64), emit


def _masked_add(typing: Any, amounts: Any, word: Any, mask: Any, step: Any, weights: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[3], _INDEX(0))
        steps = builder.shuffle_vector(first, first, ir.VectorType(_INDEX, _LANES)(None))
        if weights != types.none:
            block = _block(context, builder, weights, arguments[4], arguments[1])
            steps = builder.fmul(steps, builder.load(block, align=4))
        block = _block(context, builder, amounts, *arguments[:2])
        old = builder.load(block, align=4)
        new = builder.select(_lanes(builder, arguments[2]), builder.fadd(old, steps), old)
        builder.store(new, block, align=4)
        return context.get_dummy_value()

    return types.void(amounts, types.int64, types.uint64, types.float32, weights), emit


def _block(context: Any, builder: Any, kind: Any, array: Any, word: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [word])


def _lanes(builder: Any, mask: Any) -> Any:
    return builder.bitcast(mask, ir.VectorType(ir.IntType(1), _LANES))


# The position of a word's lowest set bit; 64 if there is none.
lowest_bit = cast(Callable[[np.uint64], int], intrinsic(_lowest_bit))
count_bits = cast(Callable[[np.uint64], int], intrinsic(_count_bits))
# masked_sum(amounts, word, mask) adds up amounts[64 * word + i] over the set bits i of mask.
masked_sum = cast(Callable[[Singles, int, np.uint64], np.float32], intrinsic(_masked_sum))
# masked_add(amounts, word, mask, step, weights) raises each of those by step, times its weight if given.
masked_add = cast(
    Callable[[Singles, int, np.uint64, np.float32, Singles | None], None], intrinsic(_masked_add)
)
