"""The deflated Sharpe ratio (Bailey and Lopez de Prado, "The Deflated Sharpe Ratio", 2014)."""

import math
from statistics import NormalDist

from arenalab.core.arrays import Floats

_EULER = 0.5772157
_NORMAL = NormalDist()


def best_of_luck(attempts: int) -> float:
    """The best score to expect from this many worthless attempts: the expected maximum of standard normal draws.

    It treats the attempts as independent. Similar variants act like fewer, so it is an upper estimate.
    """
    if attempts <= 1:
        return 0.0
    return -(1 - _EULER) * _NORMAL.inv_cdf(1 / attempts) - _EULER * _NORMAL.inv_cdf(1 / (attempts * math.e))


def deflate(sharpe: float, bars: int, skew: float, kurtosis: float, attempts: int, variance: float) -> float:
    """The chance that a per-bar Sharpe beats the best of `attempts` worthless ones. A normal kurtosis is 3."""
    spread = max(1 - skew * sharpe + (kurtosis - 1) / 4 * sharpe**2, 1e-12)
    return _NORMAL.cdf((sharpe - math.sqrt(variance) * best_of_luck(attempts)) * math.sqrt((bars - 1) / spread))


def deflated_sharpe(returns: Floats, attempts: int) -> float:
    """The chance that these per-bar returns beat the best of `attempts` worthless rules.

    A worthless rule's Sharpe is given the variance 1 / (bars - 1). The paper's variance across the variants would count
    real edges as luck.
    """
    deviation = float(returns.std()) if len(returns) > 1 else 0.0
    if deviation < 1e-15:
        return 0.0
    scaled = (returns - returns.mean()) / deviation
    squares = scaled * scaled
    skew, kurtosis = float((squares * scaled).mean()), float((squares * squares).mean())
    return deflate(float(returns.mean()) / deviation, len(returns), skew, kurtosis, attempts, 1 / (len(returns) - 1))
