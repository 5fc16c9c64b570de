"""The CUDA back end on a real GPU: its tests, then its speed against every core of the CPU."""

import os
import subprocess
import sys
from pathlib import Path

from arenalab import LabError
from benchmarks.sweeps.market import RULES
from benchmarks.sweeps.scale import SCRIPT
from benchmarks.sweeps.tables import spread, table


def report(market, rounds):
    try:
        first = market.sweep(RULES["W1"], device="cuda")
    except LabError as error:
        raise SystemExit(str(error)) from error
    tests = [sys.executable, "-m", "pytest", "-n", "0", "-q", "tests/engine/test_cuda.py"]
    passed = not subprocess.run(
        tests, cwd=Path(__file__).parents[2], env={**os.environ, "ARENALAB_TEST_GPU": "1"}
    ).returncode
    rows = []
    for name, script in {**RULES, "100,000 crossing averages": SCRIPT.format(119, 2019)}.items():
        pairs = [(market.sweep(script), market.sweep(script, device="cuda")) for _ in range(rounds)]
        same = all(cpu.result["top"] == gpu.result["top"] for cpu, gpu in pairs)
        seconds = (spread([each.wall for each in side]) for side in zip(*pairs, strict=True))
        rows.append([name, *seconds, spread([cpu.wall / gpu.wall for cpu, gpu in pairs]), "yes" if same else "NO"])
        passed &= same
    caption = f"The whole tool call by the clock. The first on the GPU, which compiles, took {first.wall:.1f} s."
    table(caption, ["", "seconds on the CPU", "seconds on the GPU", "times faster", "same leaders"], rows)
    return passed
