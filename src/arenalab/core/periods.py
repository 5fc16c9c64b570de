"""Groups a dataset's bars into the bars of a higher timeframe, such as days or weeks, on its market's clock."""

from dataclasses import dataclass, replace

import numpy as np

from arenalab.core.arrays import Ints
from arenalab.core.bars import Bars
from arenalab.core.times import DAY, WEEK, Timeframe

MONDAY = 4 * DAY  # 5 January 1970, from which weeks are counted


def is_period(timeframe: Timeframe) -> bool:
    """Whether bars of this length line up with the calendar: they divide a day evenly, or are a week or a month."""
    return DAY % timeframe.seconds == 0 or timeframe.seconds == WEEK or timeframe.months == 1


def period_starts(times: Ints, timeframe: Timeframe) -> Ints:
    """For each time, the start of the period that contains it. Weeks start on Monday."""
    if not timeframe.months:
        return times - (times - MONDAY) % timeframe.seconds
    months = times.astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)
    return (months - months % timeframe.months).astype("datetime64[M]").astype("datetime64[s]").astype(np.int64)


def day_shift(day_starts: int) -> int:
    """The seconds to add to a time on the market's clock, so that each trading day falls on its own date.

    A day that starts at noon or later takes the next date: Sunday 17:00 begins Monday.
    """
    return DAY - day_starts if day_starts >= DAY // 2 else -day_starts


def trading_clock(bars: Bars) -> Ints:
    """Each bar's open on a clock whose midnight is the start of the market's trading day."""
    return bars.clock + day_shift(bars.day_starts) if bars.day_starts and bars.timeframe.intraday else bars.clock


def trading_days(bars: Bars) -> Ints:
    """The trading day in which each bar opens, in days since 1970."""
    return trading_clock(bars) // DAY


@dataclass(frozen=True, eq=False)
class Periods:
    """A dataset's bars grouped into periods, each of which is one bar of a higher timeframe.

    A bar belongs to the period in which it opens, and a period with no bars does not exist. Days, weeks and
    months are made of trading days. Shorter periods are counted from midnight.
    """

    bars: Bars
    timeframe: Timeframe
    starts: Ints  # shape (periods,): when each period begins, in seconds on the market's clock
    firsts: Ints  # shape (periods,): the index in `bars` of each period's first bar

    @classmethod
    def of(cls, bars: Bars, timeframe: Timeframe) -> "Periods":
        """Group `bars` into periods of the higher `timeframe`."""
        starts = period_starts(bars.clock if timeframe.intraday else trading_clock(bars), timeframe)
        firsts = np.flatnonzero(np.append(True, starts[1:] != starts[:-1]))
        return cls(bars, timeframe, starts[firsts], firsts)

    @property
    def lengths(self) -> Ints:
        """How many bars each period holds."""
        return np.diff(self.firsts, append=len(self.bars))

    def longer_bars(self) -> Bars:
        """One bar for each period, timed at the period's start on the market's clock. The last may be unfinished."""
        bars, firsts = self.bars, self.firsts
        high, low = np.maximum.reduceat(bars.high, firsts), np.minimum.reduceat(bars.low, firsts)
        close, volume = bars.close[firsts + self.lengths - 1], np.add.reduceat(bars.volume, firsts)
        longer = Bars(self.starts, bars.open[firsts], high, low, close, volume, self.timeframe)
        return replace(longer, day_starts=bars.day_starts, tick=bars.tick)
