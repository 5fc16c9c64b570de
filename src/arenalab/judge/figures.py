"""The figures of a run that need its trades. Sweeps and searches rank by `BacktestResult.metrics`, which does not."""

import numpy as np

from arenalab.core.arrays import Floats, Ints
from arenalab.core.bars import decimals
from arenalab.core.times import DAY
from arenalab.judge.results import BacktestResult
from arenalab.judge.runs.pooling import PooledResult
from arenalab.stats.metrics import (
    FullMetrics,
    SideMetrics,
    longest_drawdown,
    volatility_and_sortino,
    yearly_growth,
)


def full_metrics(run: BacktestResult) -> FullMetrics:
    """Every figure of the run. On a list of markets, the trades of all count together."""
    tables, brief = [leg.table for leg in run.legs], run.metrics
    returns, fees, is_long, closed = (
        np.concatenate([getattr(table, name) for table in tables])
        for name in ("returns", "fees", "is_long", "is_closed")
    )
    pnl = np.concatenate([leg.replay.pnl_with_income for leg in run.legs])
    bars_held = np.concatenate([leg.replay.exit_bars - leg.replay.entry_bars for leg in run.legs])
    cagr = yearly_growth(brief.net_return, run.years)
    volatility, sortino = volatility_and_sortino(run.equity, run.per_year)

    def mean_of_closed(values: Floats | Ints) -> float | None:
        return float(values[closed].mean()) if closed.any() else None

    return FullMetrics(
        **vars(brief),
        cagr=cagr,
        volatility=volatility,
        sortino=sortino,
        calmar=cagr / brief.max_drawdown if cagr is not None and 1e-12 < brief.max_drawdown < 1 else None,
        longest_drawdown_days=longest_drawdown(run.drawdown, run.times) / DAY,
        avg_trade=mean_of_closed(pnl),
        avg_trade_return=mean_of_closed(returns),
        avg_holding_bars=mean_of_closed(bars_held),
        fees_paid=float(fees.sum()),
        open_pnl=float(pnl[~closed].sum()),
        max_leverage=_max_leverage(run),
        long=SideMetrics.of(pnl[closed & is_long]),
        short=SideMetrics.of(pnl[closed & ~is_long]),
    )


def _max_leverage(run: BacktestResult) -> float:
    """The largest value of all positions, long and short alike, over the whole account's equity."""
    if not isinstance(run, PooledResult):
        replay = run.legs[0].replay  # a position that is held at no open shows only at its entry
        return max(float(np.abs(replay.curves.exposure).max(initial=0)), replay.max_leverage)
    values = (np.append(np.abs(leg.replay.curves.exposure) * leg.equity[:-1], 0) for leg in run.legs)
    return float((run.calendar.summed(values) / np.where(run.equity > 0, run.equity, np.inf)).max())


def positions(run: BacktestResult) -> Floats:
    """The signed quantity held at each close. On a list, the number of markets held long less those held short."""
    own = [leg.replay.quantities().round(decimals(leg.replay.costs.qty_step)) + 0.0 for leg in run.legs]
    return run.calendar.summed(map(np.sign, own)) if isinstance(run, PooledResult) else own[0]
