"""Chooses where a sweep runs. The CUDA and Dask back ends are extras, imported only when they are wanted."""

import os
import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from arenalab.core.errors import Code, LabError
from arenalab.core.threads import thread_count
from arenalab.engine.backends import cpu
from arenalab.engine.fast.results import Sums
from arenalab.engine.fast.task import SweepTask
from arenalab.engine.fast.tiling import Box, Tiler
from arenalab.ir.grid import Grid

BackEnd = Callable[[SweepTask, Grid, int | None], Iterator[tuple[Box, Sums]]]


class _Extra(NamedTuple):
    """An optional back end."""

    package: str  # the top-level package that shows it is installed
    library: str  # the module of that library which the back end imports
    module: str  # the back end itself


_EXTRAS = {
    "cuda": _Extra("numba_cuda", "numba.cuda", "arenalab.engine.backends.cuda"),
    "dask": _Extra("distributed", "distributed", "arenalab.engine.backends.cluster"),
}
_LEAST_VARIANTS = 4096  # a GPU runs one variant on each thread, and each of its threads is slow
_VARIANT_BARS_A_SECOND = 1e8  # a sweep that at this slow pace ends before the GPU has started is not worth modelling
_COLD_SECONDS = 20.0  # to compile for the GPU and check it, once in a process
_HOST_SECONDS = 1e-6  # that the CPU spends on each variant of a sweep on the GPU
_WARM_SECONDS = 0.2  # to start each later sweep


def back_end(device: str) -> BackEnd:
    """The sweep function of `cuda` or `dask`. The device is unavailable if its library is missing or does not load."""
    extra, hint = _EXTRAS[device], f"Install arenalab[{device}], or use device 'cpu'."
    if find_spec(extra.package) is None:
        raise LabError(Code.DEVICE_UNAVAILABLE, f"The {device} back end is not installed.", hint)
    try:
        import_module(extra.library)
    except Exception as error:  # a library that is half installed can raise anything
        raise LabError(Code.DEVICE_UNAVAILABLE, f"The {device} back end does not load: {cause(error)}", hint) from error
    if device == "cuda" and not hasattr(np, "row_stack"):
        message = f"NVIDIA's compiler for Python cannot work with NumPy {np.__version__}."
        raise LabError(
            Code.DEVICE_UNAVAILABLE, message, "Install arenalab[cuda] again, which brings a NumPy below 2.5."
        )
    sweep: BackEnd = import_module(extra.module).sweep
    return sweep


def candidates(device: str, task: SweepTask, grid: Grid) -> list[str]:
    """The devices to try in turn. `auto` tries the GPU first where it would pay, and never a cluster."""
    if device != "auto":
        return [device]
    return ["cuda", "cpu"] if not task.runner and _gpu_pays(task, grid) else ["cpu"]


def cause(error: BaseException) -> str:
    """A library's error, short and on one line."""
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300].rstrip(' :')}"


def _gpu_pays(task: SweepTask, grid: Grid) -> bool:
    """Whether, by the model, the CPU needs longer than the GPU's start, and than twice the CPU's own part then."""
    extra = _EXTRAS["cuda"]
    started = getattr(sys.modules.get(extra.module), "started", None)
    start = _WARM_SECONDS if started and started.is_set() else _COLD_SECONDS
    if grid.size < _LEAST_VARIANTS or grid.size * len(task.bars) < start * _VARIANT_BARS_A_SECOND:
        return False
    if os.environ.get("NUMBA_ENABLE_CUDASIM", "0") != "0" or not find_spec(extra.package):
        return False
    tiler = Tiler(task.orders, grid, len(task.bars))
    return tiler.cut(cpu.limits(tiler, thread_count())).seconds > start + 2 * _HOST_SECONDS * grid.size
