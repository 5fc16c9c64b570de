"""One variant on several markets as one run: each trades an equal share of the capital, on a shared calendar."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from arenalab.core.arrays import Floats, Ints
from arenalab.core.bars import Bars, Costs
from arenalab.core.periods import period_starts
from arenalab.core.progress import Progress
from arenalab.engine.fast.results import EVENT_GAP
from arenalab.ir.rule import Rule
from arenalab.judge.results import BacktestResult, MarketRun
from arenalab.judge.runs.single import run_market
from arenalab.stats.pooling import PooledReturns


def share_of(rule: Rule, markets: int) -> Rule:
    """The rule as one of so many markets trades it."""
    return replace(rule, capital=rule.capital / markets)


@dataclass(frozen=True, eq=False)
class Calendar:
    """One step for each period of the longest timeframe in which some market has a bar.

    `steps` has the step of each bar of each market's window. Only a window's first bar can be in step 0.
    """

    times: Ints
    steps: list[Ints]
    per_year: float

    @classmethod
    def of(cls, windows: Sequence[tuple[Bars, int]]) -> "Calendar":
        timeframe = max(bars.timeframe for bars, _ in windows)
        own = [bars.time[first:] for bars, first in windows]
        every = np.sort(np.concatenate(own))
        times = every[np.unique(period_starts(every, timeframe), return_index=True)[1]]
        times = times if len(times) > 1 else every[[0, -1]]
        steps = [np.maximum(np.searchsorted(times, each, "right") - 1, np.arange(len(each)) > 0) for each in own]
        return cls(times, steps, timeframe.per_year(times))

    def summed(self, curves: Iterable[Floats]) -> Floats:
        """The sum of the markets' curves, each at its latest value. Before its first bar, a market holds cash."""
        total = np.zeros(len(self.times))
        for curve, steps in zip(curves, self.steps, strict=True):
            total += curve[np.maximum(np.cumsum(np.bincount(steps, minlength=len(total))) - 1, 0)]
        return total


@dataclass(frozen=True, eq=False)
class PooledResult(BacktestResult):
    """`rule` has the whole capital. The shares are never rebalanced."""

    rule: Rule
    values: Mapping[str, float]
    runs: Sequence[MarketRun]
    calendar: Calendar

    @property
    def legs(self) -> Sequence[MarketRun]:
        return self.runs

    @property
    def times(self) -> Ints:
        return self.calendar.times

    @property
    def per_year(self) -> float:
        return self.calendar.per_year

    @cached_property
    def equity(self) -> Floats:
        return self.calendar.summed(run.equity for run in self.runs)

    @cached_property
    def market(self) -> Floats:
        return self.calendar.summed(run.market / run.market[0] for run in self.runs)

    @cached_property
    def returns(self) -> PooledReturns:
        steps = [each[1:] - 1 for each in self.calendar.steps]
        return PooledReturns([run.returns for run in self.runs], steps, len(self.times) - 1)

    @cached_property
    def events(self) -> int:
        """By time: markets that enter together make one bet."""
        entered = (
            steps[run.replay.entry_bars - run.first] for run, steps in zip(self.runs, self.calendar.steps, strict=True)
        )
        count, last = 0, -EVENT_GAP
        for step in np.unique(np.concatenate(list(entered))).tolist():
            if step - last >= EVENT_GAP:
                count, last = count + 1, step
        return count


def together(rule: Rule, runs: Sequence[MarketRun], calendar: Calendar | None = None) -> BacktestResult:
    if len(runs) == 1:
        return runs[0]
    return PooledResult(rule, runs[0].values, runs, calendar or Calendar.of([(run.bars, run.first) for run in runs]))


def run_on(
    rule: Rule, values: Mapping[str, float], windows: Sequence[tuple[Bars, int, Costs]], progress: Progress
) -> BacktestResult:
    """One variant on each market's bars, from the position of its window's first bar, at its costs."""
    share = share_of(rule, len(windows))
    return together(rule, [run_market(share, values, *window, progress) for window in windows])
