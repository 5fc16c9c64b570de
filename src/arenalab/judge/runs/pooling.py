"""Runs one variant on several markets as one account. Each market trades an equal share of the capital."""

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
from arenalab.judge.training_window import RunInput
from arenalab.stats.pooling import PooledReturns


def with_share_of_capital(rule: Rule, markets: int) -> Rule:
    """The rule with the capital that one of this many markets gets."""
    return replace(rule, capital=rule.capital / markets)


@dataclass(frozen=True, eq=False)
class Calendar:
    """The time axis that several markets share: a step for each period of the longest timeframe that has a bar.

    `times` has when each step begins. `steps` has, for each market, the step of each of its traded bars. Only a
    market's first traded bar can be in step 0.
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
    """One variant's run on several markets. `rule` has the whole capital, and the shares are never rebalanced."""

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

    @property
    def coverage(self) -> list[float]:
        return [int(steps[-1] - steps[0] + 1) / len(self.times) for steps in self.calendar.steps]

    @cached_property
    def equity(self) -> Floats:
        return self.calendar.summed(run.equity for run in self.runs)

    @cached_property
    def market(self) -> Floats:
        return self.calendar.summed(run.market / run.market[0] for run in self.runs)

    @cached_property
    def series(self) -> PooledReturns:
        steps = [each[1:] - 1 for each in self.calendar.steps]
        return PooledReturns([run.series for run in self.runs], steps, len(self.times) - 1)

    @cached_property
    def events(self) -> int:
        """Independent trades by time: markets that enter together count as one."""
        entered = (
            steps[run.replay.opening_bars - run.first]
            for run, steps in zip(self.runs, self.calendar.steps, strict=True)
        )
        count, last = 0, -EVENT_GAP
        for step in np.unique(np.concatenate(list(entered))).tolist():
            if step - last >= EVENT_GAP:
                count, last = count + 1, step
        return count


def combined(rule: Rule, runs: Sequence[MarketRun], calendar: Calendar | None = None) -> BacktestResult:
    """The markets' runs as one result. With one market, that is its run itself."""
    if len(runs) == 1:
        return runs[0]
    return PooledResult(rule, runs[0].values, runs, calendar or Calendar.of([(run.bars, run.first) for run in runs]))


def run_markets(
    rule: Rule, values: Mapping[str, float], windows: Sequence[RunInput], progress: Progress
) -> BacktestResult:
    """Run one variant on each market, with an equal share of the capital."""
    share = with_share_of_capital(rule, len(windows))
    return combined(rule, [run_market(share, values, *window, progress) for window in windows])


def rerun(
    run: BacktestResult, rules: Sequence[Rule] | None = None, costs: Sequence[Costs] | None = None
) -> BacktestResult:
    """The same variant on the same bars, with other `rules` or `costs`: one for each market."""
    legs = []
    for at, leg in enumerate(run.legs):
        rule, own = rules[at] if rules else leg.rule, costs[at] if costs else leg.replay.costs
        same = rule is leg.rule and own is leg.replay.costs
        legs.append(leg if same else run_market(rule, leg.values, leg.bars, leg.first, own, Progress()))
    return combined(run.rule, legs, run.calendar if isinstance(run, PooledResult) else None)
