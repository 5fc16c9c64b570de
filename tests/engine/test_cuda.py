"""The CUDA back end against the CPU: in numba's simulator, or with ARENALAB_TEST_GPU=1 on a real GPU."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path
from threading import Event
from types import SimpleNamespace

import numpy as np
import pytest

from arenalab.core.bars import Costs
from arenalab.core.errors import Code, LabError
from arenalab.core.progress import Progress
from arenalab.core.synthetic import plain_bars
from arenalab.engine.backends import devices
from arenalab.engine.run import Engine
from arenalab.ir.grid import Grid
from arenalab.judge.runs.sweep import GridSweep
from arenalab.judge.universe import Universe
from arenalab.languages.arena.parser import parse
from tests.support.markets import window_on
from tests.support.random_rules import TICK, random_bars

ON_GPU = os.environ.get("ARENALAB_TEST_GPU") == "1"
COSTS = Costs(5, 0, TICK, 0.0001)
CROSS = """strategy "Cross"
params:
    fast: min=1 max={} step=1
    slow: min=1 max={} step=1
entry:
    condition: SMA(fast) crosses above SMA(slow)
exit:
    timeout: 5
"""


@pytest.fixture
def check(require):
    require("numba_cuda")

    def run(*arguments, simulated=not ON_GPU, **environment):
        done = subprocess.run(
            [sys.executable, "-m", "tests.engine.on_gpu", *map(str, arguments)],
            cwd=Path(__file__).parents[2],
            env={**os.environ, "NUMBA_ENABLE_CUDASIM": str(int(simulated)), **environment},
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1])

    return run


def test_random_grids_give_the_sums_of_the_cpu_to_the_last_bit(check):
    assert check("random_rules", 400 if ON_GPU else 16) > 1000


def test_the_series_forms_give_the_sums_of_the_cpu(check):
    assert check("series_rules", 100 if ON_GPU else 8) > 100


def test_the_gpu_computes_every_indicator_and_operation_to_the_last_bit(check):
    found = check("every_series")
    assert found["missed"] == [] and found["ran"] > 25


def test_launches_cover_the_bars_in_slices_that_follow_the_measured_time(check):
    seconds_a_bar = 5e-6  # 5 seconds in one launch
    found = check("slices", seconds_a_bar, simulated=True)
    assert [since for since, _ in found] == [10, *(until for _, until in found[:-1])] and found[-1][1] == 1_000_000
    assert max(until - since for since, until in found) * seconds_a_bar == pytest.approx(0.2, rel=0.01)


def test_a_numpy_that_the_gpus_compiler_cannot_use_is_named(require, monkeypatch):
    require("numba_cuda")
    monkeypatch.setattr(devices, "np", SimpleNamespace(__version__="2.5.5"))
    with pytest.raises(LabError, match=r"device_unavailable.*NumPy 2\.5\.5"):
        devices.back_end("cuda")


def test_the_sweep_ranks_and_counts_as_on_the_cpu(check, tmp_path):
    on_gpu, on_cpu = check("operation", tmp_path, "cuda", "cpu")
    assert (on_gpu["device"], on_cpu["device"]) == ("cuda", "cpu")
    assert on_gpu["top"] == on_cpu["top"]
    assert (on_gpu["attempts"], on_cpu["attempts"]) == ({"new": 4, "total": 4}, {"new": 0, "total": 4})


def test_the_kernels_compile_for_a_real_gpu_with_no_product_fused_into_a_sum(check):
    kernels = check("ptx", simulated=False)
    assert kernels.keys() > {"compare", "combine", "simulate_variants", "arithmetic", "choose", "indicator_RSI"}
    assert all(kernel["target"] == "sm_75" and kernel["fused"] == [] for kernel in kernels.values()), kernels
    assert kernels["simulate_variants"]["kept"] > 30


def test_without_a_gpu_the_error_names_the_cause_and_nothing_is_counted(check, tmp_path):
    refused, after = check("operation", tmp_path, "cuda", "auto", simulated=False, CUDA_VISIBLE_DEVICES="")
    assert refused["error"]["code"] == "sweep.device_unavailable"
    assert "Error: " in refused["error"]["message"]
    assert (after["device"], after["attempts"]) == ("cpu", {"new": 4, "total": 4})


def test_a_gpu_that_fails_its_self_check_is_refused(check, tmp_path):
    refused, after = check("faulty", tmp_path, simulated=True)
    assert "self-check" in refused["error"]["message"]
    assert after["attempts"] == {"new": 4, "total": 4}


def test_a_failed_start_is_tried_again_and_a_bug_is_raised_as_it_is(check):
    outcomes = check("failing_launches", simulated=True)
    for no_memory, bug, healthy in (outcomes[:3], outcomes[3:]):  # during the start, and after it
        assert no_memory.startswith("LabError: sweep.device_unavailable")
        assert "MemoryError: busy" in no_memory
        assert bug == "IndexError: a bug"
        assert healthy is True


def test_only_errors_of_the_driver_and_its_libraries_make_the_gpu_unavailable(check):
    outcomes = check("kinds_of_error", simulated=False)
    for name in ("CudaAPIError", "CudaSupportError", "NvvmError", "CUDAError", "DynamicLibNotFoundError"):
        assert outcomes.pop(name) == ["sweep.device_unavailable", name]
    assert outcomes.pop("too old a GPU") == ["sweep.device_unavailable", "RuntimeError"]
    assert outcomes == {name: [None, name] for name in ("TypingError", "RuntimeError", "KeyError")}


def test_a_library_that_does_not_load_is_named_and_a_bug_in_the_back_end_is_not_hidden(tmp_path, monkeypatch):
    (tmp_path / "broken_on_import.py").write_text("1 / 0", encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(devices._EXTRAS, "cuda", devices._Extra("json", "broken_on_import", "json"))
    with pytest.raises(LabError, match=r"device_unavailable.*does not load: ZeroDivisionError"):
        devices.back_end("cuda")
    monkeypatch.setitem(devices._EXTRAS, "cuda", devices._Extra("json", "json", "broken_on_import"))
    with pytest.raises(ZeroDivisionError):
        devices.back_end("cuda")


@pytest.mark.parametrize("device", ["cuda", "dask"])
def test_a_missing_extra_is_named(device, lab, monkeypatch):
    monkeypatch.setattr(devices, "find_spec", lambda package: None)
    with pytest.raises(LabError) as caught:
        lab.run_sandbox_sweep(script=CROSS.format(2, 2), dataset="NOISE:1d", device=device)
    assert caught.value.code is Code.DEVICE_UNAVAILABLE
    assert f"arenalab[{device}]" in caught.value.hint


@pytest.mark.parametrize(
    ("fast", "slow", "warm", "first"),
    [
        (20, 20, True, "cpu"),  # too few threads for a GPU
        (100, 100, False, "cpu"),  # over before the kernels are compiled
        (300, 300, True, "cuda"),
        (2000, 2000, False, "cuda"),
        (50_000, 1, True, "cuda"),  # nearly all indicators
    ],
)
def test_auto_tries_the_gpu_only_where_it_pays(fast, slow, warm, first, monkeypatch):
    started = Event()
    if warm:
        started.set()
    monkeypatch.setitem(sys.modules, "arenalab.engine.backends.cuda", SimpleNamespace(started=started))
    monkeypatch.setattr(devices, "find_spec", lambda package: True)
    monkeypatch.setenv("ARENALAB_THREADS", "2")
    rule = parse(CROSS.format(fast, slow))
    engine = Engine(rule, plain_bars(np.zeros(50_000)), 0, COSTS)
    tried = devices.candidates("auto", engine, Grid.whole(rule))
    assert (tried[0], tried[-1]) == (first, "cpu")


def test_auto_starts_again_on_the_cpu_when_the_gpu_fails_part_way(monkeypatch):
    def failing(task, grid, tile_bytes):
        yield next(task.sweep(grid, 1))
        raise LabError(Code.DEVICE_UNAVAILABLE, "Out of memory.")

    window, grid = (
        window_on(random_bars(random.Random(0), 300), 0, COSTS),
        Grid.whole(parse(CROSS.format(4, 9))),
    )
    expected = GridSweep.run(Universe([window]), grid, "score", Progress(), "cpu")
    monkeypatch.setattr(devices, "_gpu_pays", lambda task, grid: True)
    monkeypatch.setattr(devices, "back_end", lambda device: failing)
    found = GridSweep.run(Universe([window]), grid, "score", Progress())
    assert (found.estimates.device, found.leaders(3)) == ("cpu", expected.leaders(3))
    assert [(note.code, "Out of memory." in note.message) for note in found.estimates.warnings] == [
        ("sweep.device_fallback", True)
    ]
