"""Sweeps on an NVIDIA card. The host computes indicators; the card compares them and trades, a variant a thread."""

from collections.abc import Callable, Iterator
from functools import cache
from threading import Event, Lock
from typing import Any

import numpy as np
from numba import cuda

from arenalab.core.arrays import Floats, Ints
from arenalab.core.bars import Costs
from arenalab.core.errors import Code, LabError
from arenalab.core.synthetic import plain_bars
from arenalab.engine.backends import cpu, cuda_kernels
from arenalab.engine.backends.devices import cause
from arenalab.engine.fast import simulate as sim
from arenalab.engine.fast.results import Sums
from arenalab.engine.fast.task import SweepTask
from arenalab.engine.fast.tiling import Box, Limits, Tiler, Tiling, gathered
from arenalab.engine.signals.compute import Signals
from arenalab.ir.expr import Expr
from arenalab.ir.grid import Grid
from arenalab.languages.arena.parser import parse

started = Event()
"""Set once the kernels are compiled and have passed their check."""

_starting = Lock()
_TILE_WORK = 1e10  # variant-bars in one launch, which a card that also drives a display must keep short
_LONE_THREAD = 5e-8  # seconds a bar for a launch, however few variants it has
_BLOCK, _LEAST_BLOCKS, _MOST_BLOCKS = 64, 128, 1 << 16  # numba warns of a launch with fewer blocks
_CHECK = """strategy "Self-check"
params:
    n: min=3 max=9 step=3
    stop: min=0.5 max=2.5 step=1
entry:
    condition: close crosses above SMA(n) or (RSI(n) < 30)[1]
short_entry:
    condition: close crosses below SMA(n) and not RSI(n) < 30
    size: 70%
exit:
    stop_loss: stop%
    take_profit: stop * ATR(n)
    cooldown: 1
short_exit:
    trailing_stop: stop%
    timeout: 3 * n
    arm: next_bar
"""


def sweep(job: SweepTask, grid: Grid, tile_bytes: int | None = None) -> Iterator[tuple[Box, Sums]]:
    with _starting:
        fault = _start()
    if fault:
        raise _unavailable(fault)
    try:
        yield from _sweep(job, grid, tile_bytes)
    except LabError:
        raise
    except Exception as error:  # the driver's errors share no base class
        raise _unavailable(cause(error)) from error


def _unavailable(fault: str) -> LabError:
    hint = "It needs an NVIDIA card with a driver for CUDA 12. Use device 'cpu' or 'auto'."
    return LabError(Code.DEVICE_UNAVAILABLE, f"The GPU cannot run this sweep. {fault}", hint)


@cache
def _start() -> str:
    """Find the card, compile, and hold a small sweep to the CPU's, bit for bit. Returns any fault."""
    rule = parse(_CHECK)
    bars = plain_bars(np.random.default_rng(0).normal(0, 0.01, 300), wick=0.006)
    job, grid = SweepTask(rule, bars, 10, Costs(5, 1, 0.01, 0.0001)), Grid.whole(rule)
    try:
        cuda.current_context()
        found = gathered(grid, _sweep(job, grid, None))
    except Exception as error:
        return cause(error)
    if not np.array_equal(found, gathered(grid, cpu.sweep(job, grid, 1))):
        return "Its self-check gave other results than the CPU."
    started.set()
    return ""


def _sweep(job: SweepTask, grid: Grid, tile_bytes: int | None) -> Iterator[tuple[Box, Sums]]:
    *arrays, first = job.stage
    stage = [*map(cuda.to_device, arrays), first]
    room = min(cuda.current_context().get_memory_info().free / 2, cpu.budget(len(job.bars)))  # the host has series too
    limits = Limits(1, tile_bytes or room, _TILE_WORK, _LONE_THREAD * len(job.bars))
    tiling = Tiler(job.orders, grid, len(job.bars)).cut(limits)
    signals = _CardSignals(job, tiling)
    for box in tiling.boxes():
        job.progress.check()
        part = grid.box(box)
        yield box, signals.trade(stage, *job.orders.tables(signals.compute(part.values), part.shape))


@cache
def _compiled(kernel: Callable[..., None]) -> Any:
    return cuda.jit(cuda_kernels.SIGNATURES[kernel])(kernel)


def _launch(kernel: Callable[..., None], tasks: int, *arguments: Any) -> None:
    blocks = min(max(-(-tasks // _BLOCK), _LEAST_BLOCKS), _MOST_BLOCKS)
    shape = (1, 3) if cuda_kernels.SIMULATED else (blocks, _BLOCK)  # the simulator starts a real thread for each
    sent = [cuda.to_device(np.ascontiguousarray(each)) if isinstance(each, np.ndarray) else each for each in arguments]
    _compiled(kernel)[shape](*sent)


class _CardSignals(Signals):
    """Bits live on the card alone. A series is copied there when a kernel first reads it."""

    def __init__(self, job: SweepTask, tiling: Tiling) -> None:
        super().__init__(job.bars, tiling.plan, tiling.rows, job.progress)
        self._mirror = cuda.device_array(self.series.shape, np.float64)
        self._stale = np.ones(len(self.series), np.bool_)

    def trade(self, stage: list[Any], ints: Ints, reals: Floats) -> Sums:
        """Run the variants of two tables, sorted so that neighbouring threads follow the same signals."""
        self._send(ints[:, :, sim.ROWS : sim.UNITS][ints[:, :, sim.UNITS :] != sim.ABSENT])
        order = np.lexsort(ints[:, :, sim.SIGNAL].T)
        tables = (np.moveaxis(table[order], 0, -1) for table in (ints, reals))
        out = cuda.device_array((sim.WIDTH, len(order)), np.float64)
        _launch(cuda_kernels.trade, len(order), *stage, self._mirror, self.bits, *tables, out, np.zeros((1, sim.LOG)))
        rows = np.empty((len(order), sim.WIDTH))
        rows[order] = out.copy_to_host().T
        return Sums(rows)

    def _send(self, rows: Ints) -> None:
        rows = np.unique(rows[rows >= 0])
        rows = rows[self._stale[rows]]
        for run in np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1) if len(rows) else []:
            span = slice(int(run[0]), int(run[-1]) + 1)
            self._mirror[span].copy_to_device(self.series[span])
        self._stale[rows] = False

    def _fill(self, node: Expr, row: int, operands: list[Any]) -> None:
        super()._fill(node, row, operands)
        self._stale[row] = True

    def _new_bits(self, rows: int, words: int) -> Any:
        bits = cuda.device_array((rows, words), np.uint64)
        bits[0].copy_to_device(np.zeros(words, np.uint64))
        return bits

    def _words(self, row: int) -> Any:
        return self.bits[row].copy_to_host()

    def _compare(self, left: Ints, right: Ints, levels: Floats, tests: Ints, rows: Ints) -> None:
        self._send(np.concatenate([left, right]))
        tasks = len(left) * self.bits.shape[1]
        _launch(cuda_kernels.compare, tasks, self._mirror, left, right, levels, tests, rows, self.bits)

    def _combine(self, operation: int, left: Ints, right: Ints, rows: Ints) -> None:
        _launch(cuda_kernels.combine, len(rows) * self.bits.shape[1], self.bits, operation, left, right, rows)
