"""Return, Sharpe ratio, drawdown and the other standard figures of an equity curve and its trades."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from arenalab.core.arrays import Floats, Ints
from arenalab.core.units import FieldUnit, Unit


@dataclass(frozen=True)
class Performance:
    """How an equity curve did.

    `net_return` and `max_drawdown` are fractions. The drawdown is the largest fall from a peak, as a positive number.
    `sharpe` is yearly, with no risk-free rate, and None if the equity never changes or the account is ruined.
    """

    net_return: Annotated[
        float,
        FieldUnit("Net return", Unit.RETURN, "Return", "The whole gain or loss after costs, an open trade included."),
    ]
    sharpe: Annotated[
        float | None,
        FieldUnit("Sharpe ratio (yearly)", Unit.RATIO, "Sharpe", "The gain for each unit of risk. 1 is good."),
    ]
    max_drawdown: Annotated[
        float, FieldUnit("Largest drawdown", Unit.SHARE, "Drawdown", "The deepest fall of the account from a peak.")
    ]


@dataclass(frozen=True)
class Metrics(Performance):
    """How a rule did: the performance of its equity curve, and the figures of its closed trades.

    `profit_factor` is the sum of the gains over the sum of the losses, and None if no trade lost. `exposure` is the
    share of bars on which a position was held; on a list of markets, the mean of that over the whole period. The rows
    of a sweep and of a list of markets carry only these figures, to keep a result short.
    """

    trades: Annotated[int, FieldUnit("Closed trades", Unit.COUNT, "Trades", "Positions that were entered and left.")]
    win_rate: Annotated[float | None, FieldUnit("Win rate", Unit.SHARE, "", "The share of those that made money.")]
    profit_factor: Annotated[
        float | None, FieldUnit("Profit factor", Unit.RATIO, "", "What the winners made for each 1 the losers lost.")
    ]
    exposure: Annotated[
        float, FieldUnit("Time in the market", Unit.SHARE, "", "The share of the time with a position open.")
    ]


@dataclass(frozen=True)
class SideMetrics:
    """The closed trades of one side, long or short. `pnl` is their profit after costs, in the quote currency."""

    trades: int
    win_rate: float | None
    pnl: float

    @classmethod
    def of(cls, closed_pnl: Floats) -> "SideMetrics":
        """The figures of the trades with these profits."""
        win_rate = float((closed_pnl > 0).mean()) if len(closed_pnl) else None
        return cls(len(closed_pnl), win_rate, float(closed_pnl.sum()))


@dataclass(frozen=True)
class FullMetrics(Metrics):
    """Every figure of a run, as docs/figures.md defines it. Those added here are None in a proof stored without."""

    cagr: Annotated[
        float | None,
        FieldUnit("Yearly growth (CAGR)", Unit.RETURN, "", "The steady yearly gain that gives the same return."),
    ] = None
    volatility: Annotated[
        float | None,
        FieldUnit("Volatility (yearly)", Unit.SHARE, "", "How far the account typically swings in a year."),
    ] = None
    sortino: Annotated[
        float | None,
        FieldUnit("Sortino ratio (yearly)", Unit.RATIO, "", "As the Sharpe ratio, but only falls count as risk."),
    ] = None
    calmar: Annotated[
        float | None, FieldUnit("Calmar ratio", Unit.RATIO, "", "The yearly growth divided by the largest drawdown.")
    ] = None
    longest_drawdown_days: Annotated[
        float | None, FieldUnit("Longest drawdown (days)", Unit.COUNT, "", "The longest wait for a new peak.")
    ] = None
    avg_trade: Annotated[
        float | None, FieldUnit("Average trade", Unit.MONEY, "", "A closed trade's mean profit after costs, in money.")
    ] = None
    avg_trade_return: Annotated[
        float | None,
        FieldUnit("Average trade return", Unit.MEAN_RETURN, "", "The same as a share of the position's value."),
    ] = None
    avg_holding_bars: Annotated[
        float | None, FieldUnit("Holding time (bars)", Unit.COUNT, "", "How long a closed trade lasted on average.")
    ] = None
    fees_paid: Annotated[
        float | None, FieldUnit("Fees paid", Unit.MONEY, "", "The fees on all fills, in money. Returns are after them.")
    ] = None
    open_pnl: Annotated[
        float | None,
        FieldUnit("Open profit", Unit.MONEY, "", "What a position still open at the end had made, in money."),
    ] = None
    max_leverage: Annotated[
        float | None,
        FieldUnit("Largest leverage", Unit.MULTIPLE, "", "The largest position, as a multiple of the account."),
    ] = None
    long: SideMetrics | None = None
    short: SideMetrics | None = None


def sharpe_per_bar(returns: Floats) -> float | None:
    """The mean of per-bar returns over their sample standard deviation (Sharpe, 1994). None if they do not vary."""
    deviation = float(returns.std(ddof=1)) if len(returns) > 1 else 0.0
    return float(returns.mean()) / deviation if deviation > 1e-15 else None


def compounded(returns: Floats) -> float:
    """The total return of a series of per-bar returns, as a fraction. After a loss of 100% or more it stays -1."""
    return float(np.prod(np.maximum(1 + returns, 0))) - 1


def performance(equity: Floats, per_year: float) -> Performance:
    """The performance of `equity`, which has one value for each bar, with `per_year` bars in a year.

    An account whose equity fell to 0 or below has no Sharpe ratio: its mean return per bar can still be above 0.
    """
    sharpe = sharpe_per_bar(np.diff(equity) / equity[:-1]) if equity.min() > 0 else None
    drawdown = float(drawdowns(equity).max())
    return Performance(float(equity[-1] / equity[0] - 1), sharpe and sharpe * math.sqrt(per_year), drawdown)


def with_trades(curve: Performance, closed_pnl: Floats, exposure: float) -> Metrics:
    """A curve's performance with its trades' figures. `closed_pnl` has each closed trade's profit after costs."""
    won, lost = closed_pnl[closed_pnl > 0], float(-closed_pnl[closed_pnl < 0].sum())
    win_rate = len(won) / len(closed_pnl) if len(closed_pnl) else None
    profit_factor = float(won.sum()) / lost if lost else None
    return Metrics(
        curve.net_return, curve.sharpe, curve.max_drawdown, len(closed_pnl), win_rate, profit_factor, exposure
    )


