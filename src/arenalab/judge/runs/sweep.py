"""Runs a grid on training bars and finds its leaders.

The sweep gives each variant an estimate of its figure and a ceiling. The leaders by estimate are replayed exactly, and
so is every variant whose ceiling reaches the last of them. Only exact figures are ever reported or ranked.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from arenalab.core.arrays import Bools, Floats, Ints, Words
from arenalab.core.progress import Progress
from arenalab.engine.run import Engine
from arenalab.ir.fingerprint import variant_hashes
from arenalab.ir.grid import Grid
from arenalab.judge.models import Ranking
from arenalab.judge.results import BacktestResult, MarketRun
from arenalab.judge.runs import estimates
from arenalab.judge.runs.estimates import Estimates
from arenalab.judge.runs.pooling import Calendar, share_of, together
from arenalab.judge.startup import load_engine
from arenalab.judge.universe import Universe
from arenalab.stats.metrics import Metrics

_EXACT: dict[Ranking, Callable[[BacktestResult], float]] = {
    "score": lambda run: run.score,
    "sharpe": lambda run: run.metrics.sharpe or 0.0,
    "net_return": lambda run: run.metrics.net_return,
}
_BATCH = 8
_WIDENING = 3.0  # if an exact figure passes its ceiling, all ceilings rise by so many times as much
LONG_HISTORY, _CAUTION, _LEAST_ROOM = 200_000, 4.0, 0.05
POOLED_WHOLE, POOLED_RIVALS = 100, 400  # pooled ceilings are rough: a small grid is replayed whole, a large one in part


@dataclass(frozen=True)
class Leader:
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
    hashes: Words
    known: Estimates
    calendar: Calendar | None
    _winner: dict[int, BacktestResult] = field(
        default_factory=dict
    )  # the last leader found, which callers ask for next

    @classmethod
    def run(
        cls, universe: Universe, grid: Grid, ranking: Ranking, progress: Progress, device: str = "auto"
    ) -> "GridSweep":
        universe.admit(grid.rule)
        load_engine(progress)
        share, hashes = share_of(grid.rule, len(universe.trials)), variant_hashes(grid)
        engines = [Engine(share, *window, progress) for window in universe.windows]

        def report(market: int, done: int) -> None:
            where = f" on market {market + 1} of {len(engines)}" * (len(engines) > 1)
            total = grid.size * len(engines)
            progress.step(market * grid.size + done, total, f"Swept {done:,} of {grid.size:,} variants{where}")

        each = (
            estimates.swept(one, grid, hashes, ranking, device, partial(report, k)) for k, one in enumerate(engines)
        )
        if len(engines) == 1:
            return cls(engines, grid, ranking, hashes, next(each), None)
        calendar = Calendar.of([(engine.bars, engine.first) for engine in engines])
        years = ((len(engine.bars) - engine.first) / engine.bars.per_year for engine in engines)
        known = estimates.pooled(zip(each, years, strict=True), ranking, len(calendar.times) / calendar.per_year)
        if grid.size <= POOLED_WHOLE and ranking != "net_return":
            known.ceilings[:] = np.inf
        return cls(engines, grid, ranking, hashes, known, calendar)

    @property
    def bars(self) -> int:
        """The length of the window."""
        return len(self.calendar.times) if self.calendar else len(self.engines[0].bars) - self.engines[0].first

    def runs(self, indices: list[int]) -> Iterator[BacktestResult]:
        if len(indices) == 1 and indices[0] in self._winner:
            yield self._winner[indices[0]]
            return
        variants = [self.grid.variant(index) for index in indices]
        for values, *replays in zip(variants, *(engine.replay(variants) for engine in self.engines), strict=True):
            legs = [MarketRun(self.engines[0].rule, values, replay) for replay in replays]
            yield together(self.grid.rule, legs, self.calendar)

    def leaders(self, top: int, among: Bools | None = None, least_events: float = 0) -> list[Leader]:
        """The best variants by their exact figure, of those with so many events. Ties go to grid order."""
        allowed = self.known.events >= least_events if among is None else among & (self.known.events >= least_events)
        found: list[Leader] = []
        exact = self._rank(self._by_estimate(top, allowed).tolist(), found, top, least_events)
        margin, waiting = -1.0, np.empty(0, np.int64)
        while not self.calendar or len(exact) < top + POOLED_RIVALS:
            figure, index = (found[-1].figure, found[-1].index) if len(found) == top else (-math.inf, 0)
            excess = max([0.0, *(each - self.known.ceilings[at] for at, each in exact.items())])
            if _WIDENING * excess > margin:
                margin = _WIDENING * excess
                waiting = self._rivals(top, allowed, figure - margin, list(exact))
            ceilings = self._ceilings(waiting, exact) + margin
            (rivals,) = np.nonzero((ceilings > figure) | (ceilings == figure) & (waiting < index))
            if not len(rivals):
                break
            self.engines[0].progress.step(1, 1, f"Replaying the leaders' rivals: {len(rivals):,} at most")
            batch, waiting = waiting[rivals[:_BATCH]].tolist(), np.delete(waiting, rivals[:_BATCH])
            exact |= self._rank(batch, found, top, least_events)
        return found

    def _ceilings(self, indices: Ints, exact: dict[int, float]) -> Floats:
        """A ceiling allows for errors that all point one way, and so grows with the history; true errors do not.

        On a long one, where each replay is dear, the room is cut to a multiple of the most that replays have used.
        """
        figures, ceilings, tried = self.known.figures, self.known.ceilings, list(exact)
        if self.calendar or self.bars < LONG_HISTORY or len(exact) < _BATCH:
            return ceilings[indices]
        room = np.maximum(ceilings[tried] - figures[tried], 1e-300)
        used = float((np.abs(np.array([*exact.values()]) - figures[tried]) / room).max())
        share = min(max(_CAUTION * used, _LEAST_ROOM), 1.0)
        return figures[indices] + share * (ceilings[indices] - figures[indices])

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
            figures = self.known.figures[indices]
            indices = indices[figures >= np.partition(figures, -top)[-top]]
        return indices[np.argsort(-self.known.figures[indices], kind="stable")][:top]

    def _rivals(self, top: int, among: Bools, least: float, tried: list[int]) -> Ints:
        """Variants whose ceiling reaches `least`, by falling estimate. Of those alike, the first `top` will do."""
        indices = np.flatnonzero(among & (self.known.ceilings >= least))
        indices = indices[np.argsort(self.known.trade_hash[indices], kind="stable")]
        kinds = self.known.trade_hash[indices]
        indices = np.concatenate([indices[:top], indices[top:][kinds[top:] != kinds[:-top]]])
        indices = np.setdiff1d(indices, tried, assume_unique=True)
        return indices[np.lexsort((indices, -self.known.figures[indices]))]
