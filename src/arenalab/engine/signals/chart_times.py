"""When bars open and close as Pine sees them, and how it groups them into longer bars. Times here are in seconds.

A daily or longer bar opens as its first trading day begins, on the market's clock.
"""

import numpy as np

from arenalab.core.alignment import close_of_day, in_utc, intraday_closes
from arenalab.core.arrays import Bools, Floats, Ints
from arenalab.core.bars import Bars
from arenalab.core.periods import MONDAY, day_shift, period_starts, trading_clock, trading_days
from arenalab.core.times import DAY, WEEK, Timeframe, day_of_week, wall_clock
from arenalab.ir.program_series import Session, TimeSeries


def time_series(bars: Bars, wanted: TimeSeries) -> Floats | Ints:
    """The value of a TIME node on each bar."""
    match wanted.what:
        case "index":
            return np.arange(len(bars))
        case "last index":
            return np.full(len(bars), len(bars) - 1)
        case "last open":
            return np.full(len(bars), opens(bars)[-1] * 1000)
        case "trading day":
            return trading_days(bars) * DAY * 1000
        case "open" | "close":
            times = _period_times(bars, wanted.timeframe, wanted.what == "close") * 1000
            return np.where(_in_session(bars, wanted), times, np.nan) if wanted.session else times
    return _calendar(wall_clock(opens(bars), wanted.zone or bars.timezone), wanted.what)


def opens(bars: Bars) -> Ints:
    """When each bar opens, in UTC."""
    return bars.time if bars.timeframe.intraday else from_trading_clock(bars, bars.time)


def closes(bars: Bars) -> Ints:
    """When each bar closes, in UTC."""
    return intraday_closes(bars) if bars.timeframe.intraday else _closes_of_days(bars, bars.timeframe.ends(bars.time))


def from_trading_clock(bars: Bars, times: Ints) -> Ints:
    """Times on the clock whose midnight begins the trading day, in UTC."""
    return in_utc(times - day_shift(bars.day_starts), bars.timezone)


def _closes_of_days(bars: Bars, ends: Ints) -> Ints:
    """When the market closes on the trading day before each of some midnights, in UTC."""
    if bars.closes_at is None:
        return from_trading_clock(bars, ends)
    return in_utc(ends - DAY + close_of_day(bars.day_starts, bars.closes_at), bars.timezone)


def periods(bars: Bars, timeframe: Timeframe) -> tuple[Ints, Ints]:
    """When the longer bar that holds each bar begins and ends, on the trading clock.

    Bars within a day are counted from the market's opening time. Bars of several days or weeks are counted from the
    start of each year, and only weekdays count where the market shuts at weekends.
    """
    clock = trading_clock(bars)
    midnight = clock - clock % DAY
    if timeframe.intraday:
        opening = midnight + (clock % DAY).min()
        starts = clock - (clock - opening) % timeframe.seconds
        return starts, np.minimum(starts + timeframe.seconds, midnight + DAY)
    if timeframe.months or timeframe.seconds in (DAY, WEEK):
        starts = period_starts(clock, timeframe)
        return starts, timeframe.ends(starts)
    count, week = timeframe.seconds // DAY, "1111111" if (day_of_week(clock) == 7).any() else "1111101"
    if timeframe.seconds % WEEK == 0:
        count, week, midnight = count // 7, "1000000", midnight - (midnight - MONDAY) % WEEK
    elif not (day_of_week(clock) == 1).any():
        week = week[:-1] + "0"
    days = (midnight // DAY).astype("datetime64[D]")
    years = days.astype("datetime64[Y]")
    first = np.busday_offset(years, np.busday_count(years, days, week) // count * count, "forward", week)
    last = np.minimum(np.busday_offset(first, count, "forward", week), np.busday_offset(years + 1, 0, "forward", week))
    return first.astype(np.int64) * DAY, last.astype(np.int64) * DAY


def _period_times(bars: Bars, timeframe: str, at_close: bool) -> Ints:
    if not timeframe or (longer := Timeframe.parse(timeframe)) <= bars.timeframe:
        return closes(bars) if at_close else opens(bars)
    starts, ends = periods(bars, longer)
    if longer.intraday:
        ends = np.minimum(from_trading_clock(bars, ends), _closes_of_days(bars, starts - starts % DAY + DAY))
        return ends if at_close else bars.time - (trading_clock(bars) - starts)
    opening = (trading_clock(bars) % DAY).min()
    return _closes_of_days(bars, ends) if at_close else from_trading_clock(bars, starts + opening)


def _in_session(bars: Bars, wanted: TimeSeries) -> Bools:
    """Whether each bar opens in the session. A daily bar does if its day is one of the session's."""
    session = Session.parse(wanted.session)
    if not bars.timeframe.intraday:
        return np.isin(day_of_week(bars.time), session.days)
    clock, inside = wall_clock(bars.time, wanted.zone or bars.timezone), np.zeros(len(bars), np.bool_)
    for start, end in session.hours:
        length, since = (end - start - 1) % DAY + 1, (clock - start) % DAY
        inside |= (since < length) & np.isin(day_of_week(clock - since + length - 1), session.days)
    return inside


def _calendar(clock: Ints, part: str) -> Ints:
    """A `program.Calendar` field of each time."""
    if part in ("hour", "minute", "second", "dayofweek"):
        length, unit = {"hour": (DAY, 3600), "minute": (3600, 60)}.get(part, (60, 1))
        return day_of_week(clock) if part == "dayofweek" else clock % length // unit
    days = clock // DAY
    dates = np.arange(days.min(), days.max() + 1)
    if part == "weekofyear":
        dates += 3 - (dates + 3) % 7  # a week belongs to the year of its Thursday
    dated = dates.astype("datetime64[D]")
    months, years = dated.astype("datetime64[M]"), dated.astype("datetime64[Y]")
    values = {
        "year": years.astype(np.int64) + 1970,
        "month": months.astype(np.int64) % 12 + 1,
        "dayofmonth": (dated - months).astype(np.int64) + 1,
        "weekofyear": (dated - years).astype(np.int64) // 7 + 1,
    }
    return np.asarray(values[part][days - days.min()], np.int64)
