"""Refuses a sweep of Pine that would take too long. One variant of a script may take a microsecond or a second."""

import math
import time

from arenalab.core.errors import Code, LabError
from arenalab.core.threads import thread_count
from arenalab.engine.run import Engine
from arenalab.ir.grid import Grid

MOST_SECONDS = 1800
_CLUSTER_THREADS = 256  # assumed, since a cluster's size may change
_UNTIMED = 32  # a grid this small is never refused
_SAMPLE = 4


def refuse_slow(engines: list[Engine], grid: Grid, device: str) -> None:
    """Time a few variants from the middle of the grid on the first market, and scale that up. Nothing is shown."""
    if grid.rule.language != "pine" or grid.size <= _UNTIMED:
        return
    longest = grid.shape.index(max(grid.shape))
    sample = grid.box([slice(n // 2, n // 2 + (_SAMPLE if k == longest else 1)) for k, n in enumerate(grid.shape)])
    threads = _CLUSTER_THREADS if device == "dask" else thread_count()
    markets = sum(len(each.bars) for each in engines) / len(engines[0].bars)
    seconds = math.inf
    for _ in range(2):  # the first may load the compiled code
        began = time.perf_counter()
        list(engines[0].sweep(sample))
        seconds = min(seconds, (time.perf_counter() - began) / sample.size * grid.size * markets / threads)
        if seconds <= MOST_SECONDS:
            return
    raise LabError(
        Code.SWEEP_TOO_LARGE,
        f"The {grid.size:,} variants would take about {seconds / 60:,.0f} minutes, and a sweep of Pine may take "
        f"{MOST_SECONDS // 60}.",
        f"Use larger steps or fewer ranges, for up to about {max(_UNTIMED, int(grid.size * MOST_SECONDS / seconds)):,} "
        "variants. A smaller grid is also easier to prove.",
    )
