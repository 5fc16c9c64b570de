"""Puts listed times on the Lab's clock. A list shows the chart's display zone without naming it."""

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
_OFFSETS = (*sorted(range(-12, 15), key=abs), 5.5, 5.75, 3.5, 4.5, 6.5, 9.5, 10.5, 12.75, 13.75, -2.5, -3.5)
_FIXED = {str(timezone(timedelta(hours=hours))): round(hours * _HOUR) for hours in _OFFSETS}
_SHIFTING = """
    America/New_York America/Chicago America/Denver America/Los_Angeles America/Anchorage America/Halifax
    America/St_Johns America/Mexico_City America/Santiago America/Sao_Paulo America/Caracas Atlantic/Azores
    Europe/London Europe/Berlin Europe/Athens Europe/Istanbul Europe/Moscow Africa/Cairo Africa/Casablanca
    Asia/Jerusalem Asia/Tehran Asia/Almaty Australia/Sydney Australia/Adelaide Pacific/Auckland Pacific/Chatham
    Pacific/Norfolk
"""
_EVE = 6 * _HOUR  # a session opens between 18:00 UTC on the eve of its trading date and 18:00 UTC on that date
_SAMPLE = 400
_RIVALS = 30  # fills at one price within a day
_zone = lru_cache(maxsize=8)(parse_zone)


@dataclass(frozen=True)
class Reading:
    """One way to read a list's times: in `zone`, or as written. For daily bars, `shift` leads into the trading date."""

    zone: str | None = None
    shift: int = 0


class Clock:
    """Reads listed times against one run."""

    def __init__(self, bars: Bars, trades: Sequence[Trade], listed: Sequence[ListedTrade]) -> None:
        self.bars, self.trades, self.listed = bars, trades, listed
        self.stamps = [fill.time for trade in listed for fill in (trade.entry, trade.exit) if fill]
        self.fills = {(t.entry_time, t.entry_price) for t in trades} | {(t.exit_time, t.exit_price) for t in trades}
        self.names_its_zone = all(stamp.offset is not None for stamp in self.stamps)
        self.dates_only = not bars.timeframe.intraday and not any(stamp.clock % DAY for stamp in self.stamps)

    def given(self, zone: str) -> Reading:
        """The reading for a zone that the user names. It does not bear on times with an offset, or on bare dates."""
        if self.names_its_zone or self.dates_only:
            return self.inferred()
        return Reading(zone, 0 if self.bars.timeframe.intraday else _EVE)

    def inferred(self) -> Reading:
        """The reading that best fits the Lab's prices."""
        if self.dates_only:
            return Reading()
        if self.names_its_zone:
            return Reading(shift=0 if self.bars.timeframe.intraday else _EVE)
        if not self.bars.timeframe.intraday:
            return max((Reading(shift=hours * _HOUR) for hours in (0, 12, -12)), key=self._agreeing)
        zones = list(dict.fromkeys([*_FIXED, self.bars.timezone, *_SHIFTING.split()]))
        return Reading(self._zone_by_fills(zones) or self._zone_by_opens(zones))

    def times(self, reading: Reading, stamp: Stamp) -> tuple[int, ...]:
        """The Lab's name for the bar of a fill; two names in the hour that a clock shows twice in autumn."""
        time = stamp.clock - (stamp.offset or 0) * (not self.dates_only)
        if reading.zone in _FIXED and stamp.offset is None:
            time -= _FIXED[reading.zone]
        elif reading.zone and stamp.offset is None:
            shown = moment(stamp.clock).replace(tzinfo=_zone(reading.zone))
            time, again = int(shown.timestamp()), int(shown.replace(fold=1).timestamp())
            if again > time and self.bars.timeframe.intraday:
                return time, again
        return (time if self.bars.timeframe.intraday else self._dated((time + reading.shift) // DAY * DAY),)

    def _dated(self, date: int) -> int:
        """Around a holiday, two sources may date one weekly or monthly bar a few days apart."""
        if self.bars.timeframe.seconds < WEEK:
            return date
        at = self.bars.index_of(date - 3 * DAY)
        near = at < len(self.bars) and self.bars.time[at] <= date + 3 * DAY
        return int(self.bars.time[at]) if near else date

    def _agreeing(self, reading: Reading) -> int:
        entries = (trade.entry for trade in self.listed)
        return sum((self.times(reading, fill.time)[0], fill.price) in self.fills for fill in entries)

    def _zone_by_fills(self, zones: Iterable[str]) -> str | None:
        """The first zone that puts the most listed fills on a fill of the Lab's at the same price."""
        by_price: dict[float, list[int]] = defaultdict(list)
        for time, price in sorted(self.fills):
            by_price[price].append(time)
        pairs = []
        for fill in (fill for trade in self.listed for fill in (trade.entry, trade.exit) if fill):
            times = by_price.get(fill.price, [])
            at = bisect_left(times, fill.time.clock - 14 * _HOUR)
            pairs += [(time, fill.time.clock) for time in times[at : at + _RIVALS] if time <= fill.time.clock + DAY]
        if not pairs:
            return None
        ours, theirs = np.array(sorted(pairs)).T
        best, most = None, 0
        for zone in zones:
            if (hits := int(np.count_nonzero(_shown(ours, zone) == theirs))) > most:
                best, most = zone, hits
            if most == len(pairs):
                break
        return best if most * 10 >= min(len(self.trades), len(self.listed)) else None

    def _zone_by_opens(self, zones: Iterable[str]) -> str:
        """With no price in common, the zone in which listed entries keep the steadiest ratio to the bars' opens."""
        first, last = int(self.bars.time[0]) + DAY, int(self.bars.time[-1]) - DAY
        entries = [trade.entry for trade in self.listed if first <= trade.entry.time.clock <= last][:_SAMPLE]
        entries.sort(key=lambda fill: fill.time.clock)
        if len(entries) < 3:
            return "UTC"
        clocks, prices = np.array([fill.time.clock for fill in entries]), np.array([fill.price for fill in entries])

        def unsteadiness(zone: str) -> float:
            at = np.searchsorted(self.bars.time, 2 * clocks - _shown(clocks, zone), side="right") - 1
            return float(np.mean(np.abs(np.diff(prices / self.bars.open[at]))))

        return min(zones, key=unsteadiness)


def _shown(times: Ints, zone: str) -> Ints:
    return times + _FIXED[zone] if zone in _FIXED else wall_clock(times, zone)
