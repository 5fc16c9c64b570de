"""Reads a whole column of times: decides whether the day or the month comes first, and what a bare number counts."""

from dataclasses import dataclass

import numpy as np

from arenalab.core.arrays import Floats
from arenalab.core.errors import Code, LabError
from arenalab.core.times import DAY, zone_name
from arenalab.data.loaders.dates import full_year, midnight, zone_names
from arenalab.data.loaders.options import ReadOptions
from arenalab.data.loaders.rows import Rows
from arenalab.data.loaders.time_zones import to_utc

DAY_NUMBER_1970 = 25_569  # a spreadsheet's number for 1 January 1970
_YEAR_2500 = 16_725_225_600
_FORMS = "Write dates as 2025-04-01 or 2025-04-01T00:15:00Z, or as unix time. A time of day alone is not enough."
_OTHER_COLUMNS = (
    "If the dates are in another column, set `columns`, such as time=3, or date=1,time=2. "
    "Dates such as 31012024 need `date_order`."
)
_DROP = "Or set bad_rows=drop to leave such rows out."
_MOST_DROPPED = 0.05  # of the rows


@dataclass(frozen=True)
class Timestamps:
    """Each row's time as the file gives it."""

    clock: Floats  # seconds since 1970 on the file's own clock, or NaN if unreadable
    offset: Floats  # seconds ahead of UTC, or NaN if the time names no zone
    timed: bool  # whether the file has times of day
    unix: bool  # whether they are written as unix times
    zone: str | None = None  # the zone that the times name, if they all name the same


def read_timestamps(rows: Rows, options: ReadOptions) -> Timestamps:
    """The rows' times. One that cannot be read is refused, unless `bad_rows` drops it and it is one of a few."""
    clock, offset, unix = _dates(rows, options), rows["offset"], False
    timed = "time" in rows
    if "number" in rows:
        counted, unix = _times_from_numbers(rows["number"], options.date_order)
        timed = timed or unix or bool((counted % DAY > 0).any())
        clock = np.where(np.isnan(clock), counted, clock) if "date" in rows else counted
        if unix:
            offset = np.where(np.isnan(rows["number"]), offset, 0.0) if "date" in rows else np.zeros(len(rows))
    if "time" in rows:
        time = np.where(np.isnan(rows["time"]), _time_of_day(rows["clock"]) if "clock" in rows else 0, rows["time"])
        clock = clock + time
    unread = np.isnan(clock)
    if unread.any() and (options.bad_rows == "refuse" or unread.mean() > _MOST_DROPPED):
        hint = f"{_FORMS} {_OTHER_COLUMNS if unread.mean() > _MOST_DROPPED else _DROP}{_year_first_hint(rows)}"
        raise rows.error(int(unread.argmax()), Code.UNREADABLE, "has a date or time that cannot be read.", hint)
    if "short_year" in rows or ("swapped" in rows and np.isnan(rows["swapped"]).any()):
        _check_order(rows, clock[~unread])
    if "zone" not in rows:
        return Timestamps(clock, offset, timed, unix)
    offset, zones = offset.copy(), []
    for code in np.unique(rows["zone"][~np.isnan(rows["zone"] + clock)]):
        zones.append(zone_name(zone_names()[int(code)]))
        named = (rows["zone"] == code) & ~unread
        local = clock[named].astype(np.int64)
        offset[named] = local - to_utc(local, zones[-1], rows["open"][named], rows["close"][named])
    return Timestamps(clock, offset, timed, unix, zones[0] if len(zones) == 1 else None)


