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
from numpy.typing import NDArray

from arenalab.core.arrays import Floats, Ints, Words
from arenalab.core.compiler import inlined

uint = np.uint64  # an unsigned index skips numba's test for a negative one, which blocks SIMD
EQUAL = 1e-10  # core.arrays.EQUAL, repeated because numba's cache notices edits to this file only
WORDS_PER_PASS = 64  # so that 4,096 bars of every series in a tile stay in the CPU's cache
_MOST_STEPS, _LEAST_STEP = 16_000.0, 10 * EQUAL  # of a rounded value; the gap between two still fits in 16 bits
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


def _loaded(context: Any, builder: Any, array_type: Any, array: Any, row: Any, word: Any) -> Any:
    """LLVM code that loads one word's 64 cells of a row as a vector."""
    start, cell = builder.mul(word, word.type(64)), context.get_value_type(array_type.dtype)
    rows = context.make_array(array_type)(context, builder, array)
    first = cgutils.get_item_pointer(context, builder, array_type, rows, [row, start])
    return builder.load(builder.bitcast(first, ir.VectorType(cell, 64).as_pointer()), align=1)


@intrinsic  # type: ignore[untyped-decorator]
def orderings_at_once(typing_context: Any, series: Any, left: Any, right: Any, level: Any, word: Any) -> Any:
    """`orderings` for the CPU, as one comparison of 64 numbers. LLVM finds no such short code in the loop."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, left, right, level, word = arguments
        floats, whole = ir.VectorType(ir.DoubleType(), 64), ir.IntType(64)
        words = cgutils.alloca_once(builder, context.get_value_type(signature.return_type))

        def order(other: Any) -> None:
            gap = builder.fsub(_loaded(context, builder, series, array, left, word), other)
            tests = (builder.fcmp_ordered(sign, gap, floats([bound] * 64)) for sign, bound in _BOUNDS)
            both = [builder.bitcast(each, whole) for each in tests]
            builder.store(context.make_tuple(builder, signature.return_type, both), words)

        with builder.if_else(builder.icmp_signed("<", right, whole(0))) as (with_level, with_series):
            with with_level:
                one = builder.insert_element(floats(ir.Undefined), level, whole(0))
                order(builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), 64)(None)))
            with with_series:
                order(_loaded(context, builder, series, array, right, word))
        return builder.load(words)

    return UniTuple(types.uint64, 2)(series, types.int64, types.int64, types.float64, types.int64), build


@intrinsic  # type: ignore[untyped-decorator]
def clear_orderings(typing_context: Any, rounded: Any, left: Any, right: Any, word: Any) -> Any:
    """The bars of a word on which row `left` of `round_word` is two steps or more above row `right`, and below it."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, *rows, word = arguments
        gap = builder.sub(*(_loaded(context, builder, rounded, array, row, word) for row in rows))
        tests = (builder.icmp_signed(sign, gap, gap.type([bound] * 64)) for sign, bound in ((">", 1), ("<", -1)))
        return context.make_tuple(builder, signature.return_type, [builder.bitcast(each, word.type) for each in tests])

    return UniTuple(types.uint64, 2)(rounded, types.int64, types.int64, types.int64), build


@inlined
def round_word(
    series: Floats, shared: Ints, word: int, rounded: NDArray[np.int16], undefined: Words, place: int
) -> None:
    """Round a word of each `shared` row to whole steps on one scale, into word `place` of `rounded`.

    Rounding keeps the order, and a step is wider than `EQUAL`. So values that end two steps apart differ for certain,
    whatever the scale. That is fitted to the first bar, with room for the rest to move. A NaN marks `undefined`.
    """
    start, low, high = uint(word * 64), np.inf, -np.inf
    for k in range(len(shared)):
        first = series[uint(shared[k]), start]
        if abs(first) < 1e300:
            low, high = min(low, first), max(high, first)
    middle, scale = (low + high) / 2, 1 / max((high - low) * 2 / _MOST_STEPS, _LEAST_STEP)
    for k in range(len(shared)):
        row, defined = uint(shared[k]), True
        for bit in range(64):
            steps = (series[row, start + uint(bit)] - middle) * scale
            defined &= steps == steps
            rounded[row, uint(place * 64 + bit)] = np.int32(min(_MOST_STEPS, max(-_MOST_STEPS, steps)))
        undefined[row, uint(place)] = not defined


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


def compare(
    series: Floats, left: Ints, right: Ints, levels: Floats, tests: Ints, rows: Ints, bits: Words, shared: Ints
) -> None:
    """Compare series left[k] with series right[k], or with levels[k] where that is -1. Test j goes to rows[j, k].

    `shared` is empty, or else lists every row of `left` and `right`, none of which is -1. Those are then compared as
    16-bit numbers, and in full only in the words that this leaves in doubt. It pays if each is in many pairs.
    """
    # Cell 0 of `ge` and `le` holds the last word of the previous pass, which `carry` keeps for each pair.
    carry = np.zeros((len(left), 2), uint)
    le, ge = np.zeros(WORDS_PER_PASS + 1, uint), np.zeros(WORDS_PER_PASS + 1, uint)
    undefined = np.zeros((len(series) if len(shared) else 0, min(WORDS_PER_PASS, bits.shape[1])), uint)
    rounded = np.empty((len(undefined), undefined.shape[1] * 64 + 32), np.int16)  # staggered, like `series`
    for start in range(0, bits.shape[1], WORDS_PER_PASS):
        words = min(WORDS_PER_PASS, bits.shape[1] - start)
        for word in range(words if len(shared) else 0):
            round_word(series, shared, start + word, rounded, undefined, word)
        for k in range(len(left)):
            left_row, right_row, level = left[k], right[k], levels[k]
            ge[0], le[0] = carry[k, 0], carry[k, 1]
            for word in range(words):
                if len(shared):
                    ge[word + 1], le[word + 1] = above, below = clear_orderings(rounded, left_row, right_row, word)
                    if not ~(above | below) | undefined[uint(left_row), word] | undefined[uint(right_row), word]:
                        continue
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


COMPARE_SIGNATURE = "void(f8[:,::1], i8[::1], i8[::1], f8[::1], i8[::1], i8[:,::1], u8[:,::1], i8[::1])"
COMBINE_SIGNATURE = "void(u8[:,::1], i8, i8[::1], i8[::1], i8[::1])"
