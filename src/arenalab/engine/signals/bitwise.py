"""Conditions as rows of bits, one bit a bar: the kernels that make and combine them."""

from typing import Any

import numpy as np

from arenalab.core.arrays import Floats, Ints, Words
from arenalab.core.compiler import inlined

U = np.uint64  # an unsigned index skips numba's test for a negative one, which blocks SIMD
EQUAL = 1e-10  # core.arrays.EQUAL, repeated because compiled code is cached by this file alone
STRIP = 8  # words compared in one pass: 512 bars of every series in a tile stay in the cache

ABOVE, BELOW, AT_LEAST, AT_MOST, EQUALS, DIFFERS, CROSSES_ABOVE, CROSSES_BELOW = range(8)
AND, OR, NOT, SHIFT = range(4)


@inlined
def ordered(gap: float, b: int, ge: U, le: U) -> tuple[U, U]:
    """Add bar b to the words "at least" and "at most". Neither holds on NaN, so no comparison with it does."""
    return ge | U(gap >= -EQUAL) << U(b), le | U(gap <= EQUAL) << U(b)


@inlined
def orderings(series: Floats, left: int, right: int, level: float, w: int) -> tuple[U, U]:
    """Where in word w row `left` is at least, and at most, row `right`; or `level`, if `right` is -1."""
    ge = le = U(0)
    at = U(w * 64)
    if right < 0:
        for b in range(64):
            ge, le = ordered(series[U(left), at + U(b)] - level, b, ge, le)
    else:
        for b in range(64):
            ge, le = ordered(series[U(left), at + U(b)] - series[U(right), at + U(b)], b, ge, le)
    return ge, le


@inlined
def outcome(test: int, ge: U, le: U, earlier_ge: U, earlier_le: U) -> U:
    """A test's word, from the orderings of its own bars and of the 64 before them."""
    if test == CROSSES_ABOVE:
        return ge & ~le & (le << U(1) | earlier_le >> U(63))
    if test == CROSSES_BELOW:
        return le & ~ge & (ge << U(1) | earlier_ge >> U(63))
    if test <= BELOW:
        return ge & ~le if test == ABOVE else le & ~ge
    if test <= AT_MOST:
        return ge if test == AT_LEAST else le
    return ge & le if test == EQUALS else ge ^ le


@inlined
def combined(bits: Words, operation: int, left: int, right: int, w: int) -> Any:
    """Word w of an operation on two rows. For SHIFT, `right` is how many bars to look back."""
    if operation == SHIFT:
        whole, part = right >> 6, U(right & 63)
        near = bits[U(left), U(w - whole)] << part if w >= whole else U(0)
        far = bits[U(left), U(w - whole - 1)] >> (U(64) - part) if part and w > whole else U(0)
        return near | far
    x, y = bits[U(left), U(w)], bits[U(right), U(w)]
    return x & y if operation == AND else x | y if operation == OR else ~x


def compare(series: Floats, left: Ints, right: Ints, levels: Floats, tests: Ints, rows: Ints, bits: Words) -> None:
    """Set series left[k] against series right[k], or levels[k] where that is -1. Test j goes to rows[j, k]."""
    carry, most, least = np.zeros((len(left), 2), U), np.zeros(STRIP + 1, U), np.zeros(STRIP + 1, U)
    for start in range(0, bits.shape[1], STRIP):
        for k in range(len(left)):
            one, other, level = left[k], right[k], levels[k]
            least[0], most[0] = carry[k, 0], carry[k, 1]
            for w in range(STRIP):
                least[w + 1], most[w + 1] = orderings(series, one, other, level, start + w)
            carry[k, 0], carry[k, 1] = least[STRIP], most[STRIP]
            for j in range(len(tests)):
                test, row = tests[j], U(rows[j, k])
                for w in range(STRIP):
                    bits[row, U(start + w)] = outcome(test, least[w + 1], most[w + 1], least[w], most[w])


def combine(bits: Words, operation: int, left: Ints, right: Ints, rows: Ints) -> None:
    """Apply an operation to rows left[k] and right[k], into rows[k]."""
    for k in range(len(rows)):
        a, b, out = left[k], right[k], U(rows[k])
        for w in range(bits.shape[1]):
            bits[out, U(w)] = combined(bits, operation, a, b, w)


COMPARE_SIGNATURE = "void(f8[:,::1], i8[::1], i8[::1], f8[::1], i8[::1], i8[:,::1], u8[:,::1])"
COMBINE_SIGNATURE = "void(u8[:,::1], i8, i8[::1], i8[::1], i8[::1])"
