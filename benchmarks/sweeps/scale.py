"""Ten times the bars or the variants, on made-up bars and every core. Each sweep has a process of its own."""

import multiprocessing
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from arenalab import Lab
from benchmarks.sweeps.market import Market
from benchmarks.sweeps.tables import figure, table, verdict

MOST_GROWTH = 12
# Bars, then how many quick and slow averages, the most gigabytes, and the row to compare with.
CASES = [
    (50_000, (100, 100), None, None),
    (500_000, (100, 100), None, 0),
    (50_000, (100, 1000), None, 0),
    (50_000, (1000, 1000), 1, 2),
    (500_000, (10, 100), None, None),
    (5_000_000, (10, 100), 2, 4),
]
# One unit a trade on a large account, so that no variant runs out of money and stops early.
SCRIPT = """strategy "Scale"
capital: 100000000
params:
    quick: min=20 max={} step=1
    slow: min=1020 max={} step=1
entry:
    condition: SMA(quick) crosses above SMA(slow)
    size: 1 units
short_entry:
    condition: SMA(quick) crosses below SMA(slow)
    size: 1 units
exit:
    signal_exit: off
"""


def report(market, rounds):
    return scaled(market, CASES, lambda quick, slow: SCRIPT.format(19 + quick, 1019 + slow), "Two crossing averages")


def scaled(market, cases, script_of, title):
    """Print the table for these cases. `script_of` takes the number of values of each of two params."""
    markets, seconds, rows, met = {}, [], [], True
    for bars, (quick, slow), most_gigabytes, smaller in cases:
        markets[bars] = markets.get(bars) or Market.of(market.home.parent, count=bars)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            script = script_of(quick, slow)
            cpu, gigabytes = pool.submit(_measure, markets[bars], script).result()
        seconds.append(cpu)
        growth, memory = "", f"{gigabytes:.2f}"
        if smaller is not None:
            times = cpu / seconds[smaller]
            growth = f"{figure(times)} times row {smaller + 1} ({verdict(MOST_GROWTH, times <= MOST_GROWTH)})"
            met &= times <= MOST_GROWTH
        if most_gigabytes:
            memory += f" ({verdict(most_gigabytes, gigabytes < most_gigabytes)})"
            met &= gigabytes < most_gigabytes
        rows.append([len(seconds), f"{bars:,}", f"{quick * slow:,}", figure(cpu), growth, memory])
    header = ["row", "bars", "variants", "CPU seconds", "growth", "peak GB"]
    table(f"{title} on made-up bars, with every core.", header, rows)
    return met


def _measure(market, script):
    """The least CPU seconds of three runs, and the peak memory in GB."""
    Lab(market.home).warm_up()
    return min(market.sweep(script).cpu for _ in range(3)), _peak_bytes() / 1e9


def _peak_bytes():
    """Linux's `ru_maxrss` would start from the parent's peak."""
    if sys.platform == "linux":
        return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text("utf-8"))[1])
    if sys.platform == "win32":
        import psutil

        return psutil.Process().memory_info().peak_wset
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
