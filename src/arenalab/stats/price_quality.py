"""Tests whether a file's opens are prices at which someone could have traded.

An index that lags its members, a bid-ask bounce and a bad tick all make the next bar predictable. Nobody can earn
that, because the open that the backtest fills at is not a real price.
"""

import numpy as np

from arenalab.core.arrays import Floats

COPIED_WITHIN = 0.02  # an open this near the last close, as a share of the median move of a bar, counts as copied
MOST_COPIED = 0.25
MOST_CORRELATION = 0.15
MOST_UNMOVED = 0.10


def suspect_opens(opens: Floats, closes: Floats) -> str | None:
    """What is wrong with these bars' opens, as the end of a sentence. None if they look real."""
    if len(opens) < 3:
        return "there are too few bars to check the opens"
    gaps, bodies = np.log(opens[1:] / closes[:-1]), np.log(closes[1:] / opens[1:])
    copied = float(np.mean(np.abs(gaps) <= COPIED_WITHIN * np.median(np.abs(gaps + bodies))))
    if copied >= MOST_COPIED:
        return f"{copied:.0%} of the opens repeat the close before"
    correlation = rank_correlation(gaps, bodies)
    if abs(correlation) > MOST_CORRELATION:
        way = "goes on" if correlation > 0 else "is reversed"
        return f"the gap at the open {way} during the bar (rank correlation {correlation:+.2f})"
    unmoved = float(np.mean(opens == closes))
    return f"{unmoved:.0%} of the bars close exactly at their open" if unmoved >= MOST_UNMOVED else None


def rank_correlation(a: Floats, b: Floats) -> float:
    """Spearman's correlation, with tied values sharing their mean rank. It is 0 if either series is constant."""
    x, y = _centred_ranks(a), _centred_ranks(b)
    scale = float(np.sqrt(np.sum(x * x) * np.sum(y * y)))
    return float(np.sum(x * y)) / scale if scale else 0.0


def _centred_ranks(values: Floats) -> Floats:
    _, position, ties = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Floats = (np.cumsum(ties) - (ties - 1) / 2)[position]
    return ranks - float(ranks.mean())
