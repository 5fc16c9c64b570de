"""Tests whether another market's bars foretell a market's next bar so well that their times must be wrong."""

import numpy as np

from arenalab.core.alignment import last_closed
from arenalab.core.bars import Bars

_CORRELATION = 0.3
_BEYOND_CHANCE = 6  # standard errors


def shows_next_bar(own: Bars, other: Bars) -> bool:
    """Whether the other market's latest move tells the direction of the bar after the one that reads it.

    It correlates the signs of the two moves, so that a few wild bars decide nothing.
    """
    known = last_closed(own, other)
    reading = np.flatnonzero((known[1:-1] > known[:-2]) & (known[:-2] >= 0)) + 1
    news = np.sign(other.close[known[reading]] - other.close[known[reading - 1]])
    moves = np.sign(own.close[reading + 1] - own.open[reading + 1])
    if len(reading) < 2 or not news.std() or not moves.std():
        return False
    return bool(abs(np.corrcoef(news, moves)[0, 1]) >= max(_CORRELATION, _BEYOND_CHANCE / np.sqrt(len(reading))))