def _dates(rows: Rows, options: ReadOptions) -> Floats:
    """Midnight of each row's date, with the day or the month first as the options or the dates decide."""
    day_first, month_first = rows["date"], rows["swapped"]
    if "swapped" not in rows:
        return day_first
    if options.date_order == "ymd":
        return np.where(np.isnan(rows["either"]), day_first, rows["year_first"])
    open_to_both = ~np.isnan(rows["either"])
    month_first = np.where(open_to_both, month_first, day_first)
    only = {"dmy": np.isnan(month_first) & ~np.isnan(day_first), "mdy": np.isnan(day_first) & ~np.isnan(month_first)}
    order = options.date_order or ("dmy" if only["dmy"].sum() >= only["mdy"].sum() else "mdy")
    if not (options.date_order or only[order].any() or np.array_equal(day_first, month_first, equal_nan=True)):
        raise LabError(
            Code.AMBIGUOUS_DATES,
            "No date in the file shows whether the day or the month comes first.",
            "Set `date_order` to dmy if 01/02 is 1 February, or to mdy if it is January 2." + _year_first_hint(rows),
        )
    other = "mdy" if order == "dmy" else "dmy"
    if only[other].any():
        problem = f"has a date that cannot be read with the {'day' if order == 'dmy' else 'month'} first."
        hint = f"The file mixes both orders. {_FORMS}" if only[order].any() else f"Set date_order={other}."
        raise rows.error(int(only[other].argmax()), Code.UNREADABLE, problem, hint + _year_first_hint(rows))
    return day_first if order == "dmy" else month_first


def _check_order(rows: Rows, clock: Floats) -> None:
    """Dates such as 24-01-02, and columns that a spreadsheet has half converted, are trusted only when in order."""
    doubtful = "short_year" in rows or np.isnan(rows["either"]).any()
    if doubtful and _jumps_about(clock):
        message = "The dates jump back and forth or by whole years, so their day, month and year are in doubt."
        raise LabError(Code.AMBIGUOUS_DATES, message, _FORMS + _year_first_hint(rows))


def _year_first_hint(rows: Rows) -> str:
    return " If the year comes first, as in 24-01-31, set date_order=ymd." if "year_first" in rows else ""


def _jumps_about(clock: Floats) -> bool:
    """Whether times go back and forth, or mostly by a year or more from one date to the next."""
    steps = np.diff(clock)
    against = min(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0))
    moves = np.abs(steps[steps != 0])
    yearly = len(moves) > 0 and np.median(moves) > 360 * DAY
    return bool(yearly or against > max(1, np.count_nonzero(moves >= DAY / 2) / 50))


