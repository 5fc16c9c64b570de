"""Converts the times of a List of Trades to UTC bar times. A list uses the chart's time zone without naming it."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta, timezone
from functools import lru_cache

import numpy as np

from arenalab.core.arrays import Ints
from arenalab.core.bars import Bars
from arenalab.core.times import DAY, WEEK, moment, parse_zone, wall_clock
from arenalab.core.trades import Trade
from arenalab.tradingview.trade_list.models import ListedTrade, Stamp

_HOUR = 3600
_OFFSET_HOURS = (*sorted(range(-12, 15), key=abs), 5.5, 5.75, 3.5, 4.5, 6.5, 9.5, 10.5, 12.75, 13.75, -2.5, -3.5)
_FIXED_ZONES = {str(timezone(timedelta(hours=hours))): round(hours * _HOUR) for hours in _OFFSET_HOURS}
# Zones whose offset from UTC changes with the seasons, or has changed over the years
_DAYLIGHT_SAVING_ZONES = """
    America/New_York America/Chicago America/Denver America/Los_Angeles America/Anchorage America/Halifax
    America/St_Johns America/Mexico_City America/Santiago America/Sao_Paulo America/Caracas Atlantic/Azores
    Europe/London Europe/Berlin Europe/Athens Europe/Istanbul Europe/Moscow Africa/Cairo Africa/Casablanca
    Asia/Jerusalem Asia/Tehran Asia/Almaty Australia/Sydney Australia/Adelaide Pacific/Auckland Pacific/Chatham
    Pacific/Norfolk
