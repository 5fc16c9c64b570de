"""Chooses where a sweep runs. The CUDA and Dask back ends are extras, imported only when they are wanted."""

import os
import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from importlib.util import find_spec

from arenalab.core.errors import Code, LabError
from arenalab.engine.backends import cpu
from arenalab.engine.fast.results import Sums
from arenalab.engine.fast.task import SweepTask
from arenalab.engine.fast.tiling import Box, Tiler
from arenalab.ir.grid import Grid

BackEnd = Callable[[SweepTask, Grid, int | None], Iterator[tuple[Box, Sums]]]

_EXTRAS = {
    "cuda": ("numba_cuda", "arenalab.engine.backends.cuda"),
    "dask": ("distributed", "arenalab.engine.backends.cluster"),
}
_LEAST_VARIANTS = 4096  # a card runs a variant a thread, and each of its threads is slow
_LEAST_WORK = 1e8  # variant-bars for each second of the start: a smaller sweep is not worth modelling
_COLD_SECONDS, _WARM_SECONDS = 20.0, 0.2  # to compile for the card and check it, once a process; and for later sweeps


def back_end(device: str) -> BackEnd:
    """The sweep of `cuda` or `dask`."""
    package, module = _EXTRAS[device]
    hint = f"Install arenalab[{device}], or use device 'cpu'."
    if find_spec(package) is None:
        raise LabError(Code.DEVICE_UNAVAILABLE, f"The {device} back end is not installed.", hint)
    try:
        sweep: BackEnd = import_module(module).sweep
    except Exception as error:  # a foreign library that is half installed can raise anything
        raise LabError(Code.DEVICE_UNAVAILABLE, f"The {device} back end does not load: {cause(error)}", hint) from error
    return sweep


def candidates(device: str, job: SweepTask, grid: Grid) -> list[str]:
    """The devices to try in turn. `auto` tries the GPU first where it would pay, and never a cluster."""
    if device != "auto":
        return [device]
    return ["cuda", "cpu"] if _gpu_pays(job, grid) else ["cpu"]


def cause(error: BaseException) -> str:
    """A library's error, short and on one line."""
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"


def _gpu_pays(job: SweepTask, grid: Grid) -> bool:
    """Whether the CPU would take twice as long as the GPU's start and the indicators that it has to wait for."""
    package, module = _EXTRAS["cuda"]
    started = getattr(sys.modules.get(module), "started", None)
    start = _WARM_SECONDS if started and started.is_set() else _COLD_SECONDS
    if grid.size < _LEAST_VARIANTS or grid.size * len(job.bars) < start * _LEAST_WORK:
        return False
    if os.environ.get("NUMBA_ENABLE_CUDASIM", "0") != "0" or not find_spec(package):
        return False
    tiler = Tiler(job.orders, grid, len(job.bars))
    tiling = tiler.cut(cpu.limits(tiler, cpu.thread_count()))
    return tiling.seconds > 2 * tiler.indicator_seconds(tiling) + start
