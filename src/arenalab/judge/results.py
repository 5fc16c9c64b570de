"""The exact result of one variant's run, with its figures."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

import numpy as np

from arenalab.core import income
from arenalab.core.arrays import Floats, Ints
from arenalab.core.bars import Bars
from arenalab.core.trades import Trade
from arenalab.engine.replay import Replay
from arenalab.ir.rule import Rule
from arenalab.judge.models import Period, PeriodWithBenchmark
from arenalab.judge.trade_table import TradeTable
from arenalab.passes.warmup import warmups
from arenalab.stats.metrics import Metrics, Performance, drawdowns, performance, with_trades
from arenalab.stats.scores import MarketReturns, ReturnSeries


def market_returns(bars: Bars, first: int) -> Floats:
    """The market's returns with dividends, from the second traded bar on: the first on which a rule can hold it."""
    return income.growth(bars, first) - 1


class BacktestResult(ABC):
    """One variant's run on one market or on several. `values` are its params.

    `times`, `equity` and `market` have one value for each traded bar. `series` has one fewer: it starts at the second.
    """

    rule: Rule
    values: Mapping[str, float]

    @property
    @abstractmethod
    def legs(self) -> Sequence["MarketRun"]:
        """Its run on each market."""

    @property
    @abstractmethod
    def times(self) -> Ints:
        """When each bar opens, in seconds since 1970."""

    @property
    @abstractmethod
    def per_year(self) -> float:
        """The number of bars in a year."""

    @property
    @abstractmethod
    def equity(self) -> Floats:
        """The account's value at each close, in the quote currency."""

    @property
    @abstractmethod
    def market(self) -> Floats:
        """The value of buy-and-hold at each close, in any unit. It pays no costs and ignores the rule's warm-up."""

    @property
    @abstractmethod
    def series(self) -> ReturnSeries:
        """The returns that the scores are computed from."""

    @property
    @abstractmethod
    def events(self) -> int:
        """Its independent trades: those entered at least 5 bars after the last one counted."""

    @property
    def period(self) -> Period:
        return Period.of(self.times, self.per_year)

    @property
    def stage(self) -> PeriodWithBenchmark:
        return PeriodWithBenchmark(**dict(self.period), buy_and_hold=self.buy_and_hold)

    @cached_property
    def score(self) -> float:
        """The training score."""
        return self.series.score()

    @cached_property
    def validation(self) -> float:
        """The cautious score on the last 30% of the bars."""
        return self.series.without(slice(round(0.7 * len(self.series.benchmark)))).cautious_score()

    @property
    def coverage(self) -> list[float]:
        """For each market, the share of the whole period that lies between its first and its last bar."""
        return [1.0]

    @cached_property
    def drawdown(self) -> Floats:
        """How far the equity is below its peak at each close, as a fraction."""
        return drawdowns(self.equity)

    @cached_property
    def metrics(self) -> Metrics:
        replays = [leg.replay for leg in self.legs]
        own = (each.bars_in_market / len(each.curves.equity) for each in replays)
        exposure = fmean(share * covered for share, covered in zip(own, self.coverage, strict=True))
        closed = np.concatenate([each.pnl_with_income[: each.closed] for each in replays])
        return with_trades(performance(self.equity, self.per_year), closed, exposure)

    @cached_property
    def buy_and_hold(self) -> Performance:
        return performance(self.market, self.per_year)

    @property
    def blocks(self) -> Floats:
        """Its row in the sample for PBO, of shape (1, 32). See `ledger.attempts.Pool`."""
        return np.asarray(np.sum([leg.replay.sums.blocks for leg in self.legs], axis=0))

    @property
    def years(self) -> float:
        """How many years its returns cover."""
        return (len(self.times) - 1) / self.per_year

    @property
    def ruined(self) -> bool:
        """Whether the whole account was wiped out."""
        return bool(self.equity.min() <= 0)

    @property
    def ambiguous(self) -> int:
        """How many exits were on a bar that touched both the stop and the target."""
        return sum(leg.replay.ambiguous for leg in self.legs)

    @property
    def paid(self) -> float:
        """Fees and slippage, as a share of the capital."""
        return sum(leg.replay.paid for leg in self.legs) / self.rule.capital


@dataclass(frozen=True, eq=False)
class MarketRun(BacktestResult):
    """One variant's run on one market."""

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
        return income.buy_and_hold(self.bars, self.first)

    @cached_property
    def series(self) -> MarketReturns:
        return replace(self._returns, lookback=self.lookback)

    @cached_property
    def score(self) -> float:
        """The training score. It needs no `lookback`, which would slow each of a sweep's replays."""
        return self._returns.score()

    @cached_property
    def _returns(self) -> MarketReturns:
        curves, benchmark = self.replay.curves, market_returns(self.bars, self.first)
        return MarketReturns(curves.returns, curves.returns_at_close, curves.exposure, benchmark)

    @property
    def lookback(self) -> int:
        """For about how many bars a return shapes its positions: its warm-up plus its median holding time."""
        held = self.replay.exit_bars - self.replay.entry_bars
        return int(warmups(self.rule.reads(self.bars), self.values, self.bars) + np.median(held)) if len(held) else 0

    @property
    def events(self) -> int:
        return self.replay.events

    @cached_property
    def trades(self) -> list[Trade]:
        return self.replay.trades()

    @cached_property
    def table(self) -> TradeTable:
        """Its trades with their returns, fees and excursions."""
        table = TradeTable(self.trades, self.replay.costs)
        table.measure_excursions(self.bars, self.replay.entry_bars, self.replay.exit_bars)
        return table
