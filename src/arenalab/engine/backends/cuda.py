"""Sweeps on an NVIDIA GPU. The CPU computes indicators, and the GPU compares them and simulates the variants."""

from collections.abc import Callable, Iterator
from functools import cache
from threading import Event, Lock
from time import perf_counter
from traceback import walk_tb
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
from arenalab.engine.fast.orders import VariantParams, distance_rows
from arenalab.engine.fast.results import Sums
from arenalab.engine.fast.task import SweepTask
from arenalab.engine.fast.tiling import Box, DeviceLimits, Tiler, Tiling, gathered
from arenalab.engine.signals.compute import Signals
from arenalab.ir.expr import Expr
from arenalab.ir.grid import Grid
from arenalab.languages.arena.parser import parse

started = Event()
"""Set once the kernels are compiled and have passed their check."""

_starting = Lock()
_DRIVER_MODULES = ("cuda.", "numba.cuda.cudadrv.")
_TILE_VARIANT_BARS = 1e10  # in one tile, after which the sweep reports its progress
_LAUNCH_SECONDS = 0.2  # the aim for one launch: Windows resets a GPU that drives a display and is busy for 2 seconds
_FIRST_SLICE_VARIANT_BARS, _FIRST_SLICE_BARS, _FEWEST_SLICE_BARS = 2e8, 8192, 64
_LAUNCH_SECONDS_A_BAR = 5e-8  # however few variants the launch has
_BLOCK_THREADS, _LEAST_BLOCKS, _MOST_BLOCKS = 64, 128, 1 << 16  # numba warns of a launch with fewer blocks
_SELF_CHECK_RULE = """strategy "Self-check"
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


def sweep(task: SweepTask, grid: Grid, tile_bytes: int | None = None) -> Iterator[tuple[Box, Sums]]:
    """Yield each tile with its sums.

    A failure of the GPU, its driver or memory is `sweep.device_unavailable`, with its cause. Any other error is a bug
    and is raised as it is, so that `auto` does not hide it by falling back to the CPU.
    """
    try:
        _start()
        yield from _sweep(task, grid, tile_bytes)
    except Exception as error:
        if _is_device_error(error):
            raise _unavailable(cause(error)) from error
        raise


def _is_device_error(error: Exception) -> bool:
    """Whether memory ran out, or the error comes from NVIDIA's libraries or numba's driver layer.

    Their errors share no base class, so they are known by their module. Some, such as a GPU that is too old, are a
    plain RuntimeError or OSError, and those are known by the module that raised them.
    """
    modules = [kind.__module__ for kind in type(error).__mro__]
    if isinstance(error, RuntimeError | OSError):
        *_, (innermost, _line) = walk_tb(error.__traceback__)
        modules.append(innermost.f_globals.get("__name__", ""))
    return isinstance(error, MemoryError) or any(module.startswith(_DRIVER_MODULES) for module in modules)


def _unavailable(reason: str) -> LabError:
    hint = "It needs an NVIDIA GPU with free memory and a driver for CUDA 12. Use device 'cpu' or 'auto'."
    return LabError(Code.DEVICE_UNAVAILABLE, f"The GPU cannot run this sweep. {reason}", hint)


def _start() -> None:
    """Find the GPU, compile the kernels, and check that a small sweep gives the CPU's results to the last bit.

    Only success is remembered, so the next sweep tries a failed start again. numba itself remembers a driver that did
    not load, until the process ends.
    """
    with _starting:
        if started.is_set():
            return
        cuda.current_context()
        rule = parse(_SELF_CHECK_RULE)
        bars = plain_bars(np.random.default_rng(0).normal(0, 0.01, 300), wick=0.006)
        task, grid = SweepTask(rule, bars, 10, Costs(5, 1, 0.01, 0.0001)), Grid.whole(rule)
        if not np.array_equal(gathered(grid, _sweep(task, grid, None)), gathered(grid, cpu.sweep(task, grid, 1))):
            raise _unavailable("In a small self-check, its results differed from the CPU's.")
        started.set()


def _sweep(task: SweepTask, grid: Grid, tile_bytes: int | None) -> Iterator[tuple[Box, Sums]]:
    *arrays, first = task.market
    market = [*map(cuda.to_device, arrays), first]
    # The CPU holds every series too, so its budget also applies.
    tile_room = min(cuda.current_context().get_memory_info().free / 2, cpu.budget(len(task.bars)))
    limits = DeviceLimits(1, tile_bytes or tile_room, _TILE_VARIANT_BARS, _LAUNCH_SECONDS_A_BAR * len(task.bars))
    tiling = Tiler(task.orders, grid, len(task.bars)).cut(limits)
    signals = _GpuSignals(task, tiling)
    for box in tiling.boxes():
        task.progress.check()
        part = grid.box(box)
        yield box, signals.simulate(market, task.orders.fill(signals.compute(part.values), part.shape))


def timed_slices(first: int, last: int, variants: int) -> Iterator[tuple[int, int]]:
    """Cut the bars from `first` to `last` into slices for one launch each.

    A launch's time depends on how often the rule trades, so each slice is sized from the time that the caller spent on
    the one before, and is at most twice as long. A trade that begins in a slice is followed to its exit.
    """
    since, bars = first, min(_FIRST_SLICE_VARIANT_BARS / variants, _FIRST_SLICE_BARS)
    while True:
        until, began = min(since + max(int(bars), _FEWEST_SLICE_BARS), last), perf_counter()
        yield since, until
        if until == last:
            return
        since, bars = until, (until - since) * _LAUNCH_SECONDS / max(perf_counter() - began, _LAUNCH_SECONDS / 2)


@cache
def _compiled(kernel: Callable[..., None]) -> Any:
    return cuda.jit(cuda_kernels.SIGNATURES[kernel])(kernel)


def _launch(kernel: Callable[..., None], items: int, *arguments: Any) -> None:
    """Run a kernel on so many items of work. NumPy arrays among its arguments are copied to the GPU first."""
    blocks = min(max(-(-items // _BLOCK_THREADS), _LEAST_BLOCKS), _MOST_BLOCKS)
    shape = (
        (1, 3) if cuda_kernels.SIMULATED else (blocks, _BLOCK_THREADS)
    )  # the simulator starts a real thread for each
    sent = [cuda.to_device(np.ascontiguousarray(each)) if isinstance(each, np.ndarray) else each for each in arguments]
    _compiled(kernel)[shape](*sent)


class _GpuSignals(Signals):
    """Signals whose bits are on the GPU only. A series is computed on the CPU, and copied when a kernel reads it."""

    def __init__(self, task: SweepTask, tiling: Tiling) -> None:
        super().__init__(task.bars, tiling.plan, tiling.rows, task.progress)
        self._progress = task.progress
        self._gpu_series = cuda.device_array(self.series.shape, np.float64)
        self._stale = np.ones(len(self.series), np.bool_)  # the rows that the GPU's copy lacks

    def simulate(self, market: list[Any], variants: VariantParams) -> Sums:
        """Simulate some variants, sorted so that neighbouring threads follow the same signals.

        `market` has the fields of `MarketArrays`, already on the GPU.
        """
        self._send(distance_rows(variants))
        order = np.lexsort(variants.int_params[:, :, sim.ENTRY_SIGNAL].T)
        tables = [cuda.to_device(np.ascontiguousarray(np.moveaxis(table[order], 0, -1))) for table in variants]
        sums, unused = cuda.device_array((sim.SUM_COLUMNS, len(order)), np.float64), np.zeros((1, sim.LOG_COLUMNS))
        states = cuda.device_array((cuda_kernels.STATE_ROWS, len(order)), np.float64)
        arguments = (*market, self._gpu_series, self.bits, *tables, sums, unused, states)
        for since, until in timed_slices(market[-1], len(market[0]) - 1, len(order)):
            self._progress.check()
            _launch(cuda_kernels.simulate_variants, len(order), *arguments, since, until)
            cuda.synchronize()
        rows = np.empty((len(order), sim.SUM_COLUMNS))
        rows[order] = sums.copy_to_host().T
        return Sums(rows)

    def _send(self, rows: Ints) -> None:
        """Copy the stale ones of these series to the GPU, one transfer for each run of rows. Row -1 is skipped."""
        rows = np.unique(rows[rows >= 0])
        rows = rows[self._stale[rows]]
        for run in np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1) if len(rows) else []:
            span = slice(int(run[0]), int(run[-1]) + 1)
            self._gpu_series[span].copy_to_device(self.series[span])
        self._stale[rows] = False

    def _fill_row(self, node: Expr, row: int, operands: list[Any]) -> None:
        super()._fill_row(node, row, operands)
        self._stale[row] = True

    def _new_bits(self, rows: int, words: int) -> Any:
        bits = cuda.device_array((rows, words), np.uint64)
        bits[0].copy_to_device(np.zeros(words, np.uint64))
        return bits

    def _words(self, row: int) -> Any:
        return self.bits[row].copy_to_host()

    def _compare(self, left: Ints, right: Ints, levels: Floats, tests: Ints, rows: Ints) -> None:
        self._send(np.concatenate([left, right]))
        items = len(left) * self.bits.shape[1]
        _launch(cuda_kernels.compare, items, self._gpu_series, left, right, levels, tests, rows, self.bits)

    def _combine(self, operation: int, left: Ints, right: Ints, rows: Ints) -> None:
        _launch(cuda_kernels.combine, len(rows) * self.bits.shape[1], self.bits, operation, left, right, rows)
