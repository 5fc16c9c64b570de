"""When a market's next bar is due, as its recent bars show its week. Times are in seconds since 1970."""

from typing import NamedTuple

import numpy as np

from arenalab.core.arrays import Ints
from arenalab.core.times import DAY, WEEK, Timeframe, wall_clock

_RECENT_BARS, _RECENT_WEEKS = 500, 5
_LONGEST_HOLIDAY = 4 * DAY  # a longer pause among the bars is taken for a hole in the data


class NextBar(NamedTuple):
    """When the bar after the last one is over: `usually`, and `at_the_latest` if a holiday comes first."""

    usually: int
    at_the_latest: int


def next_bar_over(times: Ints, timeframe: Timeframe, zone: str) -> NextBar:
    """From the opens of a market's bars, of which there are at least 2. `zone` is that of its clock."""
    last, over = int(times[-1]), timeframe.end(int(times[-1]))
    recent = times[min(max(len(times) - _RECENT_BARS, 0), int(np.searchsorted(times, last - _RECENT_WEEKS * WEEK))) :]
    if timeframe.seconds >= WEEK:
        return NextBar(timeframe.end(over), timeframe.end(over) + _LONGEST_HOLIDAY)
    clock, steps = wall_clock(recent, zone) if timeframe.intraday else recent, np.diff(recent)
    at_this_time_of_week = np.sort(steps[(clock[-1] - clock[:-1]) % WEEK == 0])
    usual = int(at_this_time_of_week[len(at_this_time_of_week) // 2] if at_this_time_of_week.size else steps.max())
    return NextBar(over + usual, over + min(int(steps.max()), usual + _LONGEST_HOLIDAY))
