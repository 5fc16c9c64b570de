"""Backtests and sweeps. Each is counted before its result leaves this module."""

from dataclasses import dataclass

from arenalab.core.progress import Progress
from arenalab.ir.fingerprint import variant_hashes
from arenalab.ir.grid import Grid
from arenalab.judge.models import Attempts, Ranking
from arenalab.judge.results import BacktestResult
from arenalab.judge.runs.pooling import run_on
from arenalab.judge.runs.sweep import GridSweep, Leader
from arenalab.judge.startup import load_engine
from arenalab.judge.universe import Universe
from arenalab.ledger.attempts import Pool
from arenalab.ledger.database import Ledger


@dataclass(frozen=True)
class SweepResult:
    leaders: list[Leader]
    best: BacktestResult
    device: str
    attempts: Attempts


def backtest(ledger: Ledger, universe: Universe, single: Grid, progress: Progress) -> tuple[BacktestResult, Attempts]:
    universe.admit(single.rule)
    load_engine(progress)
    run = run_on(single.rule, single.variant(0), universe.windows, progress)
    progress.step(1, 1, "Counting the attempt")
    hashes = variant_hashes(single)
    return run, universe.count(ledger, single.rule, hashes, Pool(hashes, run.blocks))


def sweep(
    ledger: Ledger, universe: Universe, grid: Grid, ranking: Ranking, top: int, device: str, progress: Progress
) -> SweepResult:
    search = GridSweep.run(universe, grid, ranking, progress, device)
    leaders = search.leaders(top)
    (best,) = search.runs([leaders[0].index])
    progress.check()
    return SweepResult(
        leaders, best, search.known.device, universe.count(ledger, grid.rule, search.hashes, search.known.sample)
    )
