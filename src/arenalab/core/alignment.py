"""Says which bar of another market each of a market's own bars may read: the last that has surely closed by then.

Where a closing time is unknown, the other market's bar is taken to close as late as it could, and the market's own
bar as early as it could. New York's close of Monday is still to come when Tokyo closes on Monday.
"""

import numpy as np

from arenalab.core.arrays import Ints
from arenalab.core.bars import Bars
from arenalab.core.periods import day_shift
from arenalab.core.times import DAY, wall_clock


def by_date(own: Bars, other: Bars) -> bool:
    """Whether a bar of the other market counts only from the date after its last, for want of both closing times."""
    return not other.timeframe.intraday and None in (own.closes_at, other.closes_at)


def close_of_day(day_starts: int, closes_at: int | None) -> int:
    """The latest that a daily bar closes, in seconds after the midnight that begins its date on its market's clock."""
    begins = -day_shift(day_starts)
    return DAY + max(begins, 0) if closes_at is None else begins + (closes_at - begins - 1) % DAY + 1


def last_closed(own: Bars, other: Bars) -> Ints:
    """For each of the market's own bars, the index of the other market's last closed bar, or -1 if there is none."""
    ends = other.timeframe.ends(other.time)
    if other.timeframe.intraday:
        closed = intraday_closes(other)
    else:
        closed = in_utc(ends - DAY + close_of_day(other.day_starts, other.closes_at), other.timezone)
    if own.timeframe.intraday:
        closes = intraday_closes(own)
    else:  # a week or a month may end early, so only its first date is sure
        closes = in_utc(
            own.time + (0 if own.closes_at is None else close_of_day(own.day_starts, own.closes_at)), own.timezone
        )
    counts = np.searchsorted(closed, closes, "right")
    if by_date(own, other):
        dated = np.searchsorted(ends, own.clock, "right")
        counts = np.minimum(counts, dated) if own.timeframe.intraday else dated
    return counts - 1


def intraday_closes(bars: Bars) -> Ints:
    """When each bar closes: after its length, or sooner if the market closes or the next bar opens."""
    lengths = np.minimum(np.diff(bars.time, append=bars.until), bars.timeframe.seconds)
    if bars.closes_at is not None:
        lengths = np.minimum(lengths, (bars.closes_at - bars.clock - 1) % DAY + 1)
    return np.asarray(bars.time + lengths)


def in_utc(clock: Ints, zone: str) -> Ints:
    """Times on a zone's clock as seconds since 1970 UTC."""
    guess = 2 * clock - wall_clock(clock, zone)
    return guess + clock - wall_clock(guess, zone)
