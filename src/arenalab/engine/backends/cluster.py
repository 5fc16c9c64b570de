"""Sweeps on a Dask cluster that the user runs. Each of its threads is sent boxes of the grid to sweep.

The rule and its bars are sent once, as the result of a Dask call. Unlike scattered data, the scheduler can make that
again when the workers that hold it die.
"""

import math
import os
import pickle
import secrets
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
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
from arenalab.engine.fast.tiling import Box, DeviceLimits, Tiler, gathered
from arenalab.ir.grid import Grid

SETTING = "ARENALAB_DASK_SCHEDULER"
_VERSION = version("arenalab")
_CONNECT_SECONDS, _WORKER_SECONDS, _RECOUNT_SECONDS, _POLL_SECONDS = 10, 60, 1, 0.02
_BOX_SECONDS, _BOX_VARIANTS = 4, 100_000  # of modelled work, and under 40 MB of results
_SEND_SECONDS, _SETUP_SECONDS_A_BAR = 0.02, 5e-8  # to send a box, and to build its market arrays
_WORKER_BYTES = 256 << 20


def sweep(task: SweepTask, grid: Grid, tile_bytes: int | None = None) -> Iterator[tuple[Box, Sums]]:
    """Yield each box of the grid with its sums, as the workers finish them."""
    with _named_errors(), _client(task.progress) as client:
        yield from _sweep(client, task, grid, tile_bytes or _WORKER_BYTES)


@contextmanager
def calls_on(subject: object, progress: Progress) -> Iterator[Callable[..., Callable[[], Any]]]:
    """Send an object to the cluster once. `call(method, *arguments)` then starts one of its methods on some worker.

    What that returns waits for the result.
    """

    def result(future: Any) -> Any:
        with _named_errors():
            while not _done_among([future], progress):
                _threads(client, progress)
            return future.result()

    def call(method: Callable[..., Any], *arguments: object) -> Callable[[], Any]:
        with _named_errors():
            return partial(result, client.submit(_checked_call, _VERSION, method, held, *arguments, pure=False))

    with ExitStack() as stack:
        with _named_errors():
            client = stack.enter_context(_client(progress))
            held = client.submit(pickle.loads, pickle.dumps(subject), key=f"arenalab-bars-{secrets.token_hex(8)}")
        yield call


@contextmanager
def _client(progress: Progress) -> Iterator[Any]:
    """A client of the user's cluster, once that has workers and all of them have this version."""
    address = os.environ.get(SETTING, "").strip()
    if not address:
        raise _unavailable(f"No scheduler is named: {SETTING} is not set.")
    with distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False) as client:
        _threads(client, progress)
        for worker_version in client.run(version, "arenalab").values():  # before any bar is sent
            if worker_version != _VERSION:
                raise _unavailable(_mismatch(worker_version, _VERSION))
        yield client


@contextmanager
def _named_errors() -> Iterator[None]:
    try:
        yield
    except LabError:
        raise
    except Exception as error:  # the network's errors, the scheduler's and any that a worker raised
        raise _unavailable(cause(error)) from error


def _unavailable(reason: str) -> LabError:
    hint = f"Nothing is lost. {SETTING} must name a scheduler whose workers have this version. Or use device 'cpu'."
    return LabError(Code.DEVICE_UNAVAILABLE, f"The Dask cluster cannot run this sweep. {reason}", hint)


def _sweep(client: Any, task: SweepTask, grid: Grid, tile_bytes: int) -> Iterator[tuple[Box, Sums]]:
    threads, bars = _threads(client, task.progress), len(task.bars)
    most = min(_BOX_SECONDS / task.workload.variant_seconds, _BOX_VARIANTS * bars)
    limits = DeviceLimits(threads, math.inf, most, _SEND_SECONDS + _SETUP_SECONDS_A_BAR * bars)
    boxes = Tiler(task.workload, grid, bars, cache_steps=False).cut(limits).boxes()
    rule = replace(task.rule, lets={}, text="", lines=(), constraints=(), notes=())
    packed = pickle.dumps(
        (Grid(rule, grid.axes), task.bars, task.first, task.costs, task.runner and task.runner.program)
    )
    payload = client.submit(bytes, packed, key=f"arenalab-bars-{secrets.token_hex(8)}")
    running: dict[Any, Box] = {}
    threads_counted_at = time.monotonic()
    while True:
        for box in islice(boxes, max(0, 3 * threads - len(running))):
            running[client.submit(_checked_call, _VERSION, sweep_box, payload, box, tile_bytes, pure=False)] = box
        if not running:
            return
        for future in _done_among(running, task.progress):
            yield running.pop(future), Sums(future.result())
        if time.monotonic() > threads_counted_at + _RECOUNT_SECONDS:
            threads, threads_counted_at = _threads(client, task.progress), time.monotonic()


def _done_among(futures: Collection[Any], progress: Progress) -> list[Any]:
    """Wait until some of these are done, and return those. It gives up when it is time to count the workers again."""
    deadline = time.monotonic() + _RECOUNT_SECONDS
    while True:
        progress.check()
        if (done := [future for future in futures if future.done()]) or time.monotonic() > deadline:
            return done
        time.sleep(_POLL_SECONDS)


def _threads(client: Any, progress: Progress) -> int:
    """The number of the workers' threads. If there are none, it waits a while for some to start or restart."""
    deadline = time.monotonic() + _WORKER_SECONDS
    while not (threads := int(sum(client.nthreads().values()))):
        if time.monotonic() > deadline:
            raise _unavailable(f"It has had no worker for {_WORKER_SECONDS} seconds.")
        progress.check()
        time.sleep(_POLL_SECONDS)
    return threads


def _mismatch(worker_version: str, own_version: str) -> str:
    return f"A worker has arenalab {worker_version}, and this is {own_version}."


def _checked_call(caller_version: str, function: Callable[..., Any], *arguments: object) -> Any:
    """Run a function on a worker. It checks the version again, since the worker may have joined late."""
    if caller_version != _VERSION:
        raise RuntimeError(_mismatch(_VERSION, caller_version))
    return function(*arguments)


def sweep_box(payload: bytes, box: Box, tile_bytes: int) -> Floats:
    """Sweep one box on a worker."""
    grid, bars, first, costs, program = pickle.loads(payload)
    part = grid.box(box)
    return gathered(part, cpu.sweep(SweepTask(grid.rule, bars, first, costs, program=program), part, 1, tile_bytes))
