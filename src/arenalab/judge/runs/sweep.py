"""Runs a grid on training bars and finds its best variants, the leaders.

The sweep gives each variant an estimate of its figure and an upper bound. The leaders by estimate are replayed exactly,
and so is every variant whose upper bound reaches the last of them. Only exact figures are reported or ranked.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from arenalab.core.arrays import Bools, Floats, Ints, Words
from arenalab.core.grid_hashes import HashFormula
from arenalab.core.progress import Progress
from arenalab.engine.run import Engine
from arenalab.ir.fingerprint import hash_formula
from arenalab.ir.grid import Grid
from arenalab.judge.models import Ranking
from arenalab.judge.results import BacktestResult, MarketRun
from arenalab.judge.runs import estimates
from arenalab.judge.runs.estimates import Estimates
from arenalab.judge.runs.pooling import Calendar, combined, with_share_of_capital
from arenalab.judge.runs.time_limit import refuse_slow
from arenalab.judge.startup import announce_engine
from arenalab.judge.universe import Universe
from arenalab.stats.metrics import Metrics

_RUINED_SHARPE = -1e9  # a ruined account has no Sharpe ratio, and ranks below every other
_EXACT: dict[Ranking, Callable[[BacktestResult], float]] = {
    "score": lambda run: run.score,
    "sharpe": lambda run: _RUINED_SHARPE if run.metrics.max_drawdown >= 1 else run.metrics.sharpe or 0.0,
    "net_return": lambda run: run.metrics.net_return,
}
_BATCH = 8
_BOUND_WIDENING = 3.0  # if an exact figure passes its upper bound, all bounds rise by this many times the excess
LONG_HISTORY, _ERROR_MULTIPLE, _SMALLEST_SHARE = 200_000, 4.0, 0.05
POOLED_WHOLE, POOLED_RIVALS = 100, 400  # pooled bounds are rough: replay a small grid whole, a large one in part


@dataclass(frozen=True)
class Leader:
    """One of the best variants, with exact figures. `index` is its place in the grid; `figure` is what it ranks by."""

    index: int
    figure: float
    params: dict[str, float]
    metrics: Metrics
    score: float
    events: int


@dataclass(frozen=True, eq=False)
class GridSweep:
    """A swept grid, with an engine for each market and a hash for each variant. It is not counted yet."""

    engines: list[Engine]
    grid: Grid
    ranking: Ranking
    formula: HashFormula  # which gives the `hashes`
    hashes: Words
    estimates: Estimates
    calendar: Calendar | None
    _winner: dict[int, BacktestResult] = field(default_factory=dict)  # the best variant's run, which callers want next

    @classmethod
    def run(
        cls, universe: Universe, grid: Grid, ranking: Ranking, progress: Progress, device: str = "auto"
    ) -> "GridSweep":
        """Sweep the grid on each market."""
        universe.admit(grid.rule)
        announce_engine(progress)
        share, formula = with_share_of_capital(grid.rule, len(universe.windows)), hash_formula(grid)
        hashes = formula.hashes()
        engines = [Engine(share, *window, progress) for window in universe.inputs]
        refuse_slow(engines, grid, device)

        def report(market: int, done: int) -> None:
            where = f" on market {market + 1} of {len(engines)}" * (len(engines) > 1)
            total = grid.size * len(engines)
            progress.step(market * grid.size + done, total, f"Swept {done:,} of {grid.size:,} variants{where}")

        each = (
            estimates.estimate_grid(one, grid, hashes, ranking, device, partial(report, k), len(engines) > 1)
            for k, one in enumerate(engines)
        )
        if len(engines) == 1:
            return cls(engines, grid, ranking, formula, hashes, next(each), None)
        calendar = Calendar.of([(engine.bars, engine.first) for engine in engines])
        years = ((len(engine.bars) - engine.first) / engine.bars.per_year for engine in engines)
        known = estimates.pooled(zip(each, years, strict=True), ranking, len(calendar.times) / calendar.per_year)
        if grid.size <= POOLED_WHOLE and ranking != "net_return":
            known.upper_bounds[:] = np.inf
        return cls(engines, grid, ranking, formula, hashes, known, calendar)

    @property
    def bars(self) -> int:
        """How many bars are traded."""
        return len(self.calendar.times) if self.calendar else len(self.engines[0].bars) - self.engines[0].first

    def runs(self, indices: list[int]) -> Iterator[BacktestResult]:
        """The exact run of each of these variants."""
        if len(indices) == 1 and indices[0] in self._winner:
            yield self._winner[indices[0]]
            return
        variants = [self.grid.variant(index) for index in indices]
        for values, *replays in zip(variants, *(engine.replay(variants) for engine in self.engines), strict=True):
            legs = [MarketRun(self.engines[0].rule, values, replay) for replay in replays]
            yield combined(self.grid.rule, legs, self.calendar)

    def leaders(self, top: int, among: Bools | None = None, least_events: float = 0) -> list[Leader]:
        """The `top` best variants by their exact figure. Ties go to grid order.

        Only variants marked in `among` that have at least `least_events` independent trades take part.
        """
        allowed = (
            self.estimates.events >= least_events if among is None else among & (self.estimates.events >= least_events)
        )
        found: list[Leader] = []
        exact = self._rank(self._by_estimate(top, allowed).tolist(), found, top, least_events)
        margin, excess, waiting = -1.0, self._excess(exact), np.empty(0, np.int64)
        while not self.calendar or len(exact) < top + POOLED_RIVALS:
            figure, index = (found[-1].figure, found[-1].index) if len(found) == top else (-math.inf, 0)
            if _BOUND_WIDENING * excess > margin:
                margin = _BOUND_WIDENING * excess
                waiting = self._rivals(top, allowed, figure - margin, list(exact))
            upper_bounds = self._upper_bounds(waiting, exact) + margin
            (rivals,) = np.nonzero((upper_bounds > figure) | (upper_bounds == figure) & (waiting < index))
            if not len(rivals):
                break
            self.engines[0].progress.step(1, 1, f"Checking up to {len(rivals):,} close runners-up exactly")
            batch, waiting = waiting[rivals[:_BATCH]].tolist(), np.delete(waiting, rivals[:_BATCH])
            replayed = self._rank(batch, found, top, least_events)
            exact |= replayed
            excess = max(excess, self._excess(replayed))
        return found

    def best_by_estimate(self, among: Bools) -> int:
        """The index of the marked variant with the highest estimate, or 0 if none is marked."""
        return int(np.where(among, self.estimates.figures, -np.inf).argmax())

    def _excess(self, exact: dict[int, float]) -> float:
        """The most by which any of these exact figures passed its upper bound, or 0."""
        return max([0.0, *(figure - self.estimates.upper_bounds[at] for at, figure in exact.items())])

    def _upper_bounds(self, indices: Ints, exact: dict[int, float]) -> Floats:
        """The upper bounds of these variants.

        Heuristic: from 200,000 bars on, where a replay is slow, the bounds shrink to four times the largest relative
        error seen so far. The true best variant may then be missed.
        """
        figures, upper_bounds, tried = self.estimates.figures, self.estimates.upper_bounds, list(exact)
        if self.calendar or self.bars < LONG_HISTORY or len(exact) < _BATCH:
            return upper_bounds[indices]
        room = np.maximum(upper_bounds[tried] - figures[tried], 1e-300)
        used = float((np.abs(np.array([*exact.values()]) - figures[tried]) / room).max())
        share = min(max(_ERROR_MULTIPLE * used, _SMALLEST_SHARE), 1.0)
        return figures[indices] + share * (upper_bounds[indices] - figures[indices])

    def _rank(self, indices: list[int], found: list[Leader], top: int, least_events: float) -> dict[int, float]:
        """Replay variants, keep the best in `found`, and return each one's exact figure."""
        exact = {}
        for index, run in zip(indices, self.runs(indices), strict=True):
            exact[index] = figure = _EXACT[self.ranking](run)
            leads = len(found) < top or (figure, -index) > (found[-1].figure, -found[-1].index)
            if leads and run.events >= least_events:
                found.append(Leader(index, figure, dict(run.values), run.metrics, run.score, run.events))
                found.sort(key=lambda leader: (-leader.figure, leader.index))
                del found[top:]
                if found[0].index == index:
                    self._winner.clear()
                    self._winner[index] = run
        return exact

    def _by_estimate(self, top: int, among: Bools) -> Ints:
        indices = np.flatnonzero(among)
        if len(indices) > top:
            figures = self.estimates.figures[indices]
            indices = indices[figures >= np.partition(figures, -top)[-top]]
        return indices[np.argsort(-self.estimates.figures[indices], kind="stable")][:top]

    def _rivals(self, top: int, among: Bools, least: float, tried: list[int]) -> Ints:
        """Variants whose upper bound reaches `least`, best estimate first. Of those with the same trades, `top` will
        do.
        """
        indices = np.flatnonzero(among & (self.estimates.upper_bounds >= least))
        indices = indices[np.argsort(self.estimates.trade_hash[indices], kind="stable")]
        kinds = self.estimates.trade_hash[indices]
        indices = np.concatenate([indices[:top], indices[top:][kinds[top:] != kinds[:-top]]])
        indices = np.setdiff1d(indices, tried, assume_unique=True)
        return indices[np.lexsort((indices, -self.estimates.figures[indices]))]
