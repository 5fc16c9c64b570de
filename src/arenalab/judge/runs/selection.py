"""Chooses a grid's best variant on training bars, and works out what the training gates need to know of it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from arenalab.core.arrays import Bools
from arenalab.core.progress import Progress
from arenalab.ir.expr import Kind
from arenalab.ir.fingerprint import bind
from arenalab.ir.grid import Grid
from arenalab.ir.program import Term
from arenalab.ir.rule import Measure
from arenalab.judge.calendars import longest_memory
from arenalab.judge.limits import Limits
from arenalab.judge.models import Attempts
from arenalab.judge.results import BacktestResult
from arenalab.judge.runs.sweep import GridSweep
from arenalab.judge.thresholds import MOST_OVERFITTING, WANTED_EVENTS
from arenalab.judge.universe import Universe
from arenalab.languages.pine_rules.rule import PineRule
from arenalab.ledger import attempts, tree
from arenalab.ledger.database import Ledger
from arenalab.passes.warmup import warmups
from arenalab.stats.deflated import deflated_sharpe
from arenalab.stats.overfitting import Overfitting, overfitting

_REPLAYS, _QUICK_REPLAYS = 1000, 32  # the most variants that are replayed to find one within the limits
_CLEARLY_HIGHER = 0.1  # in points of score


@dataclass(frozen=True, eq=False)
class BestVariant:
    """A grid's best variant on training bars, not counted yet. `index` is its place in the grid.

    `expected_events` is its independent trades, scaled to the `sealed_bars`. That is 0 if it is `slow_to_warm`: if its
    warm-up, or a wait for a condition as in BARSSINCE, takes more than half of training.
    """

    sweep: GridSweep
    index: int
    run: BacktestResult
    sealed_bars: int
    expected_events: float
    slow_to_warm: bool
    passed_over: bool  # a variant that trades too seldom has a clearly higher estimated score


@dataclass(frozen=True, eq=False)
class SelectedVariant(BestVariant):
    """The best variant once it is counted, set against all attempts on its markets and against its own search.

    Its own search is its grid or research session, the declared attempts, and any other sweep of the same rule.
    `capital_needed` is set if the capital cannot buy one quantity step on any market, at the last training close.
    """

    attempts: Attempts
    deflated_sharpe: float
    overfitting: Overfitting | None
    own_attempts: int
    own_deflated_sharpe: float
    own_overfitting: Overfitting | None
    capital_needed: float | None


class Eligible(NamedTuple):
    """For each variant, whether it is `slow` to warm up, and whether it is not and has the `wanted` events too."""

    slow: Bools
    enough: Bools
    wanted: float


def eligible(sweep: GridSweep, sealed_bars: int) -> Eligible:
    """Which variants may be chosen: those that can expect enough independent trades on the sealed bars."""
    grid = sweep.grid
    slow = np.zeros(grid.size, np.bool_)  # a long warm-up can act as a calendar
    for bars in (engine.bars for engine in sweep.engines):
        warmup = warmups(grid.rule.reads(bars), grid.values, bars)
        slow |= np.broadcast_to(warmup > len(bars) / 2, grid.shape).ravel()
    wanted = WANTED_EVENTS * sweep.bars / sealed_bars if sealed_bars else 1
    return Eligible(slow, ~slow & (sweep.estimates.events >= wanted), wanted)


def best_variant(
    universe: Universe,
    grid: Grid,
    sealed_bars: int,
    progress: Progress,
    quick: bool = False,
    limits: Limits | None = None,
) -> BestVariant:
    """Sweep the grid, and take the best score among the variants that trade enough, or else the one that trades most.

    `quick` trusts the sweep's estimates, and so may take a variant that only nearly ties the best. Its run is exact.
    If that variant breaks the `limits`, it takes the next by estimate that keeps them, if it finds one.
    """
    sweep = GridSweep.run(universe, grid, "score", progress)
    slow, enough, wanted = eligible(sweep, sealed_bars)
    index = int(np.where(slow, 0, sweep.estimates.events).argmax())
    if quick and enough.any():
        index = sweep.best_by_estimate(enough)
    elif enough.any() and (leaders := sweep.leaders(1, ~slow, wanted)):
        index = leaders[0].index
    (run,) = sweep.runs([index])
    if limits and limits.broken_by(run) and not limits.forbids_a_side(grid.rule):
        index, run = _within_limits(sweep, enough, limits, run.years, quick) or (index, run)
    progress.check()
    slow[index] |= longest_memory(run) > 1 / 2
    expected = 0.0 if slow[index] else run.events * sealed_bars / sweep.bars
    figures = sweep.estimates.figures
    passed_over = bool(figures[~enough].max(initial=-np.inf) > figures[index] + _CLEARLY_HIGHER)
    return BestVariant(sweep, index, run, sealed_bars, expected, bool(slow[index]), passed_over)


def _within_limits(
    sweep: GridSweep, among: Bools, limits: Limits, years: float, quick: bool
) -> tuple[int, BacktestResult] | None:
    """The variant with the best estimate that keeps the limits, of so many that are replayed."""
    figures = sweep.estimates.figures
    among = among & (figures > 0)
    if limits.max_trades_per_year:  # no variant has fewer trades than independent ones
        among &= sweep.estimates.events <= limits.max_trades_per_year * years
    indices = np.flatnonzero(among)
    ranked = indices[np.argsort(-figures[indices], kind="stable")][: _QUICK_REPLAYS if quick else _REPLAYS].tolist()
    replayed = zip(ranked, sweep.runs(ranked), strict=True) if ranked else ()
    return next(((index, run) for index, run in replayed if not limits.broken_by(run)), None)


def select(
    ledger: Ledger,
    universe: Universe,
    grid: Grid,
    sealed_bars: int,
    request: str,
    declared: int,
    session: str | None,
    progress: Progress,
) -> SelectedVariant:
    """Find the best variant, count the grid and any `declared` attempts, and compute the deflated Sharpe and PBO."""
    best = best_variant(universe, grid, sealed_bars, progress)
    sweep, hedged = best.sweep, best.run.series.training_hedged().returns
    counted = universe.count(ledger, grid.rule, sweep.hashes, sweep.estimates.sample, request, declared)
    searched = max(universe.attempts_like(ledger, grid.rule), tree.attempts(ledger, session) if session else 0)
    own_attempts = min(searched + declared, counted.total)
    fit = own_fit = _overfitting(best, universe.pool(ledger))
    if fit and not session and min(fit.pbo, fit.loss_share) >= MOST_OVERFITTING:
        own_fit = _overfitting(best, universe.pool(ledger, grid.rule).merged(sweep.estimates.sample))
    return SelectedVariant(
        **vars(best),
        attempts=counted,
        deflated_sharpe=deflated_sharpe(hedged, counted.total),
        overfitting=fit,
        own_attempts=own_attempts,
        own_deflated_sharpe=deflated_sharpe(hedged, own_attempts),
        own_overfitting=own_fit,
        capital_needed=_capital_needed(best.run),
    )


def _overfitting(best: BestVariant, pool: attempts.Pool) -> Overfitting | None:
    """PBO of a pool, with the best variant put into it."""
    chosen = attempts.Pool(best.sweep.hashes[[best.index]], best.run.blocks)
    if chosen.hashes[0] not in pool.hashes:
        pool = chosen.merged(pool.merged(attempts.Pool.empty(), attempts.POOL_SIZE - 1))
    return overfitting(*np.hsplit(pool.blocks, 2))


def _capital_needed(run: BacktestResult) -> float | None:
    """The least capital with which the sealed run, which starts afresh, could trade. None if the rule has as much."""
    if not (shares := _shares_of_equity(run)):
        return None
    one_step = min(leg.bars.close[-1] * leg.replay.costs.qty_step * leg.replay.costs.point_value for leg in run.legs)
    needed = float(one_step) * len(run.legs) / max(*shares, 1e-9)
    return needed if needed > run.rule.capital else None


def _shares_of_equity(run: BacktestResult) -> list[float]:
    """The most of its equity that each kind of entry spends. It is empty if any size is not a fixed share."""
    if isinstance(run.rule, PineRule):
        properties, entries = run.rule.properties, run.rule.entries(run.legs[0].bars)
        by_default = all(each.qty == Term.UNDEFINED for each in entries)
        by_percent = properties["default_qty_type"] == "percent_of_equity"
        return [float(properties["default_qty_value"]) / 100] * (by_default and by_percent)
    shares = []
    for side in run.rule.sides.values():
        if side.size.measure is Measure.UNITS or side.size.value.kind is not Kind.CONSTANT:
            return []
        by_percent = side.size.measure is Measure.PERCENT
        shares.append(bind(side.size.value, run.values).value / 100 if by_percent else run.rule.leverage)
    return shares
