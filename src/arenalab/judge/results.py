"""One variant's exact run, with its figures."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

import numpy as np

from arenalab.core.arrays import Floats, Ints
from arenalab.core.bars import Bars
from arenalab.core.trades import Trade
from arenalab.engine.fast.results import Replay
from arenalab.ir.rule import Rule
from arenalab.judge.models import Period, PeriodWithBenchmark
from arenalab.stats.metrics import Metrics, Performance, performance, with_trades
from arenalab.stats.skill import HedgedTests, Returns


def market_returns(bars: Bars, first: int) -> Floats:
    """Close to close, from the window's second bar on: the first on which a rule can hold anything."""
    return bars.close[first + 1 :] / bars.close[first:-1] - 1


class BacktestResult(ABC):
    """One variant's run on one market or on several. `legs` are its runs on each.

    `times`, `equity` and `market` have a value for each bar of the window; `returns` begin at its second.
    """

    rule: Rule
    values: Mapping[str, float]

    @property
    @abstractmethod
    def legs(self) -> Sequence["MarketRun"]: ...

    @property
    @abstractmethod
    def times(self) -> Ints: ...

    @property
    @abstractmethod
    def per_year(self) -> float: ...

    @property
    @abstractmethod
    def equity(self) -> Floats: ...

    @property
    @abstractmethod
    def market(self) -> Floats:
        """The worth of holding from the window's first close on, at no cost, whatever the rule's warm-up."""

    @property
    @abstractmethod
    def returns(self) -> HedgedTests: ...

    @property
    @abstractmethod
    def events(self) -> int:
        """Entries at least 5 bars after the last one counted."""

    @property
    def period(self) -> Period:
        return Period.of(self.times, self.per_year)

    @property
    def stage(self) -> PeriodWithBenchmark:
        return PeriodWithBenchmark(**dict(self.period), buy_and_hold=self.buy_and_hold)

    @cached_property
    def score(self) -> float:
        return self.returns.score()

    @cached_property
    def validation(self) -> float:
        """The firm score on the last 30% of the window."""
        return self.returns.without(slice(round(0.7 * len(self.returns.r)))).firm_score()

    @cached_property
    def metrics(self) -> Metrics:
        replays = [leg.replay for leg in self.legs]
        exposure = fmean(np.count_nonzero(each.curves.exposure) / len(each.curves.equity) for each in replays)
        closed = np.concatenate([each.pnl[: each.closed] for each in replays])
        return with_trades(performance(self.equity, self.per_year), closed, exposure)

    @cached_property
    def buy_and_hold(self) -> Performance:
        return performance(self.market, self.per_year)

    @property
    def blocks(self) -> Floats:
        """Its row of the pool that PBO reads."""
        return np.asarray(np.sum([leg.replay.sums.blocks for leg in self.legs], axis=0))

    @property
    def ambiguous(self) -> int:
        return sum(leg.replay.ambiguous for leg in self.legs)

    @property
    def paid(self) -> float:
        """Fees and slippage, as a share of the capital."""
        return sum(leg.replay.paid for leg in self.legs) / self.rule.capital


@dataclass(frozen=True, eq=False)
class MarketRun(BacktestResult):
    """On one market."""

    rule: Rule
    values: Mapping[str, float]
    replay: Replay

    @property
    def bars(self) -> Bars:
        return self.replay.bars

    @property
    def first(self) -> int:
        return self.replay.first

    @property
    def legs(self) -> Sequence["MarketRun"]:
        return [self]

    @property
    def times(self) -> Ints:
        return self.bars.time[self.first :]

    @property
    def per_year(self) -> float:
        return self.bars.per_year

    @property
    def equity(self) -> Floats:
        return self.replay.curves.equity

    @property
    def market(self) -> Floats:
        return self.bars.close[self.first :]

    @cached_property
    def returns(self) -> Returns:
        curves = self.replay.curves
        return Returns(curves.returns, curves.returns_at_close, curves.exposure, market_returns(self.bars, self.first))

    @property
    def events(self) -> int:
        return self.replay.events

    @cached_property
    def trades(self) -> list[Trade]:
        return self.replay.trades()
