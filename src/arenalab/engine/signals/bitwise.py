"""The kernels that make and combine conditions. A condition is a row of bits, in words of 64 bars, lowest bit first.

`series` is (rows, 64 * words or more), with NaN after the last bar, and `bits` is (rows, words). Every comparison of
two numbers follows from two bits: `ge`, that the first is at least the second, and `le`, that it is at most the second.
"""

from typing import Any

import numba  # noqa: F401 (before its submodules below: see the package's own import of it)
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.types.containers import UniTuple
from numba.extending import intrinsic

from arenalab.core.arrays import Floats, Ints, Words
from arenalab.core.compiler import inlined

uint = np.uint64  # an unsigned index skips numba's test for a negative one, which blocks SIMD
EQUAL = 1e-10  # core.arrays.EQUAL, repeated because numba's cache notices edits to this file only
WORDS_PER_PASS = 32  # so that 2,048 bars of every series in a tile stay in the CPU's cache
_BOUNDS = ((">=", -EQUAL), ("<=", EQUAL))  # of the gap between two numbers, for `ge` and `le`

ABOVE, BELOW, AT_LEAST, AT_MOST, EQUALS, DIFFERS, CROSSES_ABOVE, CROSSES_BELOW = range(8)
AND, OR, NOT, SHIFT = range(4)


@inlined
def add_ordering(gap: float, bit: int, ge: uint, le: uint) -> tuple[uint, uint]:
    """Set one bar's `bit` in both words, from the `gap` between two numbers. NaN sets neither, so every test fails."""
    return ge | uint(gap >= -EQUAL) << uint(bit), le | uint(gap <= EQUAL) << uint(bit)


@inlined
def orderings(series: Floats, left: int, right: int, level: float, word: int) -> tuple[uint, uint]:
    """The bars of a word on which series `left` is at least, and at most, series `right` (or `level` if that is -1)."""
    ge = le = uint(0)
    start = uint(word * 64)
    if right < 0:
        for bit in range(64):
            ge, le = add_ordering(series[uint(left), start + uint(bit)] - level, bit, ge, le)
    else:
        for bit in range(64):
            ge, le = add_ordering(
                series[uint(left), start + uint(bit)] - series[uint(right), start + uint(bit)], bit, ge, le
            )
    return ge, le


@intrinsic  # type: ignore[untyped-decorator]
def orderings_at_once(typing_context: Any, series: Any, left: Any, right: Any, level: Any, word: Any) -> Any:
    """`orderings` for the CPU, as one comparison of 64 numbers. LLVM finds no such short code in the loop."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, left, right, level, word = arguments
        floats, whole = ir.VectorType(ir.DoubleType(), 64), ir.IntType(64)
        rows, start = context.make_array(series)(context, builder, array), builder.mul(word, whole(64))

        def loaded(row: Any) -> Any:
            first = cgutils.get_item_pointer(context, builder, series, rows, [row, start])
            return builder.load(builder.bitcast(first, floats.as_pointer()), align=8)

        words = cgutils.alloca_once(builder, context.get_value_type(signature.return_type))

        def order(other: Any) -> None:
            gap = builder.fsub(loaded(left), other)
            tests = (builder.fcmp_ordered(sign, gap, floats([bound] * 64)) for sign, bound in _BOUNDS)
            both = [builder.bitcast(each, whole) for each in tests]
            builder.store(context.make_tuple(builder, signature.return_type, both), words)

        with builder.if_else(builder.icmp_signed("<", right, whole(0))) as (with_level, with_series):
            with with_level:
                one = builder.insert_element(floats(ir.Undefined), level, whole(0))
                order(builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), 64)(None)))
            with with_series:
                order(loaded(right))
        return builder.load(words)

    return UniTuple(types.uint64, 2)(series, types.int64, types.int64, types.float64, types.int64), build


@inlined
def comparison_word(test: int, ge: uint, le: uint, earlier_ge: uint, earlier_le: uint) -> uint:
    """One word of a comparison, from the `orderings` of its own bars and, for a cross, of the 64 before them."""
    if test == CROSSES_ABOVE:
        return ge & ~le & (le << uint(1) | earlier_le >> uint(63))
    if test == CROSSES_BELOW:
        return le & ~ge & (ge << uint(1) | earlier_ge >> uint(63))
    if test <= BELOW:
        return ge & ~le if test == ABOVE else le & ~ge
    if test <= AT_MOST:
        return ge if test == AT_LEAST else le
    return ge & le if test == EQUALS else ge ^ le


@inlined
def combined_word(bits: Words, operation: int, left: int, right: int, word: int) -> Any:
    """One word of an operation on two rows. NOT ignores `right`, and for SHIFT it is how many bars to look back."""
    if operation == SHIFT:
        whole_words, extra_bits = right >> 6, uint(right & 63)
        near = bits[uint(left), uint(word - whole_words)] << extra_bits if word >= whole_words else uint(0)
        far = (
            bits[uint(left), uint(word - whole_words - 1)] >> (uint(64) - extra_bits)
            if extra_bits and word > whole_words
            else uint(0)
        )
        return near | far
    x, y = bits[uint(left), uint(word)], bits[uint(right), uint(word)]
    return x & y if operation == AND else x | y if operation == OR else ~x


def compare(series: Floats, left: Ints, right: Ints, levels: Floats, tests: Ints, rows: Ints, bits: Words) -> None:
    """Compare series left[k] with series right[k], or with levels[k] where that is -1. Test j goes to rows[j, k]."""
    # Cell 0 of `ge` and `le` holds the last word of the previous pass, which `carry` keeps for each pair.
    carry = np.zeros((len(left), 2), uint)
    le, ge = np.zeros(WORDS_PER_PASS + 1, uint), np.zeros(WORDS_PER_PASS + 1, uint)
    for start in range(0, bits.shape[1], WORDS_PER_PASS):
        words = min(WORDS_PER_PASS, bits.shape[1] - start)
        for k in range(len(left)):
            left_row, right_row, level = left[k], right[k], levels[k]
            ge[0], le[0] = carry[k, 0], carry[k, 1]
            for word in range(words):
                ge[word + 1], le[word + 1] = orderings_at_once(series, left_row, right_row, level, start + word)
            carry[k, 0], carry[k, 1] = ge[uint(words)], le[uint(words)]
            for j in range(len(tests)):
                test, row = tests[j], uint(rows[j, k])
                for word in range(words):
                    bits[row, uint(start + word)] = comparison_word(
                        test, ge[word + 1], le[word + 1], ge[word], le[word]
                    )


def combine(bits: Words, operation: int, left: Ints, right: Ints, rows: Ints) -> None:
    """Apply an operation to rows left[k] and right[k], into rows[k]."""
    for k in range(len(rows)):
        left_row, right_row, out = left[k], right[k], uint(rows[k])
        for word in range(bits.shape[1]):
            bits[out, uint(word)] = combined_word(bits, operation, left_row, right_row, word)


COMPARE_SIGNATURE = "void(f8[:,::1], i8[::1], i8[::1], f8[::1], i8[::1], i8[:,::1], u8[:,::1])"
COMBINE_SIGNATURE = "void(u8[:,::1], i8, i8[::1], i8[::1], i8[::1])"
