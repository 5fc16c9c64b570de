"""The GPU's kernels. They call the CPU's own functions, compiled again with a few small ones replaced.

Each kernel strides over its work, so any launch shape gives the same results.
"""

import math
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any

from numba import cuda

from arenalab.core import uncompiled
from arenalab.engine.fast import simulate
from arenalab.engine.fast.simulate import MarketArrays, ReturnStats, SimState
from arenalab.engine.signals import bitwise

SIMULATED = bool(cuda.config.ENABLE_CUDASIM)


def device(function: Callable[..., Any]) -> Any:
    return function if SIMULATED else cuda.jit(device=True)(function)  # the simulator runs plain Python as it is


def _for_device(module: ModuleType, **bindings: Callable[..., Any]) -> SimpleNamespace:
    """A module's compiled functions as CUDA device functions that call one another. `bindings` replace some by name."""
    return SimpleNamespace(**uncompiled.rebuilt(vars(module), device, **bindings))


if SIMULATED:  # it has no libdevice, and its `ffs` sees 32 bits
    _trailing_zeros = uncompiled.trailing_zeros

    def _mul(a: float, b: float) -> Any:
        return a * b

else:

    def _trailing_zeros(word: Any) -> Any:
        return cuda.ffs(word) - 1 if word else 64

    def _mul(a: float, b: float) -> Any:
        return cuda.libdevice.dmul_rn(a, b)  # never fused with a sum, so it rounds as on the CPU


def _floor(value: float) -> Any:
    return float(math.floor(value)) if abs(value) < 2.0**52 else value  # a larger float is whole already


unfused_mul = device(_mul)
_bits = _for_device(bitwise)
_add_ordering, _orderings = _bits.add_ordering, _bits.orderings
_comparison_word, _combined_word = _bits.comparison_word, _bits.combined_word
_sim = _for_device(simulate, trailing_zeros=device(_trailing_zeros), mul=unfused_mul, floor=device(_floor))
_begin, _advance, _finish = _sim.begin, _sim.advance, _sim.finish
uint = bitwise.uint
STATE_ROWS = len(SimState._fields) - 1 + len(ReturnStats._fields)


def _store_state(cells: Any, state: Any) -> None:
    """Write a `SimState` into a column of floats, which hold its whole numbers exactly."""
    cells[0], cells[1], cells[2], cells[3], cells[4], cells[5], cells[6], cells[7], cells[8], cells[9], _, _ = state
    cells[10] = state.next_short_exit
    cells[11], cells[12], cells[13], cells[14], cells[15], cells[16], cells[17] = state.stats


def _load_state(cells: Any) -> Any:
    stats = ReturnStats(int(cells[11]), cells[12], int(cells[13]), cells[14], cells[15], cells[16], cells[17])
    return SimState(
        int(cells[0]),
        cells[1],
        cells[2],
        cells[3],
        cells[4],
        int(cells[5]),
        int(cells[6]),
        int(cells[7]),
        int(cells[8]),
        int(cells[9]),
        int(cells[10]),
        stats,
    )


_store, _load = device(_store_state), device(_load_state)


def compare(series: Any, left: Any, right: Any, levels: Any, tests: Any, rows: Any, bits: Any) -> None:
    """`bitwise.compare`, with a thread for each word. Neighbouring threads take pairs that often share a series."""
    for item in range(cuda.grid(1), len(left) * bits.shape[1], cuda.gridsize(1)):
        k, word = item % len(left), item // len(left)
        ge, le = _orderings(series, left[k], right[k], levels[k], word)
        earlier_ge = earlier_le = uint(0)
        if word:
            before = word * 64 - 1  # a cross on the word's first bar looks at this one
            gap = series[left[k], before] - (levels[k] if right[k] < 0 else series[right[k], before])
            earlier_ge, earlier_le = _add_ordering(gap, 63, earlier_ge, earlier_le)
        for j in range(len(tests)):
            bits[rows[j, k], word] = _comparison_word(tests[j], ge, le, earlier_ge, earlier_le)


def combine(bits: Any, operation: int, left: Any, right: Any, rows: Any) -> None:
    """`bitwise.combine`, with a thread for each word."""
    for item in range(cuda.grid(1), len(rows) * bits.shape[1], cuda.gridsize(1)):
        k, word = item // bits.shape[1], item % bits.shape[1]
        bits[rows[k], word] = _combined_word(bits, operation, left[k], right[k], word)


def simulate_variants(
    bar_data: Any,
    tick_ranges: Any,
    best_prices: Any,
    worst_closes: Any,
    block_ends: Any,
    costs: Any,
    contract: Any,
    income: Any,
    first: int,
    series: Any,
    bits: Any,
    int_params: Any,
    float_params: Any,
    sums: Any,
    unused: Any,
    states: Any,
    since: int,
    until: int,
) -> None:
    """The simulator for the signals from bar `since` to before bar `until`, with a thread for each variant.

    `states` carries each variant from one slice of bars to the next. `unused` stands in for the exit cache and the
    trade log. The variant is the last axis of `int_params`, `float_params`, `sums` and `states`, so that neighbours
    read adjacent memory.
    """
    market = MarketArrays(bar_data, tick_ranges, best_prices, worst_closes, block_ends, costs, contract, income, first)
    last_bar = len(bar_data) - 1
    for variant in range(cuda.grid(1), sums.shape[1], cuda.gridsize(1)):
        own_ints, own_floats, own_sums = int_params[:, :, variant], float_params[:, :, variant], sums[:, variant]
        cells = states[:, variant]
        if since == first:
            for column in range(sums.shape[0]):
                own_sums[column] = 0
            _store(cells, _begin(market, bits, own_ints))
        state = _advance(
            market, series, bits, own_ints, own_floats, own_sums, unused, 0, unused[:0], _load(cells), until
        )
        if until == last_bar:
            _finish(market, own_sums, state)
        else:
            _store(cells, state)


SIGNATURES: dict[Callable[..., None], str] = {
    compare: "void(f8[:,::1], i8[::1], i8[::1], f8[::1], i8[::1], i8[:,::1], u8[:,::1])",
    combine: bitwise.COMBINE_SIGNATURE,
    simulate_variants: "void(f8[:,::1], f8[:,::1], f8[:,::1], f8[:,::1], i8[::1], f8[::1], f8[::1], f8[:,::1],"
    " i8, f8[:,::1], u8[:,::1], i8[:,:,::1], f8[:,:,::1], f8[:,::1], f8[:,::1], f8[:,::1], i8, i8)",
}
