"""Fits a scene into a number of candles, for the picture and the page alike."""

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
class Placed:
    """A trade with the candles of its fills. `entry` is -1 if it lies before the first candle."""

    trade: Trade
    entry: int
    exit: int


@dataclass(frozen=True, eq=False)
class Candles:
    """Each of `bars` joins `step` bars of the scene. A line has its value at the candle's close."""

    bars: Bars
    step: int
    last_bar: int
    panes: list[Pane]
    trades: list[Placed]
    marks: Ints

    @classmethod
    def of(cls, scene: ChartData, most: int, last: int | None = None) -> "Candles":
        """The whole scene, or its `last` bars, in `most` candles or fewer."""
        source = scene.bars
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
        panes = [Pane([(name, _finite(line[ends])) for name, line in pane.lines], pane.levels) for pane in scene.panes]
        fills = np.searchsorted(bars.time, [(t.entry_time, t.exit_time) for t in scene.trades], "right") - 1
        trades = [Placed(trade, *at) for trade, at in zip(scene.trades, fills.tolist(), strict=True) if at[1] >= 0]
        marks = starts[:0] if scene.marks is None else np.flatnonzero(np.logical_or.reduceat(scene.marks, starts))
        return cls(bars, step, int(source.time[-1]), panes, trades, marks)

    @property
    def has_volume(self) -> bool:
        """Whether volume says anything, and has no pane of its own."""
        drawn = any(name == "volume" for pane in self.panes for name, _ in pane.lines)
        return not drawn and bool(np.ptp(self.bars.volume[:-1] if len(self.bars) > 1 else self.bars.volume))

    @property
    def span(self) -> str:
        """The time shown, as a caption."""
        joined = f", {self.step:,} bars a candle" if self.step > 1 else ""
        zone = " UTC" if self.bars.timeframe.intraday else ""
        return f"{self.label(int(self.bars.time[0]))} to {self.label(self.last_bar)}{zone}{joined}"

    def label(self, time: int) -> str:
        return iso(time)[: 16 if self.bars.timeframe.intraday else 10].replace("T", " ")


def _finite(line: Floats) -> Floats:
    """What no axis could hold is left undrawn."""
    return np.where(np.abs(line) < 1e100, line, np.nan)
