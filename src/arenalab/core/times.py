"""Times are whole seconds since 1970, UTC. This module reads and writes them, with timeframes and zones."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from arenalab.core.arrays import Ints
from arenalab.core.errors import Code, LabError, did_you_mean, quoted

DAY = 86_400
WEEK = 7 * DAY
YEAR = 365.25 * DAY
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNIT_SECONDS = {"w": WEEK, "d": DAY, "h": 3600, "m": 60, "s": 1}
_NOMINAL_MONTH = 30 * DAY  # what a calendar month counts as where a length in seconds is needed


def moment(time: int) -> datetime:
    """The time as a datetime. Unlike `fromtimestamp`, this takes times before 1970 on Windows."""
    return _EPOCH + timedelta(seconds=int(time))


def iso(time: int) -> str:
    """The time as `2025-04-01T00:15:00Z`."""
    return moment(time).isoformat().replace("+00:00", "Z")


def short_time(text: str | None) -> str:
    """An ISO 8601 time in UTC as `2020-01-31 14:00`, or as its date alone at midnight. None gives a dash."""
    if text is None:
        return "-"
    return text.removesuffix("T00:00:00Z").removesuffix(":00Z").removesuffix("Z").replace("T", " ")


def now() -> str:
    """The present time, for records."""
    return iso(int(datetime.now(UTC).timestamp()))


def parse_time(text: str, argument: str) -> int:
    """Read an ISO 8601 date or time, in UTC unless it names an offset."""
    try:
        parsed = datetime.fromisoformat(text.strip())
        return int((parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)).timestamp())
    except (ValueError, OverflowError):
        raise LabError(
            Code.INVALID_ARGUMENT,
            f"{argument} {quoted(text)} is not a time.",
            "Write it as 2025-04-01 or 2025-04-01T00:15:00Z.",
        ) from None


@dataclass(frozen=True, order=True)
class Timeframe:
    """The length of a bar: a fixed number of seconds, or a number of calendar months.

    `30d` and `1M` are different timeframes. Timeframes sort by length, and `30d` comes just before `1M`.
    """

    seconds: int  # approximate for calendar months, each of which counts as 30 days
    months: int = 0  # 0 for a fixed length

    @classmethod
    def of_months(cls, months: int) -> "Timeframe":
        """Bars that each last a number of calendar months."""
        return cls(months * _NOMINAL_MONTH, months)

    @classmethod
    def parse(cls, text: str) -> "Timeframe":
        """Read `15m`, `4h`, `1d`, `1w` or `1M`. Only `M` (month) and `m` (minute) differ by case."""
        found = re.fullmatch(r"([1-9][0-9]{0,4})?\s*(s|min|mo|m|h|d|w)", text.strip(), re.IGNORECASE | re.ASCII)
        if not found:
            raise LabError(
                Code.INVALID_ARGUMENT, f"{quoted(text)} is not a timeframe.", "Use one like 15m, 4h, 1d, 1w or 1M."
            )
        count, unit = int(found[1] or 1), found[2]
        if unit == "M" or unit.lower() == "mo":
            return cls.of_months(count)
        return cls(count * _UNIT_SECONDS[unit[0].lower()])

    def __str__(self) -> str:
        if self.months:
            return f"{self.months}M"
        unit = next(unit for unit, size in _UNIT_SECONDS.items() if self.seconds % size == 0)
        return f"{self.seconds // _UNIT_SECONDS[unit]}{unit}"

    def days_or_months(self, times: Ints) -> "Timeframe":
        """For a length of 30, 60, 90... days: fixed days or calendar months, whichever bars at `times` follow.

        They follow days if there are five or more, all a whole number of such lengths apart. Calendar months
        never keep that up. Any other length is returned as it is.
        """
        if self.seconds % _NOMINAL_MONTH:
            return self
        days_apart = np.rint(np.diff(times) / DAY)
        if len(times) >= 5 and not (days_apart % (self.seconds // DAY)).any():
            return Timeframe(self.seconds)
        return Timeframe.of_months(self.seconds // _NOMINAL_MONTH)

    @property
    def intraday(self) -> bool:
        """Whether a bar is named by a time of day. Longer bars are named by 00:00 UTC of their trading date."""
        return self.seconds < DAY

    def adds_up_to(self, longer: "Timeframe") -> bool:
        """Whether each bar of a longer timeframe is made of whole bars of this one."""
        if self.months:
            return longer > self and longer.months > 0 and longer.months % self.months == 0
        if longer.months or (self.intraday and not longer.intraday):
            return self.seconds <= DAY
        return longer.seconds % self.seconds == 0 and (self.seconds <= DAY or self.seconds == WEEK)

    def ends(self, times: Ints) -> Ints:
        """The time at which each bar ends, given the times at which the bars open."""
        if not self.months:
            return times + self.seconds
        months = times.astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)
        return (months + self.months).astype("datetime64[M]").astype("datetime64[s]").astype(np.int64)

    def per_year(self, times: Ints) -> float:
        """The average number of bars in a year, measured from their opening times, so closed hours do not count."""
        span = int(times[-1] - times[0])
        return (len(times) - 1) * YEAR / span if span else YEAR / self.seconds

    def end(self, time: int) -> int:
        """When the bar that opens at `time` is over."""
        return int(self.ends(np.array([time]))[0])


def parse_zone(name: str) -> tzinfo:
    """Read a zone such as `America/New_York`, or a fixed offset such as `-05:00` or `UTC+8`."""
    text = name.strip()
    if text.upper() in ("UTC", "GMT", "Z"):
        return UTC
    found = re.fullmatch(r"(?:UTC|GMT)?([+-]?)(0?[0-9]|1[0-4])(?::?([0-5][0-9]))?", text, re.IGNORECASE)
    if found:
        offset = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
        return timezone(-offset if found[1] == "-" else offset)
    if text.lower() not in _zones():
        raise LabError(
            Code.INVALID_ARGUMENT,
            f"{quoted(name)} is not a time zone.{did_you_mean(text, _zones().values())}",
            "Use a name like America/New_York, or an offset like -05:00.",
        )
    return ZoneInfo(_zones()[text.lower()])


def zone_name(name: str) -> str:
    """The one spelling under which a zone is stored: `UTC`, `UTC-05:00` or its IANA name."""
    return str(parse_zone(name))


@cache
def _zones() -> dict[str, str]:
    """Every IANA zone name, keyed by its lower-case spelling."""
    return {zone.lower(): zone for zone in available_timezones() if zone != "localtime"}


def wall_clock(times: Ints, zone: str) -> Ints:
    """Ascending UTC times as a clock in `zone` shows them, in seconds since 1970 on that clock.

    For speed, a stretch of up to a week that has the same offset at both ends is taken to have it throughout.
    """
    info = parse_zone(zone)

    def offset(index: int) -> int:
        return int((moment(times[index]).astimezone(info).utcoffset() or timedelta()).total_seconds())

    local = times.copy()
    spans = [(0, len(times) - 1)] if len(times) else []
    while spans:
        first, last = spans.pop()
        if offset(first) == offset(last) and times[last] - times[first] <= WEEK:
            local[first : last + 1] += offset(first)
        else:
            middle = (first + last) // 2
            spans += [(first, middle), (middle + 1, last)]
    return local


def day_of_week(times: Ints) -> Ints:
    """The weekday of each time, from 1 for Sunday to 7 for Saturday, as in Pine."""
    return (times // DAY + 4) % 7 + 1
