"""The calendar and time zones of a running program. Times are milliseconds since 1970."""

import math
from datetime import timedelta
from functools import cache

import numpy as np

from arenalab.core.arrays import Floats
from arenalab.core.compiler import inlined, outlined
from arenalab.core.times import DAY, moment, parse_zone
from arenalab.ir.program import Calendar, Do

_DAY = 1000 * DAY
_LATEST = 2.5e14  # about the year 10,000; a time further from 1970 is undefined
_ZONE_SPAN = 1e15  # a row of the table of zones has the key `zone number * _ZONE_SPAN + time`
_FIRST_YEAR, _LAST_YEAR = 1900, 2100  # outside these a zone's offset stays as it is


def zone_table(zones: list[str]) -> Floats:
    """Shape (rows, 2): in order, the key from which each offset from UTC holds, and that offset."""
    rows = [(at * _ZONE_SPAN + time, offset) for at, zone in enumerate(zones) for time, offset in _changes(zone)]
    return np.array([(-math.inf, 0.0), *rows])


@cache
def _changes(zone: str) -> list[tuple[float, float]]:
    """When a zone's offset changes, and what to. It is taken never to change twice in a fortnight."""
    info = parse_zone(zone)

    def offset(time: int) -> float:
        return (moment(time).astimezone(info).utcoffset() or timedelta()).total_seconds() * 1000

    first, last = ((year - 1970) * 365 * DAY for year in (_FIRST_YEAR, _LAST_YEAR))
    changes = [(-_ZONE_SPAN / 2, offset(first))]
    for late in range(first, last if info.utcoffset(None) is None else first, 14 * DAY):
        if offset(late) != changes[-1][1]:
            early = late - 14 * DAY
            while late - early > 1:
                middle = (early + late) // 2
                early, late = (middle, late) if offset(middle) == changes[-1][1] else (early, middle)
            changes.append((late * 1000, offset(late)))
    return changes


@inlined
def _offset(zones: Floats, zone: float, time: float) -> float:
    key, low, high = zone * _ZONE_SPAN + time, 0, len(zones)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if zones[middle, 0] <= key else (low, middle)
    return float(zones[low, 1])


@inlined
def _month_start(months: int) -> int:
    """The days from 1970 to the start of a month, counted from January of the year 0."""
    year, month = divmod(months - 2, 12)  # years begin in March here, which puts the leap day last
    return 365 * year + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 - 719_468


@inlined
def _part_of(time: int, part: float) -> float:
    days, seconds = time // _DAY, time % _DAY // 1000
    if Calendar.HOUR.value <= part <= Calendar.SECOND.value:
        return (seconds // 3600, seconds // 60 % 60, seconds % 60)[int(part) - Calendar.HOUR.value]
    if part == Calendar.DAYOFWEEK.value:
        return (days + 4) % 7 + 1
    if part == Calendar.WEEKOFYEAR.value:
        days += 3 - (days + 3) % 7  # a week belongs to the year of its Thursday
    months = 1970 * 12 + days * 4800 // 146_097 + 1
    while _month_start(months) > days:
        months -= 1
    if part == Calendar.WEEKOFYEAR.value:
        return (days - _month_start(months - months % 12)) // 7 + 1
    if part == Calendar.DAYOFMONTH.value:
        return days - _month_start(months) + 1
    return months // 12 if part == Calendar.YEAR.value else months % 12 + 1


@outlined
def tell_time(zones: Floats, do: int, x: float, y: float) -> float:
    """Carry out TO_CLOCK, FROM_CLOCK, CALENDAR or MONTH_START."""
    if not (abs(x) < (1e4 if do == Do.MONTH_START else _LATEST) and abs(y) < 1e5):
        return math.nan
    if do == Do.MONTH_START:
        return _month_start(int(x) * 12 + int(y) - 1) * _DAY
    if do == Do.CALENDAR:
        return _part_of(math.floor(x), y)
    if do == Do.TO_CLOCK:
        return x + _offset(zones, y, x)
    # A time that the clock skips or shows twice takes the offset from before the change.
    before = _offset(zones, y, x - _DAY)
    after = _offset(zones, y, x - before)
    return x - (after if _offset(zones, y, x - after) == after else before)
