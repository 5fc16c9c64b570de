"""The GPU's kernels: the CPU's own functions, compiled again with two names bound anew.

Each kernel strides over its work, so any launch shape gives the same results.
"""

from collections.abc import Callable
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

from numba import cuda
from numba.extending import is_jitted

from arenalab.engine.fast import simulate
from arenalab.engine.signals import bitwise

SIMULATED = bool(cuda.config.ENABLE_CUDASIM)


def _device(function: Callable[..., Any]) -> Any:
    return function if SIMULATED else cuda.jit(device=True)(function)  # the simulator runs plain Python as it is


def _for_device(module: ModuleType, **bindings: Callable[..., Any]) -> SimpleNamespace:
    """A module's kernel parts as device functions that call one another, and `bindings` in place of their namesakes."""
    names = dict(vars(module))
    for name, part in vars(module).items():
        if is_jitted(part):
            names[name] = _device(FunctionType(part.py_func.__code__, names, name))
    names.update(bindings)
    return SimpleNamespace(**names)


if SIMULATED:  # it has no libdevice, and its `ffs` sees 32 bits

    def _trailing_zeros(word: Any) -> Any:
        return (int(word) & -int(word)).bit_length() - 1 if word else 64

    def _mul(a: float, b: float) -> Any:
        return a * b

else:

    def _trailing_zeros(word: Any) -> Any:
        return cuda.ffs(word) - 1 if word else 64

    def _mul(a: float, b: float) -> Any:
        return cuda.libdevice.dmul_rn(a, b)  # never fused with a sum, so it rounds as on the CPU


_bits = _for_device(bitwise)
_ordered, _orderings, _outcome, _combined = _bits.ordered, _bits.orderings, _bits.outcome, _bits.combined
_sim = _for_device(simulate, trailing_zeros=_device(_trailing_zeros), mul=_device(_mul))
_begin, _advance, _finish = _sim.begin, _sim.advance, _sim.finish
U = bitwise.U


def compare(series: Any, left: Any, right: Any, levels: Any, tests: Any, rows: Any, bits: Any) -> None:
    """`bitwise.compare`, a word a thread. Neighbours take neighbouring pairs, which often share a series."""
    for task in range(cuda.grid(1), len(left) * bits.shape[1], cuda.gridsize(1)):
        k, w = task % len(left), task // len(left)
        ge, le = _orderings(series, left[k], right[k], levels[k], w)
        earlier_ge = earlier_le = U(0)
        if w:
            gap = series[left[k], w * 64 - 1] - (levels[k] if right[k] < 0 else series[right[k], w * 64 - 1])
            earlier_ge, earlier_le = _ordered(gap, 63, earlier_ge, earlier_le)
        for j in range(len(tests)):
            bits[rows[j, k], w] = _outcome(tests[j], ge, le, earlier_ge, earlier_le)


def combine(bits: Any, operation: int, left: Any, right: Any, rows: Any) -> None:
    """`bitwise.combine`, a word a thread."""
    for task in range(cuda.grid(1), len(rows) * bits.shape[1], cuda.gridsize(1)):
        k, w = task // bits.shape[1], task % bits.shape[1]
        bits[rows[k], w] = _combined(bits, operation, left[k], right[k], w)


def trade(
    marks: Any,
    ranges: Any,
    extremes: Any,
    adverse: Any,
    edges: Any,
    terms: Any,
    first: int,
    series: Any,
    bits: Any,
    ints: Any,
    reals: Any,
    out: Any,
    nothing: Any,
) -> None:
    """The simulator, a variant a thread, with no memo and no log. The variant is each table's last axis."""
    stage = (marks, ranges, extremes, adverse, edges, terms, first)
    for v in range(cuda.grid(1), out.shape[1], cuda.gridsize(1)):
        for column in range(out.shape[0]):
            out[column, v] = 0
        own, row = ints[:, :, v], out[:, v]
        pause = _begin(stage, bits, own)
        pause = _advance(stage, series, bits, own, reals[:, :, v], row, nothing, 0, nothing[:0], pause, len(marks) - 1)
        _finish(stage, row, pause)


SIGNATURES: dict[Callable[..., None], str] = {
    compare: bitwise.COMPARE_SIGNATURE,
    combine: bitwise.COMBINE_SIGNATURE,
    trade: "void(f8[:,::1], f8[:,::1], f8[:,::1], f8[:,::1], i8[::1], f8[::1], i8, f8[:,::1], u8[:,::1],"
    " i8[:,:,::1], f8[:,:,::1], f8[:,::1], f8[:,::1])",
}
