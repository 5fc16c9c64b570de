"""The figures that rank variants, from a tile's sums: an estimate of each, and a ceiling for its exact value.

The formulas are those of `stats`, with their squares multiplied out. A ceiling moves every sum against the estimate by
its likely error, several times over; it is infinite where those errors could cancel the whole risk.
"""

import math

import numpy as np

from arenalab.core.arrays import Floats, Words
from arenalab.engine.fast.results import Sums

_NO_RISK, _NO_SPREAD = 1e-9, 1e-15  # under these roots `stats` gives a z of 0, and no Sharpe ratio
_DRIFT, _HEDGE = 1.0, 0.25  # the margins on the errors of the sums of squares, and of the mean position
_NEAR_RUIN = 0.01  # under this share of the capital, one bar's weight can outweigh all the others
_ROUNDING, _SERIES = 1e-11, 1e-4  # shares of a sum: lost to rounding, and to the series for a logarithm


class Estimator:
    """Each method gives estimates and ceilings. `market` has the window's returns from its second bar on."""

    def __init__(self, market: Floats, per_year: float, capital: float) -> None:
        self.bars, self.total = max(len(market), 1), float(market.sum())
        self.squares = float(np.einsum("i,i", market, market))
        self.per_year, self.capital = per_year, capital

    def net_return(self, sums: Sums) -> tuple[Floats, Floats]:
        exact = sums.equity / self.capital - 1
        return exact, exact

    def sharpe(self, sums: Sums) -> tuple[Floats, Floats]:
        total, squares, total_error, squares_error = _totals(sums)
        total, scale = total + sums.luck, math.sqrt(self.per_year * (self.bars - 1)) / self.bars
        spread = squares + sums.luck_squares - total**2 / self.bars
        error = squares_error + (2 * np.abs(total) + total_error) * total_error / self.bars
        estimate, ceiling = _ratios(total, total_error, spread, error, error, _NO_SPREAD * math.sqrt(self.bars))
        return (estimate * scale, ceiling * scale) if scale else (np.zeros_like(total), np.zeros_like(total))

    def score(self, sums: Sums) -> tuple[Floats, Floats]:
        total, squares, total_error, squares_error = _totals(sums)
        scale = np.where(squares > 0, squares, np.inf)
        cross, cross_error = sums.cross + sums.hidden_cross, squares_error * np.sqrt(self.squares / scale)
        first_bars = np.sqrt(2 * sums.entries * (squares + sums.hidden)) / self.bars  # weighed at the close, not open
        hedges = (
            (sums.weight / self.bars, _HEDGE * np.sqrt(sums.drift / (self.squares or math.inf)) + first_bars),
            (sums.cross / (self.squares or math.inf), cross_error / (self.squares or math.inf)),
        )
        found = []
        for hedge, doubt in hedges:
            hedged, most = hedge**2 * self.squares, np.abs(hedge) + doubt
            risk = squares + sums.hidden - 2 * hedge * cross + hedged
            less = squares_error + 2 * most * cross_error + _ROUNDING * hedged
            less += 2 * doubt * np.abs(cross - hedge * self.squares)
            more = less + doubt**2 * self.squares + 2 * most * sums.overlap
            gain, gain_error = total - hedge * self.total, total_error + doubt * abs(self.total)
            found.append(_ratios(gain, gain_error, risk, less, more, _NO_RISK))
        (by_position, position_ceiling), (by_beta, beta_ceiling) = found
        position_ceiling[sums.equity < _NEAR_RUIN * self.capital] = np.inf
        return np.minimum(by_position, by_beta), np.minimum(position_ceiling, beta_ceiling)


def risk(sums: Sums) -> Floats:
    """The root of each variant's sum of squared returns."""
    return np.sqrt(np.maximum(_totals(sums)[1], 0))


def trade_hash(sums: Sums) -> Words:
    """A hash of each variant's sums, to the last bit. Variants that have the same one traded alike."""
    words = np.column_stack([sums.equity, sums.weight, sums.cross, sums.hidden, sums.luck, sums.entries]).view(
        np.uint64
    )
    state = np.zeros(len(words), np.uint64)
    for column in words.T:
        state = (state ^ state >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9) + column
    return state


def _totals(sums: Sums) -> tuple[Floats, Floats, Floats, Floats]:
    """The sums of x and of its square, and the error that each may have."""
    total, squares = np.einsum("vkb->kv", sums.blocks.reshape(len(sums.blocks), 2, -1))
    error = _DRIFT * sums.drift + _ROUNDING * squares
    return total, squares, error + _SERIES * np.sqrt(squares), error


def _ratios(
    gain: Floats, gain_error: Floats, risk: Floats, less: Floats, more: Floats, least_root: float
) -> tuple[Floats, Floats]:
    """Gain over the root of risk, and its highest value if the risk may be so much less or more."""
    floor, highest = least_root**2, gain + gain_error
    estimate = gain / np.sqrt(np.where(risk >= floor, risk, np.inf))
    vanishes = risk - less < floor
    ceiling = highest / np.sqrt(np.where(vanishes, np.inf, np.where(highest > 0, risk - less, risk + more)))
    return estimate, np.where(vanishes & (highest > 0) & (risk + more >= floor), np.inf, ceiling)
