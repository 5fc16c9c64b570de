"""What the CPU still does in a CUDA sweep. It needs no GPU: launches do nothing, and the sums come from the CPU."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from types import SimpleNamespace
from unittest.mock import patch

from benchmarks.sweeps.market import RULES
from benchmarks.sweeps.scale import SCRIPT
from benchmarks.sweeps.tables import spread, table, verdict

MOST_PERCENT = 5
LARGE = "100,000 crossing averages"
CARD_BYTES = 8 << 30


def report(market, rounds):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        shares = pool.submit(_shares, market, rounds).result()
    good = sorted(shares[LARGE])[rounds // 2] < MOST_PERCENT
    rows = [[name, spread(each), verdict(MOST_PERCENT, good) if name == LARGE else ""] for name, each in shares.items()]
    table("The CPU time of a CUDA sweep, in percent of the same sweep on one core.", ["", "percent", "target"], rows)
    return good


def _shares(market, rounds):
    os.environ["NUMBA_ENABLE_CUDASIM"] = "1"  # a copy in memory then stands for each transfer
    from arenalab.engine.backends import cpu, cuda, cuda_rows
    from arenalab.engine.fast.results import Sums
    from arenalab.engine.fast.tiling import gathered

    known, on_gpu = {}, cuda._sweep

    def without_launches(task, grid, tile_bytes):
        if grid.rule.text not in known:
            known[grid.rule.text] = gathered(grid, cpu.sweep(task, grid, 1)).reshape(*grid.shape, -1)
        for box, sums in on_gpu(task, grid, tile_bytes):
            yield box, Sums(known[grid.rule.text][box].reshape(sums.rows.shape))

    card = SimpleNamespace(get_memory_info=lambda: SimpleNamespace(free=CARD_BYTES))
    cuda.started.set()
    shares = {}
    with (
        patch.object(cuda, "_sweep", without_launches),
        patch.object(cuda_rows, "launch", lambda *arguments: None),
        patch.object(cuda.cuda, "current_context", lambda: card),
    ):
        for name, script in {**RULES, LARGE: SCRIPT.format(119, 2019)}.items():
            market.sweep(script, device="cuda")
            pairs = [(market.sweep(script, device="cuda"), market.sweep(script, threads=1)) for _ in range(rounds)]
            shares[name] = [100 * host.cpu / whole.cpu for host, whole in pairs]
    return shares
