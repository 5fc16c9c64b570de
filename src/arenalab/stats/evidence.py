"""The e-value: evidence for an edge that stays valid however often it is looked at.

It is the likelihood ratio of a yearly Sharpe drawn from a half-normal prior of scale 1, against a Sharpe of 0. With no
edge, the chance that it ever reaches some number is at most 1 over that number (Ville's inequality). That is exact for
normal returns, and approximate otherwise.
"""

import math

_LARGEST_EXPONENT = 690.0  # about 1e300, which JSON can still hold


def e_value(score: float, years: float) -> float:
    """The e-value of a score that was reached over this many years."""
    share = years / (1 + years)
    growth = math.exp(min(share * score**2 / 2, _LARGEST_EXPONENT))
    return math.sqrt(1 - share) * growth * math.erfc(-score * math.sqrt(share / 2))
