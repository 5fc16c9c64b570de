"""The market's clock in Pine. A moment is the text of a time and its zone, as Pine's calendar functions take them."""

import re

from arenalab.core.periods import MONDAY
from arenalab.core.times import DAY, Timeframe
from arenalab.tradingview.export.literals import string
from arenalab.tradingview.export.spec import ExportSpec


def in_utc(time: str) -> str:
    return f'{time}, "UTC"'


def bar_clock(spec: ExportSpec) -> str:
    """The moment at which the Lab dates the chart's bar."""
    if spec.timeframe.seconds > DAY:  # barTime is such a bar's last day; the Lab reads its first
        return "time + 43200000"
    zone = re.sub(r"^UTC([+-]\d\d):", r"GMT\1", spec.timezone) if spec.timeframe.intraday else "UTC"
    return f"barTime, {string(zone)}"


def reading(name: str, at: str) -> str:
    """A clock column at a moment."""
    return f"year({at}) * 10000 + month({at}) * 100 + dayofmonth({at})" if name == "date" else f"{name}({at})"


def period_start(spec: ExportSpec, longer: Timeframe) -> str:
    """When the bar's period began, in milliseconds on the market's clock."""
    at = bar_clock(spec)
    if longer.months:
        return f'timestamp("UTC", year({at}), month({at}), 1, 0, 0, 0)'
    clock = "barTime"
    if at != in_utc(clock):
        parts = ("year", "month", "dayofmonth", "hour", "minute", "second")
        clock = f'timestamp("UTC", {", ".join(f"{part}({at})" for part in parts)})'
    length, shift = longer.seconds * 1000, MONDAY % longer.seconds * 1000
    if shift:
        return f"math.floor(({clock} - {shift}) / {length}.0) * {length} + {shift}"
    return f"math.floor({clock} / {length}.0) * {length}"
