"""Gives each bar its open time: UTC for intraday bars, and the trading date for bars of a day or more."""

from datetime import timedelta, timezone

import numpy as np

from arenalab.core.arrays import Bools, Floats, Ints
from arenalab.core.errors import Note
from arenalab.core.times import DAY, WEEK, Timeframe, day_of_week, zone_name
from arenalab.data.loaders.options import ReadOptions
from arenalab.data.loaders.rows import Rows
from arenalab.data.loaders.time_zones import to_local, to_utc
from arenalab.data.loaders.timestamps import Timestamps

_SUNDAY, _FRIDAY = 1, 6
_HOUR = 3600
_MARKET_ZONES = (
    *("America/New_York", "America/Chicago", "America/Los_Angeles", "America/Sao_Paulo", "Europe/London"),
    *("Europe/Berlin", "Europe/Athens", "Europe/Moscow", "Asia/Kolkata", "Asia/Shanghai", "Asia/Tokyo"),
    "Australia/Sydney",
)


def open_times(
    rows: Rows, stamps: Timestamps, times: Ints, timeframe: Timeframe, options: ReadOptions
) -> tuple[Ints, list[Note]]:
    """Each row's open time in unix seconds. `times` are the file's times, read as UTC where they name no zone."""
    if not timeframe.intraday:
        return _trading_dates(stamps, times, timeframe, options)
    notes = []
    naive = np.isnan(stamps.offset)
    if naive.any() and options.timezone is None:
        message = (
            "The times name no zone and were read as UTC. If that is wrong, set `timezone`. MetaTrader uses its "
            "broker's clock, often Europe/Athens. HistData uses -05:00 all year. NinjaTrader is in UTC but stamps "
            "each bar with its end, so it needs stamp=close."
        )
        notes.append(Note("data.timezone_assumed", message))
    elif naive.any() and options.timezone and zone_name(options.timezone) != "UTC":
        times = times.copy()
        times[naive] = to_utc(times[naive], options.timezone, rows["open"][naive], rows["close"][naive])
    if options.timezone is None and not naive.any() and stamps.offset.any():
        notes.append(_clock_note(times, stamps.offset))
    last_second = timeframe.seconds >= 60 and bool(np.mean(times[:: len(times) // 10_000 + 1] % 60 == 59) > 0.8)
    if last_second and options.stamp is None:
        message = (
            "The times end in :59, the last second of a bar, so each was moved back to the bar's open. "
            "If the bars do open then, set stamp=open."
        )
        notes.append(Note("data.stamp_assumed", message))
    if options.stamp == "close" or (last_second and options.stamp is None):
        times = _before_ends(times + -times % 60 if last_second else times, timeframe.seconds)
    return times, notes


def _clock_note(times: Ints, offsets: Floats) -> Note:
    """The note for times with offsets, which fix each bar's moment but do not name the market's zone."""
    some = slice(None, None, max(len(times) // 500, 1))
    fitting = (zone for zone in _MARKET_ZONES if (to_local(times[some], zone) - times[some] == offsets[some]).all())
    shown = str(timezone(timedelta(seconds=offsets[np.argmax(offsets != 0)])))
    message = (
        f"The times are written in {shown}, but the dataset's clock is UTC. A rule's `hour`, `dayofweek` and days "
        "follow that clock, not the file's. For the market's own clock, import the file again with `timezone`, "
        f"such as {next(fitting, shown)}."
    )
    return Note("data.clock_assumed", message)


def _before_ends(ends: Ints, length: int) -> Ints:
    """A session's last bar may be a short one: it opens when the bar before it ends."""
    distinct = np.unique(ends)
    earlier = np.r_[distinct[0] - length, distinct[:-1]]
    opens: Ints = np.maximum(distinct - length, earlier)[np.searchsorted(distinct, ends)]
    return opens


def _trading_dates(
    stamps: Timestamps, times: Ints, timeframe: Timeframe, options: ReadOptions
) -> tuple[Ints, list[Note]]:
    """Midnight UTC of each bar's trading date, in unix seconds."""
    local, in_utc = stamps.clock.astype(np.int64), stamps.offset == 0
    if np.mean(times % DAY == 0) > 0.9:  # a day of UTC is that day on any clock
        local = times
    elif options.timezone and in_utc.all():
        local = to_local(times, options.timezone)
        in_utc = local == times
    time = local % DAY
    days, notes = local - time, list[Note]()
    if options.stamp == "close":
        midnight = (time == 0) & stamps.timed
        if not _sunday_to_thursday(days - DAY, midnight):
            days = days - DAY * midnight
        return _first_days(days, timeframe), notes
    if options.stamp is None and _are_last_days(days, time, timeframe):
        message = (
            "The bars are dated by their last day, so each was moved back to the first day of its "
            f"{'month' if timeframe.months else 'week'}. If they do begin on those dates, set stamp=open."
        )
        return _first_days(days, timeframe), [Note("data.stamp_assumed", message)]
    if (
        options.stamp is None
        and timeframe.seconds == WEEK
        and np.mean((day_of_week(days) == _SUNDAY) & (time == 0)) > 0.9
    ):
        message = (
            "The weeks are dated on Sundays, which were read as their first days. If they end then, set stamp=close."
        )
        notes.append(Note("data.dates_assumed", message))
    late = time >= np.where(in_utc, 11 * _HOUR, 16 * _HOUR)
    if _sunday_to_thursday(days, late):
        days = days + DAY * late
        message = "The bars open in the evening from Sunday to Thursday, so each was given the next day's date."
        notes.append(Note("data.dates_moved", message))
    elif (time >= 15 * _HOUR).any():
        message = (
            "The bars are stamped late in the day and keep that date. If they open on the evening before their "
            "trading day, set `timezone` to a zone in which that day has already begun."
        )
        notes.append(Note("data.dates_assumed", message))
    return days, notes


def _are_last_days(days: Ints, time: Ints, timeframe: Timeframe) -> bool:
    """Whether weeks are mostly dated on Fridays, or months in their last week."""
    if timeframe.months:
        dates = days.astype("datetime64[s]").astype("datetime64[D]")
        left = ((dates.astype("datetime64[M]") + 1).astype("datetime64[D]") - dates).astype(np.int64)
        opens_on_the_eve = np.mean((left == 1) & (time > 0) & (time < DAY - 60)) > 0.9  # the 1st, in another zone
        return bool(np.mean(left <= 7) > 0.8 and not opens_on_the_eve)
    return timeframe.seconds == WEEK and bool(np.mean(day_of_week(days) == _FRIDAY) > 0.6)


def _sunday_to_thursday(days: Ints, chosen: Bools) -> bool:
    """Whether the chosen days are a trading week that has slipped back by one day."""
    weekdays = day_of_week(days[chosen])
    sundays = np.count_nonzero(weekdays == _SUNDAY)
    return bool(sundays > len(weekdays) / 20 and np.count_nonzero(weekdays >= _FRIDAY) <= sundays / 10)


def _first_days(last_days: Ints, timeframe: Timeframe) -> Ints:
    """The date on which each bar begins, from the last date that it covers."""
    if timeframe.months:
        months = last_days.astype("datetime64[s]").astype("datetime64[M]").astype(np.int64) - (timeframe.months - 1)
        return months.astype("datetime64[M]").astype("datetime64[s]").astype(np.int64)
    if timeframe.seconds % (7 * DAY):
        return last_days - (timeframe.seconds - DAY)
    return last_days - (day_of_week(last_days) - 2) % 7 * DAY - (timeframe.seconds - 7 * DAY)
