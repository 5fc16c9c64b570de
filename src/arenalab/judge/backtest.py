"""Backtests and sweeps on training bars. Each is counted before its result leaves this module."""

from dataclasses import dataclass

from arenalab.core.errors import Note
from arenalab.core.progress import Progress
from arenalab.ir.fingerprint import variant_hashes
from arenalab.ir.grid import Grid
from arenalab.judge import references
from arenalab.judge.models import Attempts, Ranking, ScoreGrid
from arenalab.judge.report_data import score_grid
from arenalab.judge.results import BacktestResult
from arenalab.judge.runs.pooling import run_markets
from arenalab.judge.runs.sweep import GridSweep, Leader
from arenalab.judge.startup import announce_engine
from arenalab.judge.universe import Universe
from arenalab.ledger.attempts import Pool
from arenalab.ledger.database import Ledger


@dataclass(frozen=True)
class SweepResult:
    """A sweep's best variants in order, the first one's whole run, the map around it, and the device used."""

    leaders: list[Leader]
    best: BacktestResult
    heat: ScoreGrid | None
    device: str
    attempts: Attempts
    warnings: list[Note]


def backtest(ledger: Ledger, universe: Universe, single: Grid, progress: Progress) -> tuple[BacktestResult, Attempts]:
    """Run the grid's only variant, and count it as an attempt."""
    universe.admit(single.rule)
    universe = references.for_rules(ledger, universe, single.rule)
    announce_engine(progress)
    run = run_markets(single.rule, single.variant(0), universe.inputs, progress)
    progress.step(1, 1, "Counting the attempt")
    hashes = variant_hashes(single)
    return run, universe.count(ledger, single.rule, hashes, Pool(hashes, run.blocks))


def sweep(
    ledger: Ledger, universe: Universe, grid: Grid, ranking: Ranking, top: int, device: str, progress: Progress
) -> SweepResult:
    """Run every variant of the grid, count them all, and return the `top` best by `ranking`."""
    universe = references.for_rules(ledger, universe, grid.rule)
    swept = GridSweep.run(universe, grid, ranking, progress, device)
    leaders = swept.leaders(top)
    (best,) = swept.runs([leaders[0].index])
    progress.check()
    counted = universe.count(ledger, grid.rule, swept.hashes, swept.estimates.sample)
    heat = score_grid(swept, leaders[0].index)
    return SweepResult(leaders, best, heat, swept.estimates.device, counted, list(swept.estimates.warnings))
