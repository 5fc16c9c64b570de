"""The general tier's machine code. It is compiled, or loaded from the cache, when a rule first needs it."""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

import numba

from arenalab.core.arrays import Floats, Ints
from arenalab.core.compiler import compiled
from arenalab.core.progress import Progress
from arenalab.engine.fast import simulate as fast
from arenalab.engine.general.machine import Machine
from arenalab.engine.general.records import FINE, Bar, Broker, ClosedTrade, Fill, Heap, dtype_of
from arenalab.engine.general.simulate import Logs, Market, run_variant
from arenalab.ir import program

Kernel = Callable[..., int]
_NOT_COMPILED = ("__init__", "failures", "kernel", "results", "runner")
_building = Lock()


def kernel(progress: Progress) -> Kernel:
    """The function that runs some variants. The first call on a PC takes about a minute, and says so."""
    if not _build.cache_info().currsize:
        progress.step(0, 1, "Starting the general tier (its first run on a PC compiles it, in about a minute)")
    with _building:
        return _build()


@cache
def _build() -> Kernel:
    # numba's cache notices edits to the compiled function's own file only, but its key includes the closure.
    own = sorted(path for path in Path(__file__).parent.glob("*.py") if path.stem not in _NOT_COMPILED)
    sources = [*own, Path(fast.__file__), Path(program.__file__)]
    version = zlib.crc32(b"".join(path.read_bytes() for path in sources))

    def run_variants(
        market: Any,
        machine: Any,
        brokers: list[Broker],
        logs: Any,
        first_values: Floats,
        constant_registers: Ints,
        constants: Floats,
        rows: Ints,
        sums: Floats,
    ) -> int:
        """Run a variant for each row of `constants`, `rows` and `sums`, until one fails. It returns the last's fills.

        The named tuples come as plain ones, for the reason that `fast.simulate_tile` gives.
        """
        state, broker, fills = Machine(*machine), brokers[0], version * 0
        for variant in range(len(sums)):
            for at in range(len(first_values)):
                state.registers[at] = first_values[at]
            for at in range(len(constant_registers)):
                state.registers[constant_registers[at]] = constants[variant, at]
            for at in range(len(state.rows)):
                state.rows[at] = rows[variant, at]
            fills = run_variant(Market(*market), state, broker, sums[variant], Logs(*logs))
            if broker.status != FINE:
                break
        return fills

    records = (Bar, Broker, Fill, ClosedTrade, Heap)
    bars, brokers, fills, trades, heaps = (numba.from_dtype(dtype_of(each))[::1] for each in records)
    floats, float_table, ints, int_table = numba.f8[::1], numba.f8[:, ::1], numba.i8[::1], numba.i8[:, ::1]
    market = numba.types.Tuple((bars, float_table, ints))
    inputs = (ints, ints, float_table, numba.u8[:, ::1])
    machine = numba.types.Tuple((*[int_table] * 4, floats, floats, *inputs, float_table, heaps, floats))
    logs = numba.types.Tuple((fills, trades))
    signature = numba.i8(market, machine, brokers, logs, floats, ints, float_table, int_table, float_table)
    return compiled(run_variants, signature)
