"""Pine's timeframes and dates, and the facts that a script can read of its chart."""

import re
from datetime import UTC, datetime, timedelta

from arenalab.core.times import DAY, WEEK, Timeframe, moment, parse_zone
from arenalab.languages.pine.script import Chart, Setting

HEIKIN_ASHI = "heikin ashi of "
"""What `ticker.heikinashi` puts before a symbol."""
_MONTH_SECONDS = 2_628_003  # as `timeframe.in_seconds` counts
_UNITS = {"S": 1, "": 60, "H": 3600, "D": DAY, "W": WEEK}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATES = (
    r"(?P<year>\d{4})[-/ ](?P<month>\d\d?|[a-z]{3,9})(?:[-/ ](?P<day>\d\d?))?",
    r"(?:[a-z]{3}, )?(?P<day>\d\d?)[- ]?(?P<month>[a-z]{3,9}),?[- ]?(?P<year>\d{4})",
    r"(?P<month>[a-z]{3,9}) (?P<day>\d\d?),? (?P<year>\d{4})",
    r"(?P<month>\d\d?)[-/ ](?P<day>\d\d?)[-/ ](?P<year>\d{4})",
)
_CLOCK = r"(?:[ t](?P<hour>\d\d?):(?P<minute>\d\d?)(?::(?P<second>\d\d?)(?:\.\d+)?)?)? ?(?P<zone>[a-z]{0,3} ?[-+0-9:]*)"
_QUOTE_CURRENCY = re.compile(r"([A-Z0-9]{2,})[-/_]?(USDT|USDC|BUSD|USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|BTC|ETH)")


def timeframe_of(text: str) -> Timeframe | None:
    """The timeframe that Pine writes as `15`, `D` or `3M`. An empty text is None, for the chart's own."""
    if not text:
        return None
    found = re.fullmatch("([0-9]{0,5})([SHDWM]?)", text.upper())
    if not found or int(found[1] or 1) == 0:
        raise ValueError('This is not a timeframe. Write one like "15", "240", "D" or "W".')
    count = int(found[1] or 1)
    return Timeframe.of_months(count) if found[2] == "M" else Timeframe(count * _UNITS[found[2]])


def seconds_in(text: str) -> float:
    """The length of a timeframe that Pine names."""
    timeframe = timeframe_of(text) or Timeframe(0)
    return timeframe.months * _MONTH_SECONDS or timeframe.seconds


def timeframe_text(seconds: float) -> str:
    """What `timeframe.from_seconds` gives: the shortest valid timeframe that is at least so long."""
    if seconds > 30:
        unit = "" if seconds < DAY else "D" if seconds % WEEK else "W"
        return "12M" if seconds > 365 * DAY else f"{-int(-seconds // _UNITS[unit])}{unit}"
    return f"{next(each for each in (1, 5, 10, 15, 30) if each >= seconds)}S"


def timestamp(zone: str, *fields: float) -> float:
    """The time in milliseconds of a year, month, day, hour, minute and second. One that is too large carries over."""
    year, month, day, hour, minute, second = map(int, fields)
    years, month = divmod(year * 12 + month - 1, 12)
    cycles = (years - 2000) // 400 if not 1000 < years < 9000 else 0  # the calendar repeats, and Python's ends at 9999
    first = datetime(years - 400 * cycles, month + 1, 1, tzinfo=parse_zone(zone))
    when = first + timedelta(days=day - 1, hours=hour, minutes=minute, seconds=second)
    return ((when - datetime(1970, 1, 1, tzinfo=UTC)).total_seconds() + cycles * 146_097 * DAY) * 1000


def parse_date(text: str) -> float:
    """The time in milliseconds of a date such as `1 Jan 2020 09:30 +0100`. With no zone it is in UTC."""
    plain = " ".join(text.lower().split())
    for pattern in _DATES:
        if found := re.fullmatch(pattern + _CLOCK, plain):
            month = found["month"]
            if month.isdigit() or month[:3] in _MONTHS:
                date = (int(found["year"]), int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1)
                clock = (int(found[name] or 0) for name in ("hour", "minute", "second"))
                zone = found["zone"].replace(" ", "")
                return timestamp(zone if zone.strip("+-0:") else "UTC", *date, int(found["day"] or 1), *clock)
    raise ValueError('This is not a date. Write one like "2020-01-31T09:30:00+01:00".')


def calendar_part(time: float, part: str, zone: str) -> float:
    """What a function such as `year` gives for a time in milliseconds."""
    when = moment(int(time // 1000)).astimezone(parse_zone(zone))
    others = {"dayofmonth": when.day, "dayofweek": when.isoweekday() % 7 + 1, "weekofyear": when.isocalendar().week}
    return float(others[part] if part in others else getattr(when, part))


def chart_facts(chart: Chart, version: int) -> dict[str, Setting]:
    """The built-in variables that are fixed for a chart. One that cannot be told from the symbol is left out."""
    timeframe = chart.timeframe
    unit = (
        "M" if timeframe.months else next(name for name in ("W", "D", "", "S") if not timeframe.seconds % _UNITS[name])
    )
    count = timeframe.months or timeframe.seconds // _UNITS[unit]
    period = unit if count == 1 and version < 6 and unit in ("D", "W", "M") else f"{count}{unit}"
    prefix, _, ticker = (chart.symbol or "CHART").rpartition(":")
    units = {"isseconds": "S", "isminutes": "", "isdaily": "D", "isweekly": "W", "ismonthly": "M", "isticks": "T"}
    facts: dict[str, Setting] = {
        **{f"timeframe.{name}": unit == letter for name, letter in units.items()},
        **dict.fromkeys(("timeframe.period", "timeframe.main_period"), period),
        "timeframe.multiplier": count,
        "timeframe.isintraday": timeframe.intraday,
        "timeframe.isdwm": not timeframe.intraday,
        **dict.fromkeys(("syminfo.tickerid", "syminfo.main_tickerid"), chart.symbol or ticker),
        **dict.fromkeys(("syminfo.ticker", "syminfo.root", "syminfo.description"), ticker),
        "syminfo.prefix": prefix,
        "syminfo.timezone": "Etc/UTC" if chart.timezone == "UTC" else chart.timezone,
    }
    if pair := _QUOTE_CURRENCY.fullmatch(ticker.upper()):
        facts |= {"syminfo.basecurrency": pair[1], "syminfo.currency": pair[2]}
        if pair[2] in ("USDT", "USDC", "BUSD", "BTC", "ETH") or pair[1] in ("BTC", "ETH"):
            facts["syminfo.type"] = "crypto"
    return facts


SAMPLE_CHART = Chart(Timeframe(60), "BTCUSD")
"""Stands in for the real chart where the question is only whether a value is fixed on one."""
