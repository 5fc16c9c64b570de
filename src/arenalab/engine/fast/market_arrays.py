"""Lays out bars, a window and costs as the arrays that the simulator reads."""

import numpy as np

from arenalab.core import income
from arenalab.core.arrays import Floats
from arenalab.core.bars import Bars, Costs
from arenalab.engine.fast import simulate as sim


def market_arrays(bars: Bars, first: int, costs: Costs, capital: float) -> sim.MarketArrays:
    """The arrays for a window from bar `first` to the last bar. `MarketArrays` gives their shapes and units."""
    tick_ranges, best_prices = _ranges(bars, costs.tick)
    word_starts = np.arange(0, len(bars), 64)
    lowest, highest = np.minimum.reduceat(bars.close, word_starts), np.maximum.reduceat(bars.close, word_starts)
    bar_data = _bar_data(bars, costs.tick)
    return sim.MarketArrays(
        bar_data=bar_data,
        tick_ranges=tick_ranges,
        best_prices=best_prices,
        worst_closes=np.stack([np.append(lowest, lowest.min()), np.append(highest, highest.max())]),
        block_ends=first + np.arange(1, sim.BLOCKS + 1) * (len(bars) - 1 - first) // sim.BLOCKS,
        costs=np.array([capital, costs.fee, costs.slippage_ticks, costs.tick, costs.qty_step]),
        contract=np.array([costs.point_value, costs.unit_fee_in_points], np.float64),
        income=_income(bars, costs, bar_data[:, sim.MARKET_RETURN]),
        first=first,
    )


def _ranges(bars: Bars, tick: float) -> tuple[Floats, Floats]:
    """`tick_ranges` and `best_prices`. They are one array if every high and low is on a whole tick."""
    tick_ranges = best_prices = np.empty((3, len(bars)))
    # The price is assumed to visit the nearer extreme first. As on TradingView, float rounding decides a tie.
    tick_ranges[sim.HIGH_FIRST] = bars.high - bars.open < bars.open - bars.low
    for side, prices in enumerate((bars.high, bars.low)):
        ticks, sign = prices / tick, 1 - 2 * side
        rounded = np.floor(ticks + 0.5)
        off_tick = np.abs(ticks - rounded) >= sim.TICK_TOLERANCE / 100  # bar by bar, so that no later bar has a say
        if best_prices is tick_ranges and off_tick.any():
            best_prices = tick_ranges[:2].copy()
        tick_ranges[side], best_prices[side] = sign * rounded, sign * np.where(off_tick, ticks, rounded)
    return tick_ranges, best_prices


def _bar_data(bars: Bars, tick: float) -> Floats:
    previous_close = np.concatenate([bars.close[:1], bars.close[:-1]])
    growth = np.append(1.0, income.growth(bars))
    returns = growth - 1
    squares = returns * returns
    bar_data = np.empty((len(bars), sim.BAR_COLUMNS))
    bar_data[:, sim.CLOSE] = bars.close
    bar_data[:, sim.OPEN_TICKS] = np.floor(bars.open / tick + 0.5)
    bar_data[:, sim.MARKET_RETURN] = returns
    np.cumsum(squares, out=bar_data[:, sim.CUM_SQUARES])
    np.cumsum(squares * previous_close, out=bar_data[:, sim.CUM_PRICED_SQUARES])
    np.cumsum(returns - np.log(growth) - squares / 2, out=bar_data[:, sim.CUM_REMAINDER])
    return bar_data


def _income(bars: Bars, costs: Costs, returns: Floats) -> Floats:
    sums = np.zeros((len(bars) if income.has_income(bars, costs) else 1, sim.INCOME_COLUMNS))
    if len(sums) > 1:
        dividends, previous_close = 0.0 if bars.dividends is None else bars.dividends, np.roll(bars.close, 1)
        for side, rates in enumerate(income.carry_rates(bars, costs)):
            carry = (1 - 2 * side) * np.append(0.0, rates)
            np.cumsum(dividends - carry * previous_close, out=sums[:, sim.CUM_INCOME + side])
            np.cumsum(carry * (carry - 2 * returns), out=sums[:, sim.CUM_CARRY_SQUARES + side])
            np.cumsum(-carry * returns, out=sums[:, sim.CUM_CARRY_PRODUCT + side])
    return sums


def is_plain(market: sim.MarketArrays) -> bool:
    """Whether the market has a point value of 1, and no fee for each unit, dividends or carry."""
    contract, income_rows = np.asarray(market.contract).tolist(), np.asarray(market.income)
    return contract == [1, 0] and len(income_rows) == 1
