"""A block bootstrap of the largest drawdown (Carlstein, 1986): whole stretches of a run, drawn again at random."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from arenalab.core.arrays import Floats, Ints

_DRAWS, _MOST_BLOCKS = 2000, 250


def drawdown_percentiles(equity: Floats, percentiles: Sequence[float]) -> list[float]:
    """Percentiles of the largest drawdown of curves as long as `equity`, which must stay above 0.

    A block has about the square root of the number of bars, so a run of losses mostly stays together. The seed is
    fixed, and the same curve always gives the same range.
    """
    count = min(math.isqrt(len(equity) - 1), _MOST_BLOCKS)
    orders = np.random.default_rng(0).integers(count, size=(_DRAWS, count))
    return [float(each) for each in np.percentile(drawdowns_in_order(equity, orders), percentiles)]


def drawdowns_in_order(equity: Floats, orders: Ints) -> Floats:
    """Cut the curve into as many blocks as `orders` has columns. Give the largest drawdown for each row's order."""
    levels, ends = np.log(equity), np.linspace(0, len(equity) - 1, orders.shape[1] + 1).astype(np.int64)
    blocks = (levels[start : end + 1] - levels[start] for start, end in pairwise(ends))
    outlines = np.array([(own[-1], own.max(), own.min(), (np.maximum.accumulate(own) - own).max()) for own in blocks])
    gain, high, low, inside = (column[orders] for column in outlines.T)
    start = gain.cumsum(axis=1) - gain
    earlier_peak = np.maximum.accumulate(start + high, axis=1)[:, :-1]
    across = (earlier_peak - (start + low)[:, 1:]).max(axis=1, initial=0)
    return np.asarray(-np.expm1(-np.maximum(inside.max(axis=1), across)))