def yearly_growth(net_return: float, years: float) -> float | None:
    """The compound yearly growth rate: -1 if all was lost, and None if a short period compounds past a billion."""
    if net_return <= -1:
        return -1.0
    exponent = math.log1p(net_return) / years
    return math.expm1(exponent) if exponent < math.log(1e9) else None


def volatility_and_sortino(equity: Floats, per_year: float) -> tuple[float | None, float | None]:
    """Both yearly, and both None for a ruined account. The Sortino ratio is None too if no bar lost."""
    if equity.min() <= 0 or len(equity) < 3:
        return None, None
    returns = np.diff(equity)
    returns /= equity[:-1]
    mean, deviation, scale = float(returns.mean()), float(returns.std(ddof=1)), math.sqrt(per_year)
    downside = math.sqrt(np.square(np.minimum(returns, 0, out=returns), out=returns).mean())
    return deviation * scale, mean / downside * scale if downside > 1e-15 else None


def longest_drawdown(drawdown: Floats, times: Ints) -> int:
    """The longest time in seconds from a peak until the equity is back at it, or until the last bar if it never is."""
    below = np.concatenate([[False], drawdown > 1e-12, [False]])
    changes = np.flatnonzero(below[1:] != below[:-1])
    peaks, recoveries = changes[::2] - 1, np.minimum(changes[1::2], len(times) - 1)
    return int((times[recoveries] - times[peaks]).max(initial=0))


def drawdowns(equity: Floats) -> Floats:
    """How far each value lies below the highest one up to it, as a fraction of that peak."""
    return 1 - equity / np.maximum.accumulate(equity)
