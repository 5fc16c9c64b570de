"""Merges a chart's bars into a limited number of candles, for both the PNG picture and the HTML page."""

from dataclasses import dataclass, replace

import numpy as np

from arenalab.core.arrays import Floats, Ints
from arenalab.core.bars import Bars
from arenalab.core.times import iso
from arenalab.core.trades import Trade
from arenalab.judge.charts.data import ChartData, Pane

COLOURS = {
    "back": "#11161f",
    "grid": "#1e2633",
    "ink": "#e3e8f0",
    "soft": "#8b97a9",
    "up": "#2ebd9b",
    "down": "#f0616d",
    "long": "#5aa9ff",
    "short": "#ff9f43",
    "mark": "#f5d04c",
}
LINE_COLOURS = ("#7cc4ff", "#e5b567", "#c792ea", "#f78fb3", "#a3d977", "#d5dbe5")


@dataclass(frozen=True)
class CandleTrade:
    """A trade with the indices of the candles that hold its fills. `entry` is -1 if it is before the first candle."""

    trade: Trade
    entry: int
    exit: int


@dataclass(frozen=True, eq=False)
class Candles:
    """What a chart draws. Each of `bars` merges `step` original bars, and each line has its value at that close."""

    bars: Bars
    step: int
    last_bar: int  # the open time of the last bar shown, in seconds since 1970 UTC
    panes: list[Pane]
    trades: list[CandleTrade]
    marks: Ints  # the indices of the candles on which the charted condition holds

    @classmethod
    def of(cls, chart: ChartData, most: int, last: int | None = None) -> "Candles":
        """Fit all the chart's bars, or only its `last` ones, into at most `most` candles."""
        source = chart.bars
        first = max(0, len(source) - (last or len(source)))
        step = -(-(len(source) - first) // most)
        starts = np.arange(first, len(source), step)
        ends = np.minimum(starts + step, len(source)) - 1
        bars = replace(
            source,
            time=source.time[starts],
            open=source.open[starts],
            high=np.maximum.reduceat(source.high, starts),
            low=np.minimum.reduceat(source.low, starts),
            close=source.close[ends],
            volume=np.add.reduceat(source.volume, starts),
        )
        panes = [Pane([(name, _finite(line[ends])) for name, line in pane.lines], pane.levels) for pane in chart.panes]
        fills = np.searchsorted(bars.time, [(t.entry_time, t.exit_time) for t in chart.trades], "right") - 1
        trades = [CandleTrade(trade, *at) for trade, at in zip(chart.trades, fills.tolist(), strict=True) if at[1] >= 0]
        marks = starts[:0] if chart.marks is None else np.flatnonzero(np.logical_or.reduceat(chart.marks, starts))
        return cls(bars, step, int(source.time[-1]), panes, trades, marks)

    @property
    def has_volume(self) -> bool:
        """Whether to draw volume under the prices: it varies, and has no pane of its own."""
        drawn = any(name == "volume" for pane in self.panes for name, _ in pane.lines)
        return not drawn and bool(np.ptp(self.bars.volume[:-1] if len(self.bars) > 1 else self.bars.volume))

    @property
    def span(self) -> str:
        """The time shown, as a caption."""
        joined = f", {self.step:,} bars a candle" if self.step > 1 else ""
        zone = " UTC" if self.bars.timeframe.intraday else ""
        return f"{self.label(int(self.bars.time[0]))} to {self.label(self.last_bar)}{zone}{joined}"

    def label(self, time: int) -> str:
        """A time in seconds since 1970 as a UTC date, with the time of day for intraday bars."""
        return iso(time)[: 16 if self.bars.timeframe.intraday else 10].replace("T", " ")


def _finite(line: Floats) -> Floats:
    """The line with NaN, which is not drawn, in place of values too large for any axis."""
    return np.where(np.abs(line) < 1e100, line, np.nan)
