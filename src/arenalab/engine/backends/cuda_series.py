"""The GPU's kernels for series: arithmetic with a thread for each bar, and indicators with one for each row.

A row's loop is the CPU's own, so it adds up in the same order. `operands` is (operands, sets) of floats: a constant's
value, or the number of a row.
"""

import math
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

from numba import cuda

from arenalab.core.arrays import EQUAL
from arenalab.engine.backends.cuda_kernels import SIGNATURES, device, uint, unfused_mul
from arenalab.indicators import TABLE, Role
from arenalab.ir.expr import Op

ARITHMETIC = (Op.NEGATE, Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.DIVIDE, Op.ABS, Op.MIN, Op.MAX, Op.SQRT, Op.HISTORY)
CHOICES = (Op.CHOOSE, Op.IF)
"""With `ARITHMETIC`, what the GPU computes. Its logarithm differs from the CPU's in the last bit."""
_NEGATE, _ADD, _SUBTRACT, _MULTIPLY, _DIVIDE, _ABS, _MIN, _MAX, _SQRT, _HISTORY = range(len(ARITHMETIC))
LOOPS = frozenset(name for name, entry in TABLE.items() if entry.loop) - {"MEDIAN"}  # that one allocates a window


@device
def _operand(series: Any, operands: Any, is_row: Any, which: int, k: int, bar: int) -> Any:
    return series[int(operands[which, k]), bar] if is_row[which] else operands[which, k]


@device
def _applied(operation: int, x: float, y: float) -> Any:
    """`ir.arithmetic.OPERATIONS` on one bar."""
    if operation in (_ADD, _SUBTRACT):
        return x + y if operation == _ADD else x - y
    if operation == _MULTIPLY:
        return unfused_mul(x, y)
    if operation == _DIVIDE:
        return x / y if abs(y) > EQUAL else math.nan
    if operation in (_MIN, _MAX):
        return math.nan if math.isnan(x) or math.isnan(y) else min(x, y) if operation == _MIN else max(x, y)
    if operation == _SQRT:
        return math.sqrt(max(x, 0.0)) if x >= -EQUAL else math.nan
    return -x if operation == _NEGATE else abs(x)


def arithmetic(series: Any, bars: int, operation: int, operands: Any, is_row: Any, rows: Any) -> None:
    """`operation` is an index into `ARITHMETIC`. The bars back of a HISTORY are a whole number."""
    last = len(is_row) - 1
    for item in range(cuda.grid(1), len(rows) * bars, cuda.gridsize(1)):
        k, bar = item // bars, item % bars
        if operation == _HISTORY:
            earlier = bar - int(operands[1, k])
            series[rows[k], bar] = series[int(operands[0, k]), earlier] if earlier >= 0 else math.nan
        else:
            x, y = _operand(series, operands, is_row, 0, k, bar), _operand(series, operands, is_row, last, k, bar)
            series[rows[k], bar] = _applied(operation, x, y)


def choose(series: Any, bars: int, bits: Any, operands: Any, is_row: Any, rows: Any) -> None:
    """The second operand where the first, a row of bits, holds, and otherwise the third."""
    for item in range(cuda.grid(1), len(rows) * bars, cuda.gridsize(1)):
        k, bar = item // bars, item % bars
        holds = bits[int(operands[0, k]), bar >> 6] >> uint(bar & 63) & uint(1)
        series[rows[k], bar] = _operand(series, operands, is_row, 1 if holds else 2, k, bar)


def pad(series: Any, bars: int) -> None:
    """Make every row undefined after the last bar."""
    width = series.shape[1] - bars
    for item in range(cuda.grid(1), series.shape[0] * width, cuda.gridsize(1)):
        series[item // width, bars + item % width] = math.nan


def _passing(role: Role, which: int, then: Any) -> Any:
    """A device function that adds operand `which` to a loop's arguments, and goes on. numba has no loop over types."""

    def series_argument(series: Any, operands: Any, k: int, first: int, bars: int, given: Any) -> None:
        then(series, operands, k, first, bars, given + (series[int(operands[which, k]), first:bars],))  # noqa: RUF005

    def length_argument(series: Any, operands: Any, k: int, first: int, bars: int, given: Any) -> None:
        then(series, operands, k, first, bars, given + (int(operands[which, k]),))  # noqa: RUF005

    def number_argument(series: Any, operands: Any, k: int, first: int, bars: int, given: Any) -> None:
        then(series, operands, k, first, bars, given + (operands[which, k],))  # noqa: RUF005

    return device({Role.SERIES: series_argument, Role.LENGTH: length_argument, Role.NUMBER: number_argument}[role])


@cache
def indicator(name: str) -> Callable[..., None]:
    """The kernel of one of the `LOOPS`. It does what `Signals` does on the CPU, given each row's warm-up in bars."""
    entry = TABLE[name]
    assert entry.loop
    loop = device(FunctionType(entry.loop.__code__, {**entry.loop.__globals__, "mul": unfused_mul}, name))

    def call(series: Any, operands: Any, k: int, first: int, bars: int, given: Any) -> None:
        loop(*given)

    run = device(call)
    for which, argument in reversed(list(enumerate(entry.arguments))):
        run = _passing(argument.role, which, run)
    sources = sum(argument.role is Role.SERIES for argument in entry.arguments)

    def kernel(series: Any, bars: int, operands: Any, warmups: Any, rows: Any) -> None:
        for k in range(cuda.grid(1), len(rows), cuda.gridsize(1)):
            first = 0
            for which in range(sources):
                own = 0
                while own < bars and not math.isfinite(series[int(operands[which, k]), own]):
                    own += 1
                first = max(first, own)
            if first + warmups[k] < bars:
                run(series, operands, k, first, bars, (series[rows[k], first:bars],))
            for bar in range(min(first + warmups[k], bars)):
                series[rows[k], bar] = math.nan

    kernel.__name__ = kernel.__qualname__ = f"indicator_{name}"
    SIGNATURES[kernel] = "void(f8[:,::1], i8, f8[:,::1], i8[::1], i8[::1])"
    return kernel


SIGNATURES[arithmetic] = "void(f8[:,::1], i8, i8, f8[:,::1], b1[::1], i8[::1])"
SIGNATURES[choose] = "void(f8[:,::1], i8, u8[:,::1], f8[:,::1], b1[::1], i8[::1])"
SIGNATURES[pad] = "void(f8[:,::1], i8)"
