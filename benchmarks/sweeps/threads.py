"""Every core against one, by the clock. It needs a machine with nothing else to do."""

import hashlib
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from arenalab.core.threads import thread_count
from benchmarks.sweeps.market import RULES
from benchmarks.sweeps.tables import spread, table, verdict

TARGET = 1.7  # for two threads


def _hashing(threads):
    """Seconds for work that splits perfectly, which shows how free the cores are."""
    began, block = time.perf_counter(), bytes(1 << 20)
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(hashlib.sha512, [block] * 200))
    return time.perf_counter() - began


def report(market, rounds):
    market.sweep(RULES["W4"])  # loads the kernels, and clears any limit on threads
    counts, rows, met = sorted({2, max(2, thread_count())}), [], True
    for name, script in RULES.items():
        walls, control = [], []
        for _ in range(rounds):
            walls.append([market.sweep(script, threads).wall for threads in (1, *counts)])
            control.append(_hashing(1) / _hashing(2))
        gains = [[each[0] / each[k + 1] for each in walls] for k in range(len(counts))]
        good = statistics.median(gains[0]) >= TARGET
        rows.append(
            [name, spread([each[0] for each in walls]), *map(spread, gains), verdict(TARGET, good), spread(control)]
        )
        met &= good
    header = [
        "",
        "seconds on 1 thread",
        *(f"times faster on {count}" for count in counts),
        "target for 2",
        "plain hashing on 2",
    ]
    table(
        f"The whole tool call by the clock: the median of {rounds} rounds, with the lowest and highest.", header, rows
    )
    return met
