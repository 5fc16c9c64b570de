"""What holding a position earns and costs apart from the price's move: dividends and carry.

Both fall on the position that is held at a close, and count in the next bar. They are kept beside the cash that sizes
orders, so they change no fill and no quantity, and the trades stay those of TradingView.
"""

import numpy as np

from arenalab.core.arrays import Floats
from arenalab.core.bars import Bars, Costs
from arenalab.core.times import YEAR


def has_income(bars: Bars, costs: Costs) -> bool:
    """Whether some position could earn or pay a dividend or carry."""
    return bool(bars.pays_dividends or costs.long_carry_bps or costs.short_carry_bps)


def growth(bars: Bars, first: int = 0) -> Floats:
    """The factor by which a holding grows on each bar after bar `first`, from close to close, dividends included."""
    closes = bars.close[first + 1 :]
    return (closes if bars.dividends is None else closes + bars.dividends[first + 1 :]) / bars.close[first:-1]


def buy_and_hold(bars: Bars, first: int) -> Floats:
    """The value of one unit bought at the close of bar `first`, at each close from there, with dividends reinvested."""
    closes = bars.close[first:]
    if bars.dividends is None:
        return closes
    return np.asarray(closes * np.cumprod(np.append(1.0, 1 + bars.dividends[first + 1 :] / closes[1:])))


def carry_rates(bars: Bars, costs: Costs, first: int = 0) -> Floats:
    """(2, bars after `first`): each bar's carry as a share of the position's value, for a long and for a short.

    Carry runs by the calendar, so a bar after a weekend holds three days of it.
    """
    yearly = np.array([[costs.long_carry_bps], [costs.short_carry_bps]]) / 10_000
    return np.asarray(yearly * (np.diff(bars.time[first:]) / YEAR))


def dividends_and_carry(bars: Bars, costs: Costs, first: int, qty: Floats) -> tuple[Floats, Floats]:
    """The dividends earned and the carry paid up to each close from bar `first` on, as running sums of money.

    `qty` is the quantity held at each of those closes, negative for a short, which pays dividends.
    """
    held = qty[:-1] * costs.point_value
    dividends = np.zeros(len(held)) if bars.dividends is None else held * bars.dividends[first + 1 :]
    long_rate, short_rate = carry_rates(bars, costs, first)
    carry = np.abs(held) * bars.close[first:-1] * np.where(held > 0, long_rate, short_rate)
    return np.cumsum(np.append(0.0, dividends)), np.cumsum(np.append(0.0, carry))
