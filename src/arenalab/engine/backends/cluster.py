"""Sweeps on a Dask cluster that the user runs. A task is a box of the grid, which a worker sweeps on one thread.

The rule and its bars go out once, as the result of a task. Unlike scattered data, the scheduler can make that again
when the workers that hold it die.
"""

import math
import os
import pickle
import secrets
import time
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version
from itertools import islice
from typing import Any

import distributed

from arenalab.core.arrays import Floats
from arenalab.core.errors import Code, LabError
from arenalab.core.progress import Progress
from arenalab.engine.backends import cpu
from arenalab.engine.backends.devices import cause
from arenalab.engine.fast.results import Sums
from arenalab.engine.fast.task import SweepTask
from arenalab.engine.fast.tiling import Box, Limits, Tiler, gathered
from arenalab.ir.grid import Grid

SETTING = "ARENALAB_DASK_SCHEDULER"
_VERSION = version("arenalab")
_CONNECT_SECONDS, _WORKER_SECONDS, _RECOUNT_SECONDS, _POLL_SECONDS = 10, 60, 1, 0.02
_TASK_WORK, _TASK_VARIANTS = 1e10, 100_000  # a few seconds of work, and under 40 MB of results
_TASK_SECONDS, _SETUP = 0.02, 5e-8  # to send a task; and for each bar, to lay it out
_WORKER_BYTES = 256 << 20


def sweep(job: SweepTask, grid: Grid, tile_bytes: int | None = None) -> Iterator[tuple[Box, Sums]]:
    address = os.environ.get(SETTING, "").strip()
    if not address:
        raise _unavailable(f"No scheduler is named: {SETTING} is not set.")
    try:
        with distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False) as client:
            yield from _sweep(client, job, grid, tile_bytes or _WORKER_BYTES)
    except LabError:
        raise
    except Exception as error:  # the network's errors, the scheduler's and any that a worker raised
        raise _unavailable(cause(error)) from error


def _unavailable(fault: str) -> LabError:
    hint = f"The user sets {SETTING} to a scheduler whose workers have this version of arenalab. Or use device 'cpu'."
    return LabError(Code.DEVICE_UNAVAILABLE, f"The Dask cluster cannot run this sweep. {fault}", hint)


def _sweep(client: Any, job: SweepTask, grid: Grid, tile_bytes: int) -> Iterator[tuple[Box, Sums]]:
    lanes, bars = _threads(client, job.progress), len(job.bars)
    for theirs in client.run(version, "arenalab").values():  # before any bar is sent
        if theirs != _VERSION:
            raise _unavailable(_mismatch(theirs, _VERSION))
    limits = Limits(lanes, math.inf, min(_TASK_WORK, _TASK_VARIANTS * bars), _TASK_SECONDS + _SETUP * bars)
    boxes = Tiler(job.orders, grid, bars, lasting=False).cut(limits).boxes()
    rule = replace(job.rule, lets={}, text="", lines=(), constraints=(), notes=())
    packed = pickle.dumps((Grid(rule, grid.axes), job.bars, job.first, job.costs))
    parcel = client.submit(bytes, packed, key=f"arenalab-bars-{secrets.token_hex(8)}")
    running: dict[Any, Box] = {}
    counted = time.monotonic()
    while True:
        for box in islice(boxes, max(0, 3 * lanes - len(running))):
            running[client.submit(sweep_box, _VERSION, parcel, box, tile_bytes, pure=False)] = box
        if not running:
            return
        job.progress.check()
        done = [future for future in running if future.done()]
        for future in done:
            yield running.pop(future), Sums(future.result())
        if not done:
            time.sleep(_POLL_SECONDS)
        if time.monotonic() > counted + _RECOUNT_SECONDS:
            lanes, counted = _threads(client, job.progress), time.monotonic()


def _threads(client: Any, progress: Progress) -> int:
    """The workers' threads. If there are none, it waits a while for some to start or restart."""
    deadline = time.monotonic() + _WORKER_SECONDS
    while not (threads := int(sum(client.nthreads().values()))):
        if time.monotonic() > deadline:
            raise _unavailable(f"It has had no worker for {_WORKER_SECONDS} seconds.")
        progress.check()
        time.sleep(_POLL_SECONDS)
    return threads


def _mismatch(theirs: str, ours: str) -> str:
    return f"A worker has arenalab {theirs}, and this is {ours}."


def sweep_box(wanted: str, parcel: bytes, box: Box, tile_bytes: int) -> Floats:
    """A worker's task. It checks its version again, since it may have joined after the sweep began."""
    if wanted != _VERSION:
        raise RuntimeError(_mismatch(_VERSION, wanted))
    grid, bars, first, costs = pickle.loads(parcel)
    part = grid.box(box)
    return gathered(part, cpu.sweep(SweepTask(grid.rule, bars, first, costs), part, 1, tile_bytes))
