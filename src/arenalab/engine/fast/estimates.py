"""Estimates the figures that rank variants from the simulator's sums, with an upper bound for each exact figure.

A sweep keeps sums and no returns by bar, so it cannot call `stats`, and neither package may import the other. Three
formulas of `stats` are mirrored here, with their squares multiplied out:

- `Estimator.net_return` and `Estimator.sharpe` mirror `net_return` and `sharpe` of `stats.metrics.performance`.
- `Estimator.score` mirrors the training score, `HedgedTests.score`, with its hedges by position and by beta.

Change them together. tests/engine/test_estimates.py holds them equal on exact sums, and at the two thresholds below.
Estimates only choose which variants to replay, and are never reported.

An upper bound moves every sum in the variant's favour by several times its likely error. That is a generous margin and
not a proof. The bound is infinite where those errors could cancel the whole risk.
"""

import math
from typing import NamedTuple

import numpy as np

from arenalab.core.arrays import Floats, Words
from arenalab.engine.fast.results import Sums

_LEAST_RISK = 1e-9  # under this root of the summed squares, `stats` gives a score of 0
_LEAST_DEVIATION = 1e-15  # under this standard deviation, `stats` gives no Sharpe ratio
_HEDGE_MARGIN = 0.25  # scales the error of the mean exposure that follows from `Sums.squares_error`
_NEAR_RUIN = 0.01  # under this share of the capital, one bar's exposure can outweigh all the others
_ROUNDING_ERROR = 1e-11  # the share of a sum that float rounding may lose
_SERIES_ERROR = 1e-4  # the share of the root of the summed squares that the series for a logarithm may lose


class Estimate(NamedTuple):
    """One figure for each variant."""

    value: Floats
    upper_bound: Floats  # of the exact figure; may be infinite


class _Totals(NamedTuple):
    """Each variant's sums of returns and of squared returns over the window, and the error that each may have."""

    total: Floats
    squares: Floats
    total_error: Floats
    squares_error: Floats


class Estimator:
    """Has a method for each ranking. `market` is the market's return on each bar of the window but the first.

    `with_income` says that the market has dividends or carry.
    """

    def __init__(self, market: Floats, per_year: float, capital: float, with_income: bool = False) -> None:
        self.with_income = with_income
        self.bars, self.per_year, self.capital = max(len(market), 1), per_year, capital
        self.market_total, self.market_squares = float(market.sum()), float(np.einsum("i,i", market, market))

    def net_return(self, sums: Sums) -> Estimate:
        """The gain over the window, as a fraction of the capital. It is exact, but for the rounding of income."""
        exact = sums.equity / self.capital - 1
        return Estimate(exact, exact + _ROUNDING_ERROR * (1 + np.abs(exact)) if self.with_income else exact)

    def sharpe(self, sums: Sums) -> Estimate:
        """The yearly Sharpe ratio of the equity curve, or 0 where it has none."""
        total, squares, total_error, squares_error = _totals(sums)
        total, scale = total + sums.path_gain, math.sqrt(self.per_year * (self.bars - 1)) / self.bars
        if not scale:
            return Estimate(np.zeros_like(total), np.zeros_like(total))
        deviations = squares + sums.path_gain_squares - total**2 / self.bars  # squared and summed
        error = squares_error + (2 * np.abs(total) + total_error) * total_error / self.bars
        ratio = _ratio(total, total_error, deviations, error, error, _LEAST_DEVIATION * math.sqrt(self.bars))
        return Estimate(ratio.value * scale, ratio.upper_bound * scale)

    def score(self, sums: Sums) -> Estimate:
        """The training score, in standard errors: the lower of those that the hedges by position and by beta leave."""
        totals, market_squares = _totals(sums), self.market_squares or math.inf
        nonzero_squares = np.where(totals.squares > 0, totals.squares, np.inf)
        product_error = totals.squares_error * np.sqrt(self.market_squares / nonzero_squares)
        # The simulator takes the exposure of a bar with a fill at its close, where `stats` takes it at its open.
        fill_bars_error = np.sqrt(2 * sums.entries * (totals.squares + sums.close_squares)) / self.bars
        exposure_error = _HEDGE_MARGIN * np.sqrt(sums.squares_error / market_squares) + fill_bars_error
        beta, beta_error = sums.market_product / market_squares, product_error / market_squares
        by_position = self._hedged(sums, totals, product_error, sums.exposure / self.bars, exposure_error)
        by_beta = self._hedged(sums, totals, product_error, beta, beta_error)
        by_position.upper_bound[sums.equity < _NEAR_RUIN * self.capital] = np.inf
        return Estimate(
            np.minimum(by_position.value, by_beta.value), np.minimum(by_position.upper_bound, by_beta.upper_bound)
        )

    def _hedged(
        self, sums: Sums, totals: _Totals, product_error: Floats, hedge: Floats, hedge_error: Floats
    ) -> Estimate:
        """The score of `returns - hedge * market`.

        On a bar with a fill inside it, the risk is the larger square of the returns as filled and at the close. This
        picks the larger before hedging and `stats` picks it after, so the true risk may be higher.
        """
        product = sums.market_product + sums.close_product
        hedge_squares, largest_hedge = hedge**2 * self.market_squares, np.abs(hedge) + hedge_error
        squares = totals.squares + sums.close_squares - 2 * hedge * product + hedge_squares
        less = totals.squares_error + 2 * largest_hedge * product_error + _ROUNDING_ERROR * hedge_squares
        less += 2 * hedge_error * np.abs(product - hedge * self.market_squares)
        more = less + hedge_error**2 * self.market_squares + 2 * largest_hedge * sums.close_product_bound
        gain = totals.total - hedge * self.market_total
        gain_error = totals.total_error + hedge_error * abs(self.market_total)
        return _ratio(gain, gain_error, squares, less, more, _LEAST_RISK)


def risk(sums: Sums) -> Floats:
    """The root of each variant's estimated sum of squared returns."""
    return np.sqrt(np.maximum(_totals(sums).squares, 0))


def trade_hash(sums: Sums) -> Words:
    """A 64-bit hash of each variant's sums, to their last bit. Variants that have the same one made the same trades."""
    columns = [sums.equity, sums.exposure, sums.market_product, sums.close_squares, sums.path_gain, sums.entries]
    state = np.zeros(len(sums.rows), np.uint64)
    for column in np.column_stack(columns).view(np.uint64).T:
        state = (state ^ state >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9) + column
    return state


def _totals(sums: Sums) -> _Totals:
    total, squares = np.einsum("vkb->kv", sums.blocks.reshape(len(sums.blocks), 2, -1))
    error = sums.squares_error + _ROUNDING_ERROR * squares
    return _Totals(total, squares, error + _SERIES_ERROR * np.sqrt(squares), error)


def _ratio(
    gain: Floats, gain_error: Floats, squares: Floats, less: Floats, more: Floats, least_root: float
) -> Estimate:
    """`gain / sqrt(squares)`, or 0 if that root is under `least_root`. The true squares may be `less` or `more` off."""
    least, highest_gain = least_root**2, gain + gain_error
    value = gain / np.sqrt(np.where(squares >= least, squares, np.inf))
    may_vanish = squares - less < least
    kindest_squares = np.where(highest_gain > 0, squares - less, squares + more)
    bound = highest_gain / np.sqrt(np.where(may_vanish, np.inf, kindest_squares))
    return Estimate(value, np.where(may_vanish & (highest_gain > 0) & (squares + more >= least), np.inf, bound))
