"""The checks of the CUDA back end that need a process of their own. `test_cuda.py` runs them."""

import json
import random
import re
import sys
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np

from arenalab import Lab, LabError
from arenalab.core.bars import Costs
from arenalab.core.progress import Progress
from arenalab.engine.fast.tiling import gathered
from arenalab.engine.run import Engine
from arenalab.engine.signals.compute import Signals
from arenalab.engine.signals.plan import Plan, oriented
from arenalab.indicators import TABLE, Role
from arenalab.ir.expr import Expr, Op, column, number
from arenalab.ir.grid import Grid
from arenalab.languages.arena.parser import parse
from arenalab.passes.expand import expand, formula_body
from tests.support.random_rules import TICK, random_bars, random_rule, random_series_case

SCRIPT = """strategy "Cross"
params:
    fast: min=10 max=20 step=10
    stop: min=4 max=8 step=4
entry:
    condition: SMA(fast) crosses above SMA(60)
exit:
    trailing_stop: stop%
"""
SERIES = [
    "-close[n] + n * open - high / (close - open)",
    "min(close[n], open) - max(low, high[3]) + abs(close - open)",
    "sqrt(close - open) + log(close - open)",
    "IF(close > open, n, close[n])",
]


def loops_from(rows):
    """The GPU computes an indicator that has at least so many rows."""
    return patch("arenalab.engine.backends.cuda_rows._FEWEST_LOOPS", rows)


def every_series():
    """The loops and operations whose rows the GPU filled, once every series has equalled the CPU's to the bit."""
    from arenalab.engine.backends import cuda_rows, cuda_series

    bars, ran = random_bars(random.Random(1), 90), set()
    task = SimpleNamespace(bars=bars, progress=Progress())
    gap, n = formula_body("(close - open)[2]", ()), Expr(Op.PARAM, name="n")
    given = {Role.SERIES: gap, Role.LENGTH: n, Role.NUMBER: formula_body("1 / n", ("n",))}
    flag = Expr(Op.CHOOSE, (formula_body("close > open", ()), number(1), number(0)))
    others = [flag, column("low"), column("close")]
    nodes = [formula_body(text, ("n",)) for text in SERIES]
    for name, entry in TABLE.items():
        for sources in ([gap, *others[1:]], others) if entry.loop else ():
            args = [
                sources[k] if each.role is Role.SERIES else given[each.role] for k, each in enumerate(entry.arguments)
            ]
            nodes.append(Expr(Op.CALL, tuple(args), name))

    def watched(kernel, items, *arguments):
        ran.add(cuda_series.ARITHMETIC[arguments[2]] if kernel is cuda_series.arithmetic else kernel.__name__)
        launch(kernel, items, *arguments)

    launch, values = cuda_rows.launch, {"n": np.array([2.0, 7.0, 200.0])}
    with loops_from(0), patch.object(cuda_rows, "launch", watched), patch.object(cuda_rows, "_LAUNCH_STEPS", 180):
        for node in nodes:
            plan = Plan([root := oriented(node if node.op is Op.CALL else expand(node))])
            rows = plan.peak_rows({"n": 3})
            on_cpu, on_gpu = (
                Signals(bars, plan, rows, Progress()),
                cuda_rows.GpuRows(task, SimpleNamespace(plan=plan, rows=rows)),
            )
            expected, at = on_cpu.compute(values)[root], on_gpu.runner.compute(values)[root]
            np.testing.assert_array_equal(on_gpu._series.copy_to_host()[at], on_cpu.series[expected], str(node))
    wanted = {*cuda_series.ARITHMETIC, "choose", *(f"indicator_{name}" for name in cuda_series.LOOPS)}
    return {"missed": sorted(wanted - ran), "ran": len(ran)}


def random_rules(count):
    """How many trades random grids made, once the GPU has given every sum that the CPU gives."""
    trades = 0
    for seed in range(int(count)):
        rng = random.Random(seed)
        rule = replace(parse(random_rule(rng, "1h")), capital=rng.choice((100.0, 10_000.0)))
        bars = random_bars(rng, rng.choice((130, 300, 520)), seed % 2, swing=rng.choice((0.006, 0.05)))
        costs = Costs(5, seed % 3, TICK, 0.0001)
        if seed % 4 == 1:
            costs = replace(costs, point_value=5, fee_per_unit=0.1, long_carry_bps=900, short_carry_bps=2500)
            bars = replace(bars, dividends=bars.close * 0.005 * (np.arange(len(bars)) % 40 == 0))
        engine, grid = Engine(rule, bars, rng.choice((0, 70)), costs), Grid.whole(rule)
        expected = gathered(grid, engine.sweep(grid))
        with (
            patch("arenalab.engine.backends.cuda_rows._FIRST_SLICE_BARS", 64 if seed % 3 else 8192),
            loops_from(seed % 2 * 3),
        ):
            found = gathered(grid, engine.sweep(grid, rng.choice((None, 1, 60_000)), "cuda"))
        np.testing.assert_array_equal(found, expected, rule.text)
        trades += expected[:, 0].sum()
    return trades


