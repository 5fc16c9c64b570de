"""Sweeps on the CPU: tiles on a pool of threads, within one budget of memory for all of them."""

import os
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from arenalab.core.arrays import Floats, Ints
from arenalab.engine.fast import simulate as sim
from arenalab.engine.fast.orders import sharing_order
from arenalab.engine.fast.results import Sums
from arenalab.engine.fast.task import SweepTask
from arenalab.engine.fast.tiling import Box, Limits, Tiler
from arenalab.engine.signals.compute import Signals
from arenalab.ir.grid import Grid

_SWEEP_BYTES, _BYTES_A_BAR = 512 << 20, 160  # all threads' tiles get the larger; a single variant may need more
_LEAST_TILE_BYTES = 24 << 20  # with so many threads that each would get less, the budget grows instead
_TILE_WORK = 2e9  # variant-bars, about a second: progress is reported between tiles
_THREAD_SECONDS = 0.012  # less modelled work than this is not worth another thread


def thread_count() -> int:
    """`ARENALAB_THREADS`, else every core that this process may use."""
    wanted = os.environ.get("ARENALAB_THREADS", "")
    if wanted.isdecimal() and int(wanted) > 0:
        return int(wanted)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def budget(bars: int) -> int:
    """The bytes that a sweep's tiles may take."""
    return max(_SWEEP_BYTES, _BYTES_A_BAR * bars)


def limits(tiler: Tiler, threads: int, tile_bytes: int | None = None) -> Limits:
    """As many of the threads as have work and memory, and each one's share of the budget."""
    room = max(budget(tiler.bars), threads * _LEAST_TILE_BYTES)
    threads = max(1, min(threads, int(tiler.seconds / _THREAD_SECONDS), room // tiler.least_bytes))
    return Limits(threads, tile_bytes or room // threads, _TILE_WORK)


def sweep(job: SweepTask, grid: Grid, threads: int, tile_bytes: int | None = None) -> Iterator[tuple[Box, Sums]]:
    tiler = Tiler(job.orders, grid, len(job.bars))
    allowed = limits(tiler, threads, tile_bytes)
    tiling, stage, own = tiler.cut(allowed), job.stage, threading.local()

    def run(box: Box) -> tuple[Box, Sums]:
        job.progress.check()
        if not hasattr(own, "signals"):
            own.signals = Signals(job.bars, tiling.plan, tiling.rows, job.progress)
        part = grid.box(box)
        ints, reals = job.orders.tables(own.signals.compute(part.values), part.shape)
        return box, simulate(stage, own.signals, ints, reals, np.empty((0, sim.LOG)))

    if allowed.lanes == 1:
        yield from map(run, tiling.boxes())
        return
    pool = ThreadPoolExecutor(allowed.lanes, "arenalab-sweep")
    try:
        running: deque[Future[tuple[Box, Sums]]] = deque()
        for box in tiling.boxes():
            running.append(pool.submit(run, box))
            if len(running) > 2 * allowed.lanes:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def simulate(stage: sim.Stage, signals: Signals, ints: Ints, reals: Floats, log: Floats) -> Sums:
    """Run the variants of two tables. `log` has rows only when there is one variant."""
    signals.progress.check()
    order, keys = sharing_order(ints, reals)
    memo = np.zeros((min(sim.MEMO_SLOTS, 2 * len(signals.bars)) if keys[0] else 0, 4))
    out = np.zeros((len(ints), sim.WIDTH))
    signals.kernels.simulate(stage, signals.series, signals.bits, ints, reals, out, memo, order, keys, log)
    return Sums(out)
