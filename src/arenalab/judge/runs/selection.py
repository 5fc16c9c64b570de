"""The choice on training: one variant, and all that the training gates need to know of it."""

from dataclasses import dataclass

import numpy as np

from arenalab.core.progress import Progress
from arenalab.ir.grid import Grid
from arenalab.judge.models import Attempts
from arenalab.judge.results import BacktestResult
from arenalab.judge.runs.sweep import GridSweep
from arenalab.judge.thresholds import WANTED_EVENTS
from arenalab.judge.universe import Universe
from arenalab.ledger import attempts
from arenalab.ledger.database import Ledger
from arenalab.passes.warmup import warmups
from arenalab.stats.deflated import deflated_sharpe
from arenalab.stats.overfitting import Overfitting, overfitting


@dataclass(frozen=True, eq=False)
class BestVariant:
    """A grid's best variant on training. It is not counted yet."""

    search: GridSweep
    index: int
    run: BacktestResult
    sealed_bars: int
    expected_events: float
    slow_to_warm: bool


@dataclass(frozen=True, eq=False)
class Selection(BestVariant):
    attempts: Attempts
    deflated_sharpe: float
    overfitting: Overfitting | None


def pick(universe: Universe, grid: Grid, sealed_bars: int, progress: Progress, quick: bool = False) -> BestVariant:
    """Sweep, and take the best score among variants that expect enough sealed events, else the most events.

    `quick` trusts the sweep's estimates to name the best, which may then be a near tie. Its run is exact all the same.
    """
    search = GridSweep.run(universe, grid, "score", progress)
    slow = np.zeros(grid.size, np.bool_)  # a long warm-up can act as a calendar
    for trial in universe.trials:
        warmup = warmups(grid.rule.expressions(), grid.values, trial.bars)
        slow |= np.broadcast_to(warmup > len(trial.bars) / 2, grid.shape).ravel()
    events = np.where(slow, 0, search.known.events)
    wanted = WANTED_EVENTS * search.bars / sealed_bars if sealed_bars else 1
    index, enough = int(events.argmax()), events >= wanted
    if quick and enough.any():
        index = int(np.where(enough, search.known.figures, -np.inf).argmax())
    elif enough.any() and (leaders := search.leaders(1, enough, wanted)):
        index = leaders[0].index
    (run,) = search.runs([index])
    progress.check()
    expected = 0.0 if slow[index] else run.events * sealed_bars / search.bars
    return BestVariant(search, index, run, sealed_bars, expected, bool(slow[index]))


def choose(
    ledger: Ledger, universe: Universe, grid: Grid, request: str, declared: int, progress: Progress
) -> Selection:
    """Pick, count, and set the pick against all that has been tried on the markets."""
    picked = pick(universe, grid, universe.sealed_bars(ledger), progress)
    search = picked.search
    counted = universe.count(ledger, grid.rule, search.hashes, search.known.sample, request, declared)
    chosen, pool = attempts.Pool(search.hashes[[picked.index]], picked.run.blocks), universe.pool(ledger)
    if chosen.hashes[0] not in pool.hashes:
        pool = chosen.merged(pool.merged(attempts.Pool.empty(), attempts.POOL_SIZE - 1))
    return Selection(
        **vars(picked),
        attempts=counted,
        deflated_sharpe=deflated_sharpe(picked.run.returns.scored()[1], counted.total),
        overfitting=overfitting(*np.hsplit(pool.blocks, 2)),
    )
