"""Sweeps on the CPU: tiles on a pool of threads, within one budget of memory for all of them."""

import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from arenalab.core.arrays import Floats
from arenalab.engine import kernels
from arenalab.engine.fast import simulate as sim
from arenalab.engine.fast.orders import VariantParams, group_by_exits
from arenalab.engine.fast.results import Sums
from arenalab.engine.fast.task import SweepTask
from arenalab.engine.fast.tiling import Box, DeviceLimits, Tiler
from arenalab.engine.signals.compute import Signals
from arenalab.ir.grid import Grid

_SWEEP_BYTES, _BYTES_A_BAR = 512 << 20, 200  # the tiles of all threads get the larger; one variant may need more
_LEAST_TILE_BYTES = 24 << 20  # if each thread would get less than this, the budget grows instead
_TILE_SECONDS = 0.8  # of modelled trading, since progress is reported between tiles
_THREAD_SECONDS = 0.012  # less modelled work than this is not worth another thread


def budget(bars: int) -> int:
    """The bytes that a sweep's tiles may take."""
    return max(_SWEEP_BYTES, _BYTES_A_BAR * bars)


def limits(tiler: Tiler, threads: int, tile_bytes: int | None = None) -> DeviceLimits:
    """The CPU's limits: as many of `threads` as there is work and memory for, each with its share of the budget."""
    total_bytes = max(budget(tiler.bars), threads * _LEAST_TILE_BYTES)
    threads = max(1, min(threads, int(tiler.seconds / _THREAD_SECONDS), total_bytes // tiler.least_bytes))
    return DeviceLimits(threads, tile_bytes or total_bytes // threads, _TILE_SECONDS / tiler.variant_seconds)


def sweep(task: SweepTask, grid: Grid, threads: int, tile_bytes: int | None = None) -> Iterator[tuple[Box, Sums]]:
    """Yield each tile with its sums. At most two tiles a thread are computed ahead of the caller."""
    tiler = Tiler(task.workload, grid, len(task.bars))
    allowed = limits(tiler, threads, tile_bytes)
    tiling, per_thread = tiler.cut(allowed), threading.local()
    if not task.runner:
        _ = task.market  # made before the tiles take their memory, since that needs some of its own

    def run(box: Box) -> tuple[Box, Sums]:
        task.progress.check()
        if not hasattr(per_thread, "signals"):
            per_thread.signals = Signals(task.bars, tiling.plan, tiling.rows, task.progress)
        part = grid.box(box)
        results = per_thread.signals.compute(part.values)
        if task.runner:
            return box, task.runner.sweep(per_thread.signals, results, part.shape)
        variants = task.orders.fill(results, part.shape)
        return box, simulate(task.market, per_thread.signals, variants, np.empty((0, sim.LOG_COLUMNS)))

    if allowed.workers == 1:
        yield from map(run, tiling.boxes())
        return
    pool = ThreadPoolExecutor(allowed.workers, "arenalab-sweep")
    try:
        running: deque[Future[tuple[Box, Sums]]] = deque()
        for box in tiling.boxes():
            running.append(pool.submit(run, box))
            if len(running) > 2 * allowed.workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def simulate(market: sim.MarketArrays, signals: Signals, variants: VariantParams, log: Floats) -> Sums:
    """Simulate some variants. `log` has no rows, or for a single variant a row for every trade that it may make."""
    signals.progress.check()
    order, exit_keys = group_by_exits(variants)
    slots = min(sim.CACHE_SLOTS, 2 * len(signals.bars)) if exit_keys[0] else 0
    exit_cache, rows = np.zeros((slots, sim.CACHE_COLUMNS)), np.zeros((len(order), sim.SUM_COLUMNS))
    kernels.simulate_tile(
        tuple(market), len(order), signals.series, signals.bits, *variants, rows, exit_cache, order, exit_keys, log
    )
    return Sums(rows)