"""
_SESSION_SHIFT = (
    6 * _HOUR
)  # a session opens between 18:00 UTC on the eve of its trading date and 18:00 UTC on that date
_MAX_SAMPLED_ENTRIES = 400
_MAX_CANDIDATE_FILLS = 30  # how many fills at one price are tried for each listed fill
_zone = lru_cache(maxsize=8)(parse_zone)


@dataclass(frozen=True)
class TimeInterpretation:
    """One way to read the times of a List of Trades."""

    zone: str | None = None  # None takes the times as they are written
    shift: int = 0  # for daily and longer bars: seconds added to a time so that it falls on its trading date


class TimeConverter:
    """Finds the bars that a list's times refer to, by comparing the list with the Lab's own bars and trades."""

    def __init__(self, bars: Bars, trades: Sequence[Trade], listed: Sequence[ListedTrade]) -> None:
        self.bars, self.trades, self.listed = bars, trades, listed
        self.stamps = [fill.time for trade in listed for fill in (trade.entry, trade.exit) if fill]
        self.fills = {(t.entry_time, t.entry_price) for t in trades} | {(t.exit_time, t.exit_price) for t in trades}
        self.has_offsets = all(stamp.offset is not None for stamp in self.stamps)
        self.dates_only = not bars.timeframe.intraday and not any(stamp.clock % DAY for stamp in self.stamps)

    def given(self, zone: str) -> TimeInterpretation:
        """The interpretation for a zone that the user names. It is ignored if the list has offsets, or only dates."""
        if self.has_offsets or self.dates_only:
            return self.inferred()
        return TimeInterpretation(zone, 0 if self.bars.timeframe.intraday else _SESSION_SHIFT)

    def inferred(self) -> TimeInterpretation:
        """The interpretation under which the list best fits the Lab's prices."""
        if self.dates_only:
            return TimeInterpretation()
        if self.has_offsets:
            return TimeInterpretation(shift=0 if self.bars.timeframe.intraday else _SESSION_SHIFT)
        if not self.bars.timeframe.intraday:
            return max((TimeInterpretation(shift=hours * _HOUR) for hours in (0, 12, -12)), key=self._matching_entries)
        zones = list(dict.fromkeys([*_FIXED_ZONES, self.bars.timezone, *_DAYLIGHT_SAVING_ZONES.split()]))
        return TimeInterpretation(self._zone_by_fills(zones) or self._zone_by_opens(zones))

    def bar_times(self, interpretation: TimeInterpretation, stamp: Stamp) -> tuple[int, ...]:
        """The open time of the bar that a listed time refers to, in seconds since 1970 UTC.

        There are two for a time in the hour that is repeated when daylight saving time ends.
        """
        time = stamp.clock - (stamp.offset or 0) * (not self.dates_only)
        if interpretation.zone in _FIXED_ZONES and stamp.offset is None:
            time -= _FIXED_ZONES[interpretation.zone]
        elif interpretation.zone and stamp.offset is None:
            shown = moment(stamp.clock).replace(tzinfo=_zone(interpretation.zone))
            time, again = int(shown.timestamp()), int(shown.replace(fold=1).timestamp())
            if again > time and self.bars.timeframe.intraday:
                return time, again
        return (
            time
            if self.bars.timeframe.intraday
            else self._nearest_bar_date((time + interpretation.shift) // DAY * DAY),
        )

    def _nearest_bar_date(self, date: int) -> int:
        """The date of the weekly or monthly bar within 3 days. Around a holiday, sources differ on it."""
        if self.bars.timeframe.seconds < WEEK:
            return date
        at = self.bars.index_of(date - 3 * DAY)
        near = at < len(self.bars) and self.bars.time[at] <= date + 3 * DAY
        return int(self.bars.time[at]) if near else date

    def _matching_entries(self, interpretation: TimeInterpretation) -> int:
        entries = (trade.entry for trade in self.listed)
        return sum((self.bar_times(interpretation, fill.time)[0], fill.price) in self.fills for fill in entries)

    def _zone_by_fills(self, zones: Iterable[str]) -> str | None:
        """The first zone in which the most listed fills have the time and price of one of the Lab's fills."""
        by_price: dict[float, list[int]] = defaultdict(list)
        for time, price in sorted(self.fills):
            by_price[price].append(time)
        pairs = []
        for fill in (fill for trade in self.listed for fill in (trade.entry, trade.exit) if fill):
            times = by_price.get(fill.price, [])
            at = bisect_left(times, fill.time.clock - 14 * _HOUR)
            pairs += [
                (time, fill.time.clock)
                for time in times[at : at + _MAX_CANDIDATE_FILLS]
                if time <= fill.time.clock + DAY
            ]
        if not pairs:
            return None
        lab_times, listed_times = np.array(sorted(pairs)).T
        best, most = None, 0
        for zone in zones:
            if (hits := int(np.count_nonzero(_local_times(lab_times, zone) == listed_times))) > most:
                best, most = zone, hits
            if most == len(pairs):
                break
        return best if most * 10 >= min(len(self.trades), len(self.listed)) else None

    def _zone_by_opens(self, zones: Iterable[str]) -> str:
        """The zone in which listed entry prices keep the steadiest ratio to the bars' opens."""
        first, last = int(self.bars.time[0]) + DAY, int(self.bars.time[-1]) - DAY
        entries = [trade.entry for trade in self.listed if first <= trade.entry.time.clock <= last][
            :_MAX_SAMPLED_ENTRIES
        ]
        entries.sort(key=lambda fill: fill.time.clock)
        if len(entries) < 3:
            return "UTC"
        clocks, prices = np.array([fill.time.clock for fill in entries]), np.array([fill.price for fill in entries])

        def ratio_variation(zone: str) -> float:
            at = np.searchsorted(self.bars.time, 2 * clocks - _local_times(clocks, zone), side="right") - 1
            ratios = prices / self.bars.open[at]
            ratios = ratios[np.isfinite(ratios)]  # a sealed open is NaN
            return float(np.mean(np.abs(np.diff(ratios)))) if len(ratios) >= 3 else np.inf

        return min(zones, key=ratio_variation)


def _local_times(times: Ints, zone: str) -> Ints:
    return times + _FIXED_ZONES[zone] if zone in _FIXED_ZONES else wall_clock(times, zone)
