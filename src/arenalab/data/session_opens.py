"""Finds the time of day from which a market's intraday bars are counted, as a chart counts them."""

import numpy as np

from arenalab.core.arrays import Ints
from arenalab.core.bars import Bars
from arenalab.core.times import DAY

_NIGHT = 4 * 3600  # a break this long ends a session
_HABIT = 5  # sessions in a row that must open at one time of day
_QUARTER_HOUR = 900


def session_opens(bars: Bars) -> Ints:
    """For each bar, when its session usually opens, in seconds after midnight on the market's clock.

    That is `day_starts` if it is set, and midnight for a market that does not close each night. A session that opens
    at an odd time, as after a halt, keeps the time of the sessions before it. Only times are read, and no price.
    """
    usual = np.full(len(bars), bars.day_starts, np.int64)
    firsts = np.flatnonzero(np.r_[True, np.diff(bars.time) >= _NIGHT + bars.timeframe.seconds])
    days = np.count_nonzero(np.diff(bars.clock // DAY)) + 1
    if bars.day_starts or len(firsts) < max(days / 2, _HABIT):
        return usual
    opens = bars.clock[firsts] % DAY
    _, kinds, counts = np.unique(opens, return_inverse=True, return_counts=True)
    opens -= opens % _QUARTER_HOUR * (counts[kinds] < len(opens) / 3)  # an auction delays the first trade by minutes
    runs = np.lib.stride_tricks.sliding_window_view(opens, _HABIT)
    habits = np.flatnonzero((runs == runs[:, :1]).all(axis=1))
    if len(habits):
        latest = habits[np.maximum(np.searchsorted(habits, np.arange(len(firsts)), side="right") - 1, 0)]
        usual[:] = np.repeat(opens[latest], np.diff(firsts, append=len(bars)))
    return usual
