"""Pine code for dates and times on the market's clock.

A "moment" is Pine text for the arguments of a calendar function such as `hour()`: a time in milliseconds, and usually a
time zone.
"""

import re

from arenalab.core.periods import MONDAY, day_shift
from arenalab.core.times import DAY, Timeframe
from arenalab.tradingview.export.literals import string
from arenalab.tradingview.export.spec import ExportSpec


def in_utc(time: str) -> str:
    """The moment for a time that is to be read in UTC."""
    return f'{time}, "UTC"'


def pine_zone(timezone: str) -> str:
    """A time zone as a Pine string."""
    return string(re.sub(r"^UTC([+-]\d\d):", r"GMT\1", timezone))


def bar_moment(spec: ExportSpec) -> str:
    """The moment by which the Lab dates the chart's current bar."""
    if spec.timeframe.seconds > DAY:  # barTime is such a bar's last day; the Lab reads its first
        return "time + 43200000"
    return f"barTime, {pine_zone(spec.timezone if spec.timeframe.intraday else 'UTC')}"


def local_clock(spec: ExportSpec) -> str:
    """Pine code for the current bar's open, in milliseconds on the market's clock."""
    moment = bar_moment(spec)
    if moment == in_utc("barTime"):
        return "barTime"
    parts = ("year", "month", "dayofmonth", "hour", "minute", "second")
    return f'timestamp("UTC", {", ".join(f"{part}({moment})" for part in parts)})'


def on_trading_clock(spec: ExportSpec, clock: str) -> str:
    """A time of an intraday bar on the market's clock, moved so that the trading day starts at midnight."""
    shift = day_shift(spec.day_starts) * 1000
    return f"({clock} {'+' if shift > 0 else '-'} {abs(shift)})" if shift else clock


def _trading_clock(spec: ExportSpec) -> str:
    return on_trading_clock(spec, local_clock(spec)) if spec.timeframe.intraday else local_clock(spec)


def trading_moment(spec: ExportSpec) -> str:
    """A moment whose date is the trading day of the chart's current bar."""
    return in_utc(_trading_clock(spec)) if spec.day_starts and spec.timeframe.intraday else bar_moment(spec)


def calendar_column(name: str, moment: str) -> str:
    """Pine code for a calendar column, such as `hour`, at a moment."""
    if name == "date":
        return f"year({moment}) * 10000 + month({moment}) * 100 + dayofmonth({moment})"
    if name == "weekdays_left":
        return (
            f"weekdaysLeft({', '.join(f'{part}({moment})' for part in ('year', 'month', 'dayofmonth', 'dayofweek'))})"
        )
    if name in ("hour", "minute", "dayofweek", "month", "dayofmonth"):
        return f"{name}({moment})"
    raise ValueError(f"The column {name} has no Pine form.")


def period_start(spec: ExportSpec, timeframe: Timeframe) -> str:
    """Pine code for the start of the `timeframe` bar that holds the chart's current bar, in milliseconds on the
    market's clock.
    """
    if timeframe.months:
        moment = trading_moment(spec)
        return f'timestamp("UTC", year({moment}), month({moment}), 1, 0, 0, 0)'
    clock = local_clock(spec) if timeframe.intraday else _trading_clock(spec)
    length, shift = timeframe.seconds * 1000, MONDAY % timeframe.seconds * 1000
    if shift:
        return f"math.floor(({clock} - {shift}) / {length}.0) * {length} + {shift}"
    return f"math.floor({clock} / {length}.0) * {length}"