def _times_from_numbers(numbers: Floats, order: str | None) -> tuple[Floats, bool]:
    """Numbers as times, and whether they are unix times. They may also be 20240102 or a spreadsheet's day numbers."""
    known = numbers[:: max(len(numbers) // 1000, 1)]
    known = known[~np.isnan(known)] if not np.isnan(known).all() else numbers[~np.isnan(numbers)]
    if not len(known):
        return numbers, False
    for digits in (0, 2, 4, 6):
        if np.mean(~np.isnan(_compact(known, digits))) > 0.9:
            return _compact(numbers, digits), False
    if np.mean(~np.isnan(_compact(np.rint(known / 1000), 6))) > 0.9:  # with milliseconds
        return _compact(np.rint(numbers / 1000), 6), False
    if order in ("dmy", "mdy") and ((known > 1e6) & (known < 3.2e7) & (np.abs(known % 10_000 - 2000) < 100)).all():
        rest, year = np.divmod(np.nan_to_num(np.where(np.abs(numbers) < 1e8, numbers, 0)).astype(np.int64), 10_000)
        first, second = np.divmod(rest, 100)
        return (midnight(year, second, first) if order == "dmy" else midnight(year, first, second)), False
    if (short := _six_digit_dates(numbers, known, order)) is not None:
        return short, False
    whole_minutes = bool((known % 60 == 0).all())
    if np.mean((known > 1000) & (known < 100_000)) > 0.9 and not (whole_minutes and len(known) > 1):
        serials = np.where((numbers > 1000) & (numbers < 100_000), numbers, np.nan)
        seconds = (serials - DAY_NUMBER_1970) * DAY
        minutes = np.rint(seconds / 60) * 60  # five decimals of a day miss the minute by up to half a second
        return (minutes if np.nanmax(np.abs(seconds - minutes)) < 0.9 else np.rint(seconds)), False
    daily = np.mean((known - known[0]) % DAY == 0) > 0.4  # summer time moves the others by an hour
    if np.abs(known).max() < 1e8 and not (whole_minutes and daily):  # such as milliseconds since midnight
        return np.full(len(numbers), np.nan), False
    return _unix(numbers), True


def _compact(numbers: Floats, digits: int) -> Floats:
    """YYYYMMDD followed by `digits` digits of HHMMSS."""
    plausible = (numbers >= 1.8e7 * 10**digits) & (numbers < (3e7 if not digits else 2.2e7) * 10**digits)
    date, time = np.divmod(np.where(plausible & (numbers % 1 == 0), numbers, 0).astype(np.int64), 10**digits)
    return midnight(date // 10_000, date // 100 % 100, date % 100) + _from_digits(time * 10.0 ** (6 - digits))


def _six_digit_dates(numbers: Floats, known: Floats, order: str | None) -> Floats | None:
    """The numbers as YYYYMM, or as the one of YYMMDD, DDMMYY and MMDDYY that is in order. None if they are none.

    Without its leading zero such a date looks like a spreadsheet's day number, but a run of those soon has a 32nd day.
    """
    if not ((known > 100) & (known < 1e6) & (known % 1 == 0)).all():
        return None
    if known.max() < 100_000 and (np.ptp(known) < 100 or len(np.unique(known)) < 8):
        return None
    digits = np.nan_to_num(np.where(numbers < 1e6, numbers, 0)).astype(np.int64)
    if ((known // 100 >= 1900) & (known // 100 < 2100) & (known % 100 >= 1) & (known % 100 <= 12)).all():
        return midnight(digits // 100, digits % 100, np.ones_like(digits)) if len(np.unique(known)) > 12 else None
    fields, readings = (digits // 10_000, digits // 100 % 100, digits % 100), {}
    for name in ("ymd", "dmy", "mdy"):
        year, month, day = (fields[name.index(part)] for part in "ymd")
        dates = midnight(full_year(year), month, day)
        if np.count_nonzero(np.isnan(dates) & ~np.isnan(numbers)) <= len(numbers) // 200:
            readings[name] = dates
    ordered = {name: dates for name, dates in readings.items() if not _jumps_about(dates[~np.isnan(dates)])}
    if order in readings and (order in ordered or not ordered):
        return readings[order or ""]
    if len(ordered) > 1 or (readings and not ordered):
        message = "The dates have six digits, and do not show which two are the day, the month and the year."
        raise LabError(Code.AMBIGUOUS_DATES, message, f"Set `date_order` to ymd, dmy or mdy. {_FORMS}")
    return next(iter(ordered.values()), None)


def _unix(numbers: Floats) -> Floats:
    """Seconds, milliseconds, microseconds or nanoseconds, told apart row by row."""
    size = np.abs(numbers)
    least, most = np.nanmin(size), np.nanmax(size)
    limits = np.array([1e11, 1e14, 1e17, 1e20])
    units = np.array([1, 1e3, 1e6, 1e9, np.nan])
    if least < 1e11 <= most and ((size > 2e10) & (size < 1e11)).any():  # milliseconds that pass through 1970
        units[0] = 1e3
    first, last = np.searchsorted(limits, [least, most], side="right")
    seconds: Floats = np.rint(
        numbers / (units[first] if first == last else units[np.searchsorted(limits, size, "right")])
    )
    if least < 1e8 and not ((np.abs(seconds) >= 1e8) & (np.abs(seconds) < 2e8)).any() and np.nanmedian(seconds) > 2e8:
        seconds[np.abs(seconds) < 1e8] = np.nan  # a stray small number, decades from all the others
    seconds[seconds < -1e10] = np.nan
    if seconds[0] > _YEAR_2500:  # a count of something else, such as microseconds since midnight
        seconds[seconds > _YEAR_2500] = np.nan
    return seconds


def _time_of_day(numbers: Floats) -> Floats:
    """93000, 930, 9 or a fraction of a day, as seconds. NaN, for a row with no time of day, gives 0."""
    numbers = np.nan_to_num(numbers)
    most = numbers.max()
    if most < 1:
        return np.where(numbers < 0, np.nan, np.rint(numbers * DAY))
    return _from_digits(np.minimum(numbers, 1e6) * (1 if most > 2400 else 100 if most > 24 else 10_000))


def _from_digits(hhmmss: Floats) -> Floats:
    hour, minute, second = hhmmss // 10_000, hhmmss // 100 % 100, hhmmss % 100
    valid = (hhmmss >= 0) & (hhmmss <= 240_000) & (minute < 60) & (second < 60) & (hhmmss % 1 == 0)
    return np.where(valid, hour * 3600 + minute * 60 + second, np.nan)
