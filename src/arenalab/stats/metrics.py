"""Return, Sharpe ratio, drawdown and the other standard figures of an equity curve and its trades."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from arenalab.core.arrays import Floats
from arenalab.core.units import FieldUnit, Unit


@dataclass(frozen=True)
class Performance:
    """How an equity curve did.

    `net_return` and `max_drawdown` are fractions. The drawdown is the largest fall from a peak, as a positive number.
    `sharpe` is yearly, with no risk-free rate, and None if the equity never changes.
    """

    net_return: Annotated[float, FieldUnit("Net return", Unit.RETURN, "Return")]
    sharpe: Annotated[float | None, FieldUnit("Sharpe ratio (yearly)", Unit.RATIO, "Sharpe")]
    max_drawdown: Annotated[float, FieldUnit("Largest drawdown", Unit.SHARE, "Drawdown")]


@dataclass(frozen=True)
class Metrics(Performance):
    """How a rule did: the performance of its equity curve, and the figures of its closed trades.

    `profit_factor` is the sum of the gains over the sum of the losses, and None if no trade lost. `exposure` is the
    share of bars on which a position was held.
    """

    trades: Annotated[int, FieldUnit("Closed trades", Unit.COUNT, "Trades")]
    win_rate: Annotated[float | None, FieldUnit("Win rate", Unit.SHARE)]
    profit_factor: Annotated[float | None, FieldUnit("Profit factor", Unit.RATIO)]
    exposure: Annotated[float, FieldUnit("Time in the market", Unit.SHARE)]


def sharpe_per_bar(returns: Floats) -> float | None:
    """The mean of per-bar returns over their sample standard deviation (Sharpe, 1994). None if they do not vary."""
    deviation = float(returns.std(ddof=1)) if len(returns) > 1 else 0.0
    return float(returns.mean()) / deviation if deviation > 1e-15 else None


def compounded(returns: Floats) -> float:
    """The total return of a series of per-bar returns, as a fraction. After a loss of 100% or more it stays -1."""
    return float(np.prod(np.maximum(1 + returns, 0))) - 1


def performance(equity: Floats, per_year: float) -> Performance:
    """The performance of `equity`, which has one value for each bar, with `per_year` bars in a year.

    Once the equity has fallen to 0 or below, the later returns count as 0 in the Sharpe ratio.
    """
    before = equity[:-1]
    sharpe = sharpe_per_bar(np.diff(equity) / (before if equity.min() > 0 else np.where(before > 0, before, np.inf)))
    drawdown = float((1 - equity / np.maximum.accumulate(equity)).max())
    return Performance(float(equity[-1] / equity[0] - 1), sharpe and sharpe * math.sqrt(per_year), drawdown)


def with_trades(curve: Performance, closed_pnl: Floats, exposure: float) -> Metrics:
    """A curve's performance with its trades' figures. `closed_pnl` has each closed trade's profit after costs."""
    won, lost = closed_pnl[closed_pnl > 0], float(-closed_pnl[closed_pnl < 0].sum())
    win_rate = len(won) / len(closed_pnl) if len(closed_pnl) else None
    profit_factor = float(won.sum()) / lost if lost else None
    return Metrics(
        curve.net_return, curve.sharpe, curve.max_drawdown, len(closed_pnl), win_rate, profit_factor, exposure
    )
