"""Sweeps on an NVIDIA GPU. It starts and checks the GPU, cuts tiles for its memory, and names its failures."""

from collections.abc import Iterator
from threading import Event, Lock
from traceback import walk_tb

import numpy as np
from numba import cuda

from arenalab.core.bars import Costs
from arenalab.core.errors import Code, LabError
from arenalab.core.synthetic import plain_bars
from arenalab.engine.backends import cpu
from arenalab.engine.backends.cuda_rows import GpuRows
from arenalab.engine.backends.devices import cause
from arenalab.engine.fast.results import Sums
from arenalab.engine.fast.task import SweepTask
from arenalab.engine.fast.tiling import Box, DeviceLimits, Tiler, gathered
from arenalab.ir.grid import Grid
from arenalab.languages.arena.parser import parse

started = Event()
"""Set once the kernels are compiled and have passed their check."""

_starting = Lock()
_DRIVER_MODULES = ("cuda.", "numba.cuda.cudadrv.")
_TILE_VARIANTS = 250_000  # their tables and sums are on the CPU too, at about 1 KB each
_LAUNCH_SECONDS_A_BAR = 5e-8  # however few variants the launch has
_SELF_CHECK_RULE = """strategy "Self-check"
params:
    n: min=3 max=18 step=1
    stop: min=0.5 max=2.5 step=2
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
        bars = plain_bars(np.random.default_rng(0).normal(0, 0.01, 120), wick=0.006)
        task, grid = SweepTask(rule, bars, 10, Costs(5, 1, 0.01, 0.0001)), Grid.whole(rule)
        if not np.array_equal(gathered(grid, _sweep(task, grid, None)), gathered(grid, cpu.sweep(task, grid, 1))):
            raise _unavailable("In a small self-check, its results differed from the CPU's.")
        started.set()


def _sweep(task: SweepTask, grid: Grid, tile_bytes: int | None) -> Iterator[tuple[Box, Sums]]:
    *arrays, first = task.market
    market, bars = [*map(cuda.to_device, arrays), first], len(task.bars)
    tile_room = tile_bytes or cuda.current_context().get_memory_info().free / 2
    limits = DeviceLimits(1, tile_room, _TILE_VARIANTS * bars, _LAUNCH_SECONDS_A_BAR * bars)
    tiling = Tiler(task.orders, grid, bars).cut(limits)
    rows = GpuRows(task, tiling)
    for box in tiling.boxes():
        task.progress.check()
        part = grid.box(box)
        yield box, rows.simulate(market, task.orders.fill(rows.runner.compute(part.values), part.shape))