def series_rules(count):
    """The same for rules that choose, remember, and read the calendar and another market."""
    trades = 0
    for seed in range(int(count)):
        script, bars = random_series_case(random.Random(seed), 200)
        engine, grid = Engine(parse(script), bars, 0, Costs(5, 1, TICK, 0.0001)), Grid.whole(parse(script))
        expected = gathered(grid, engine.sweep(grid))
        with loops_from(0):
            np.testing.assert_array_equal(gathered(grid, engine.sweep(grid, None, "cuda")), expected, script)
        trades += expected[:, 0].sum()
    return trades


def slices(seconds_a_bar):
    """The slices of a million bars, on a clock by which each bar takes so long."""
    from arenalab.engine.backends import cuda_rows as cuda

    found, clock = [], SimpleNamespace(now=0.0)
    with patch.object(cuda, "perf_counter", lambda: clock.now):
        for since, until in cuda.timed_slices(10, 1_000_000, 20_000):
            found.append((since, until))
            clock.now += (until - since) * float(seconds_a_bar)
    return found


def operation(home, *devices):
    """The public sweep on each device in turn, in one home."""
    results = []
    for device in devices:
        try:
            arguments = {"script": SCRIPT, "dataset": "DEMO_GOOG:1d", "device": device}
            results.append(Lab(home).call("run_sandbox_sweep", arguments))
        except LabError as error:
            results.append(error.to_json())
    return results


def faulty(home):
    """The same on a GPU that rounds its products differently."""
    from arenalab.engine.backends import cuda_kernels

    cuda_kernels._advance.__globals__["mul"] = lambda a, b: np.nextafter(a * b, 0)
    return operation(home, "cuda", "cpu")


def failing_launches():
    """What each of several sweeps gives when its first launch raises an error, before and after a good start."""
    from arenalab.engine.backends import cuda_rows

    rule = parse(SCRIPT)
    engine, grid = Engine(rule, random_bars(random.Random(0), 130), 0, Costs(5, 0, TICK, 0.0001)), Grid.whole(rule)

    def outcome(error):
        with patch.object(cuda_rows, "launch", side_effect=error, wraps=cuda_rows.launch):
            try:
                return np.array_equal(
                    gathered(grid, engine.sweep(grid, None, "cuda")), gathered(grid, engine.sweep(grid))
                )
            except Exception as raised:
                return f"{type(raised).__name__}: {raised}"

    errors = (MemoryError("busy"), IndexError("a bug"), None)
    return [outcome(error) for error in errors * 2]


def kinds_of_error():
    """For real library errors and for bugs: the code that a sweep gives, if any, and the cause that it keeps."""
    from cuda.core._utils.cuda_utils import CUDAError
    from cuda.pathfinder import DynamicLibNotFoundError
    from numba.core.errors import TypingError
    from numba.cuda.cudadrv import driver, error, nvrtc

    from arenalab.engine.backends import cuda

    kinds = (error.CudaSupportError, error.NvvmError, CUDAError, DynamicLibNotFoundError)
    failures = {kind.__name__: kind("no") for kind in (*kinds, TypingError, RuntimeError, KeyError)}
    failures["CudaAPIError"] = driver.CudaAPIError(2, "CUDA_ERROR_OUT_OF_MEMORY")
    failures["too old a GPU"] = lambda: nvrtc._verify_cc_tuple((2, 0))
    found = {}
    for name, failure in failures.items():
        with patch.object(cuda.cuda, "current_context", side_effect=failure):
            try:
                next(cuda.sweep(None, None))
            except Exception as raised:
                found[name] = [getattr(raised, "code", None), type(raised.__cause__ or raised).__name__]
    return found


def ptx():
    """For each kernel: its target, its products that cannot be fused, and those that are fused or could be."""
    import numba.cuda.dispatcher
    from numba import cuda

    numba.cuda.dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=(7, 5))
    from arenalab.engine.backends.cuda_kernels import SIGNATURES
    from arenalab.engine.backends.cuda_series import LOOPS, indicator

    for name in LOOPS:
        indicator(name)
    found = {}
    for kernel, signature in SIGNATURES.items():
        text, _ = cuda.compile_ptx(kernel, signature, cc=(7, 5))
        lines = [(name, re.findall(r"%fd\d+", rest)) for name, rest in re.findall(r"([a-z.]+)\.f64\s+(%.*);", text)]
        loose = {registers[0] for name, registers in lines if name == "mul"}
        loose |= {registers[0] for name, registers in lines if name == "neg" and loose & set(registers[1:])}
        fused = [each for name, each in lines if name == "fma.rn" or (name in ("add", "sub") and loose & set(each[1:]))]
        target = re.search(r"\.target (\w+)", text)[1]
        found[kernel.__name__] = {"target": target, "kept": text.count("mul.rn.f64"), "fused": fused}
    return found


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
