"""From the start of `arenalab mcp` to its first answers, with nothing compiled and then on another new home."""

import json
import os
import subprocess
import sys
import tempfile
import time

import psutil

from benchmarks import first_release
from benchmarks.sweeps.tables import figure, table, verdict

LEAST_RATIO = 2.5
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "benchmark", "version": "1"}}
SCRIPT = 'strategy "Start"\nentry:\n    condition: {}\nexit:\n    timeout: 10\n'
STEPS = {
    "start to the tool list": None,
    "start to a first backtest": "close crosses above SMA(20)",
    "then a backtest of a new rule": "ADX(14) > 20 and close > SUPERTREND(3, 10) and MEDIAN(9) > HMA(30)",
}


def report(market, rounds):
    with tempfile.TemporaryDirectory(dir=market.home.parent) as folder:
        new, used = (_session(f"{folder}/{name}", f"{folder}/compiled") for name in ("first", "second"))
        old = _session(f"{folder}/old", f"{folder}/old-compiled", PYTHONPATH=first_release.source(folder))
    rows = [
        [step, *(f"{wall:.2f} ({cpu:.2f})" for wall, cpu in timings)]
        for step, *timings in zip(STEPS, new, used, old, strict=True)
    ]
    sooner = old[1][0] / new[1][0]
    good = sooner >= LEAST_RATIO
    rows.append(["the first backtest, times sooner", f"{figure(sooner)} (target {verdict(LEAST_RATIO, good)})", "", ""])
    table(
        "Seconds by the clock, and of CPU time in brackets, over MCP on stdio.",
        ["", "nothing compiled", "a second new home", "the first release, nothing compiled"],
        rows,
    )
    return good


def _session(home, compiled, **variables):
    environment = {**os.environ, "NUMBA_CACHE_DIR": compiled, **variables}
    command, began, timings = [sys.executable, "-m", "arenalab", "mcp"], time.perf_counter(), []
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, env={**environment, "ARENALAB_HOME": home}, **pipes) as server:
        _ask(server, "initialize", HELLO)
        print(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}), file=server.stdin, flush=True)
        for condition in STEPS.values():
            if condition:
                arguments = {"script": SCRIPT.format(condition), "dataset": "DEMO_AAPL:1d"}
                _ask(server, "tools/call", {"name": "run_sandbox_backtest", "arguments": arguments})
            else:
                _ask(server, "tools/list", {})
            process = psutil.Process(server.pid)  # on Windows, a virtual environment's Python is a launcher
            cpu = sum(sum(each.cpu_times()[:2]) for each in (process, *process.children()))
            timings.append((time.perf_counter() - began, cpu))
    listed, first, second = timings
    return listed, first, (second[0] - first[0], second[1] - first[1])


def _ask(server, method, params):
    print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), file=server.stdin, flush=True)
    while "id" not in (answer := json.loads(server.stdout.readline())):
        pass
    if "error" in answer or answer["result"].get("isError"):
        raise SystemExit(f"{method} failed: {answer}")
