"""Chooses a grid's best variant on training bars, and works out what the training gates need to know of it."""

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
    """A grid's best variant on training bars, not counted yet. `index` is its place in the grid.

    `expected_events` is its independent trades, scaled to the `sealed_bars`. That is 0 if it is `slow_to_warm`: if its
    warm-up takes more than half of training.
    """

    sweep: GridSweep
    index: int
    run: BacktestResult
    sealed_bars: int
    expected_events: float
    slow_to_warm: bool


@dataclass(frozen=True, eq=False)
class SelectedVariant(BestVariant):
    """The best variant once it is counted, set against all attempts on its markets."""

    attempts: Attempts
    deflated_sharpe: float
    overfitting: Overfitting | None


def best_variant(
    universe: Universe, grid: Grid, sealed_bars: int, progress: Progress, quick: bool = False
) -> BestVariant:
    """Sweep the grid, and take the best score among the variants that trade enough, or else the one that trades most.

    `quick` trusts the sweep's estimates, and so may take a variant that only nearly ties the best. Its run is exact.
    """
    sweep = GridSweep.run(universe, grid, "score", progress)
    slow = np.zeros(grid.size, np.bool_)  # a long warm-up can act as a calendar
    for window in universe.windows:
        warmup = warmups(grid.rule.expressions(), grid.values, window.bars)
        slow |= np.broadcast_to(warmup > len(window.bars) / 2, grid.shape).ravel()
    events = np.where(slow, 0, sweep.estimates.events)
    wanted = WANTED_EVENTS * sweep.bars / sealed_bars if sealed_bars else 1
    index, enough = int(events.argmax()), events >= wanted
    if quick and enough.any():
        index = int(np.where(enough, sweep.estimates.figures, -np.inf).argmax())
    elif enough.any() and (leaders := sweep.leaders(1, ~slow, wanted)):
        index = leaders[0].index
    (run,) = sweep.runs([index])
    progress.check()
    expected = 0.0 if slow[index] else run.events * sealed_bars / sweep.bars
    return BestVariant(sweep, index, run, sealed_bars, expected, bool(slow[index]))


def select(
    ledger: Ledger, universe: Universe, grid: Grid, request: str, declared: int, progress: Progress
) -> SelectedVariant:
    """Find the best variant, count the grid and any `declared` attempts, and compute the deflated Sharpe and PBO."""
    best = best_variant(universe, grid, universe.sealed_bars(ledger), progress)
    sweep = best.sweep
    counted = universe.count(ledger, grid.rule, sweep.hashes, sweep.estimates.sample, request, declared)
    chosen, pool = attempts.Pool(sweep.hashes[[best.index]], best.run.blocks), universe.pool(ledger)
    if chosen.hashes[0] not in pool.hashes:
        pool = chosen.merged(pool.merged(attempts.Pool.empty(), attempts.POOL_SIZE - 1))
    return SelectedVariant(
        **vars(best),
        attempts=counted,
        deflated_sharpe=deflated_sharpe(best.run.series.training_hedged().returns, counted.total),
        overfitting=overfitting(*np.hsplit(pool.blocks, 2)),
    )
