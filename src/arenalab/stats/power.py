"""What a sealed test can show: the chance of passing it, and the interval that its result leaves.

A Sharpe here is the yearly Sharpe ratio of the hedged returns, which is the score over the root of the years. The
formulas treat the score as normal, so all of them are approximate.
"""

import math
from statistics import NormalDist

ONE_SIDED_95 = 1.645  # a worthless rule scores higher 1 time in 20
_OTHER_GATES = 0.15  # what the other sealed gates cost, in points of score
_POWER_80 = 0.84
_NORMAL = NormalDist()


def chance_to_survive(sharpe: float, years: float, score_needed: float) -> float:
    """The chance that a rule with this true Sharpe passes a sealed test of this many years."""
    return _NORMAL.cdf(sharpe * math.sqrt(years) - score_needed - _OTHER_GATES)


def years_for_80_percent(sharpe: float, score_needed: float) -> float | None:
    """The sealed years after which that chance is 80%. None if the rule has no edge."""
    return ((score_needed + _OTHER_GATES + _POWER_80) / sharpe) ** 2 if sharpe > 0 else None


def independent_markets(markets: int, correlation: float) -> float:
    """How many independent markets these are worth, given the mean correlation of their hedged returns."""
    return markets / (1 + (markets - 1) * max(correlation, 0.0))


def sharpe_interval(score: float, years: float) -> tuple[float, float]:
    """The lowest and highest Sharpe of a 90% interval."""
    return (score - ONE_SIDED_95) / math.sqrt(years), (score + ONE_SIDED_95) / math.sqrt(years)


def fell_clearly(training_score: float, training_years: float, sealed_score: float, sealed_years: float) -> bool:
    """Whether the Sharpe fell from training to the sealed period by more than luck gives 1 time in 20."""
    fall = training_score / math.sqrt(training_years) - sealed_score / math.sqrt(sealed_years)
    return fall / math.sqrt(1 / training_years + 1 / sealed_years) >= ONE_SIDED_95


def home_threshold(opening: int) -> float:
    """The sealed score that a home's n-th opening needs, over all its markets. These tails sum to 5% over all n."""
    return -_NORMAL.inv_cdf(0.5 / ((opening + 9) * (opening + 10)))
