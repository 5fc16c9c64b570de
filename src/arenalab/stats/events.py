"""An event study: the return after a condition against the market's own, with an interval and a test.

The gap between the two is a weighted sum of single bars' returns, so its variance is a sum over bars and overlapping
windows need no correction of their own (Hodrick, 1992). Each bar's own square stands for its variance, which allows for
fat tails and changing volatility.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Annotated

import numpy as np

from arenalab.core.arrays import Bools, Floats
from arenalab.core.units import FieldUnit, Unit

FEWEST_EVENTS = 5
_Z95 = NormalDist().inv_cdf(0.975)
_NO_RISK = 1e-12


@dataclass(frozen=True)
class Horizon:
    """What followed a condition: the return from the open after each occurrence to the close `bars` bars later.

    Returns are fractions, before costs. `events` counts the occurrences, and `separate` those whose windows do not
    overlap. `baseline` is the mean return after any bar. `low` and `high` are a 95% interval for `mean`, which leaves
    out the baseline exactly when `p_value` is under 0.05. These three are None if no test is possible.
    """

    bars: Annotated[int, FieldUnit("Bars ahead", Unit.COUNT)]
    events: Annotated[int, FieldUnit("Occurrences", Unit.COUNT)]
    separate: Annotated[int, FieldUnit("Occurrences with no overlap", Unit.COUNT)]
    mean: Annotated[float | None, FieldUnit("Mean return", Unit.MEAN_RETURN)]
    baseline: Annotated[float, FieldUnit("Mean return after any bar", Unit.MEAN_RETURN)]
    low: Annotated[float | None, FieldUnit("95% interval of the mean, from", Unit.MEAN_RETURN)]
    high: Annotated[float | None, FieldUnit("95% interval of the mean, to", Unit.MEAN_RETURN)]
    p_value: Annotated[float | None, FieldUnit("p-value", Unit.P_VALUE)]
    win_rate: Annotated[float | None, FieldUnit("Win rate", Unit.SHARE)]
    baseline_win_rate: Annotated[float, FieldUnit("Win rate after any bar", Unit.SHARE)]


@dataclass(frozen=True, eq=False)
class Study:
    """One condition on one market. Each array has a value for each bar; `held` is the condition at the bar's close."""

    opens: Floats
    closes: Floats
    held: Bools

    def at(self, bars: int) -> Horizon:
        """The figures for a horizon of `bars` bars, which must be fewer than the market has."""
        after = self.closes[bars:] / self.opens[1 : len(self.opens) - bars + 1] - 1
        held = self.held[: len(after)]
        events, baseline, usual = int(held.sum()), float(after.mean()), float((after > 0).mean())
        if not events:
            return Horizon(bars, 0, 0, None, baseline, None, None, None, None, usual)
        mean, wins = float(after[held].mean()), float((after[held] > 0).mean())
        low = high = p_value = None
        if min(events, len(held) - events) >= FEWEST_EVENTS:
            low, high, p_value = self._test(held, after, bars, mean, baseline)
        return Horizon(bars, events, _separate(held, bars), mean, baseline, low, high, p_value, wins, usual)

    def _test(
        self, held: Bools, after: Floats, bars: int, mean: float, baseline: float
    ) -> tuple[float | None, float | None, float | None]:
        """The 95% interval of `mean` and the two-sided p-value of its gap to `baseline`, by a normal approximation."""
        weights = _contrast(held)
        response = float(weights[held].sum()) / (1 - float(held.mean()))
        if response <= 0:  # the condition held in one early spell, with nothing before it to compare
            return None, None, None
        gap, error = float((weights * after).sum()) / response, self._deviation(weights, bars) / response
        if error < _NO_RISK:
            return None, None, None
        low, high = baseline + gap - _Z95 * error, baseline + gap + _Z95 * error
        agree = gap * (mean - baseline) > 0
        return min(low, mean), max(high, mean), math.erfc(abs(gap) / error / math.sqrt(2)) if agree else 1.0

    @cached_property
    def _surprises(self) -> tuple[Floats, Floats]:
        """From the second bar on, each return less the mean: from the last close, and from the bar's own open."""
        whole, body = self.closes[1:] / self.closes[:-1] - 1, self.closes[1:] / self.opens[1:] - 1
        return whole - whole.mean(), body - body.mean()

    def _deviation(self, weights: Floats, bars: int) -> float:
        """The standard deviation of the weighted sum of windows, if the condition says nothing.

        Each window is a position bought at its first open. A bar's risk is that of all the positions held through it.
        """
        whole, body = self._surprises
        entered = np.append(weights, np.zeros(bars - 1))
        carried = np.append(0.0, _trailing_sums(entered / self.opens[1:], bars - 1)[:-1]) * self.closes[:-1]
        variance = float(((carried * whole + entered * body) ** 2).sum())
        return math.sqrt(variance * _persistence(carried + entered, whole, min(2 * bars + 20, len(whole) // 4)))


def overall_p(horizons: Sequence[Horizon]) -> float:
    """The chance that luck does as well as the clearest horizon at any of those tested (Sidak's correction)."""
    tested = [each.p_value for each in horizons if each.p_value is not None]
    return 1 - (1 - min(tested)) ** len(tested) if tested else 1.0


def _contrast(held: Bools) -> Floats:
    """Weights that compare the occurrences with the other bars. They sum to 0, and none depends on a later bar.

    The obvious weight, 1 or 0 less the overall share of occurrences, reads that share from the future. A slow condition
    such as a price level then finds mean reversion in any random walk. So the share is taken from past bars, and each
    bar is compared with the mean of the later ones (recursive demeaning; Hjalmarsson, 2010).
    """
    count = len(held)
    own = held - np.cumsum(held) / np.arange(1, count + 1)
    own[-1] = 0
    weights: Floats = own - np.append(0.0, np.cumsum(own[:-1] / np.arange(count - 1, 0, -1)))
    return weights


def _trailing_sums(values: Floats, length: int) -> Floats:
    """The sum of the last `length` values at each place. It subtracts nothing, so prices may span any range."""
    if not length:
        return np.zeros(len(values))
    blocks = np.append(values, np.zeros(-len(values) % length)).reshape(-1, length)
    sums = np.cumsum(blocks, axis=1)
    sums[1:, :-1] += np.cumsum(blocks[:-1, :0:-1], axis=1)[:, ::-1]
    return sums.ravel()[: len(values)]


def _persistence(exposure: Floats, returns: Floats, lags: int) -> float:
    """The factor, at least 1, by which autocorrelation widens the variance, estimated with triangular lag weights."""
    taper = 1 - np.arange(1, lags + 1) / (lags + 1)
    return max(1.0, 1 + 2 * float((taper * _correlations(exposure, lags) * _correlations(returns, lags)).sum()))


def _correlations(series: Floats, lags: int) -> Floats:
    """Autocorrelations from lag 1 on, of a series about 0. Long series go through the transform in pieces."""
    size = 1 << (min(len(series), max(8192, 8 * lags)) + lags).bit_length()
    piece = size - lags
    pieces = np.append(series, np.zeros(-len(series) % piece)).reshape(-1, piece)
    sums: Floats = np.fft.irfft(sum(np.abs(np.fft.rfft(each, size)) ** 2 for each in pieces), size)
    return sums[1 : lags + 1] / (float(sums[0]) or 1.0)


def _separate(held: Bools, bars: int) -> int:
    """The number of occurrences that lie at least `bars` bars after the last one counted."""
    if bars == 1:
        return int(held.sum())
    flags, count, at = held.tobytes(), 0, 0
    while (at := flags.find(1, at)) >= 0:
        count, at = count + 1, at + bars
    return count
