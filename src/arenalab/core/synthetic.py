"""Made-up bars, for the built-in markets and for calibration."""

import numpy as np

from arenalab.core.arrays import Floats, Ints
from arenalab.core.bars import Bars
from arenalab.core.times import DAY, Timeframe

FIRST_DAY = 5479 * DAY  # 1 January 1985


def every_day(count: int) -> Ints:
    """The open times of `count` daily bars, weekends included, from 1 January 1985."""
    return FIRST_DAY + DAY * np.arange(count)


def trend_states(flips: Floats, chance: float = 0.04) -> Floats:
    """+1 or -1 for each bar, from uniform draws: it starts at +1 and flips with this chance a bar."""
    return np.where(np.append(1.0, flips[1:]) < chance, -1.0, 1.0).cumprod(dtype=np.float64)


def plain_bars(log_returns: Floats, wick: float = 0.001) -> Bars:
    """Daily bars from 100 that open at the last close, with wicks of a fixed share."""
    close = 100 * np.exp(np.cumsum(log_returns))
    opens = np.append(100.0, close[:-1])
    high, low = np.maximum(opens, close) * (1 + wick), np.minimum(opens, close) * (1 - wick)
    return Bars(every_day(len(close)), opens, high, low, close, np.full(len(close), 1000.0), Timeframe(DAY))
