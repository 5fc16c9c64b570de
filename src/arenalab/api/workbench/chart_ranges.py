"""Reduces any range of a chart to a few thousand candles, with every fill and mark counted in its candle."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from arenalab.core.arrays import Floats, Ints
from arenalab.core.bars import Bars
from arenalab.core.errors import Code, LabError
from arenalab.core.trades import Trade
from arenalab.judge.charts.data import ChartData

MOST_CANDLES = 10_000


@dataclass(frozen=True, eq=False)
class Fills:
    """Fills of one kind, in order: the index of each one's bar, its price, and its trade's profit after costs."""

    bars: Ints
    prices: Floats
    profits: Floats

    @classmethod
    def of(cls, bars: Bars, trades: Sequence[Trade]) -> dict[str, "Fills"]:
        """The `long` and `short` entries, the exits with a `win` or a `loss`, and the trades still `open`."""
        rows: dict[str, list[tuple[int, float, float]]] = {
            kind: [] for kind in ("long", "short", "win", "loss", "open")
        }
        for trade in trades:
            rows[trade.side].append((trade.entry_time, trade.entry_price, trade.pnl))
            outcome = "open" if trade.exit_reason == "open" else "win" if trade.pnl > 0 else "loss"
            rows[outcome].append((trade.exit_time, trade.exit_price, trade.pnl))
        tables = {kind: np.array(sorted(each), np.float64).reshape(-1, 3).T for kind, each in rows.items()}
        return {
            kind: cls(np.searchsorted(bars.time, times.astype(np.int64), "right") - 1, prices, profits)
            for kind, (times, prices, profits) in tables.items()
        }

    def by_candle(self, first: int, end: int, step: int) -> list[tuple[int, int, float, float]]:
        """For each candle that has some: its position in the range, their count, mean price and summed profit."""
        inside = slice(*np.searchsorted(self.bars, [first, end]))
        candles, group, counts = np.unique((self.bars[inside] - first) // step, return_inverse=True, return_counts=True)
        prices, profits = (np.bincount(group, each[inside], len(candles)) for each in (self.prices, self.profits))
        return list(zip(candles.tolist(), counts.tolist(), (prices / counts).tolist(), profits.tolist(), strict=True))


@dataclass(frozen=True, eq=False)
class Timeline:
    """A chart's training bars, followed by the open times of the sealed ones. Bars are numbered from 0 across both."""

    data: ChartData
    fills: dict[str, Fills]
    sealed_times: Ints

    def candles(self, first: int, end: int, step: int) -> dict[str, Any]:
        """The bars from `first` up to `end`, with `step` bars in each candle. Only training candles have prices.

        Candles begin at multiples of `step`, so that they stay the same as the range moves.
        """
        if step < 1 or (end - first) / step > MOST_CANDLES:
            message = f"A range holds up to {MOST_CANDLES:,} candles, of 1 bar or more."
            raise LabError(Code.INVALID_ARGUMENT, message, "Ask for a shorter range or a larger step.")
        bars, total = self.data.bars, len(self.data.bars) + len(self.sealed_times)
        step = min(step, total)
        first = min(max(first, 0), len(bars) - 1) // step * step
        every = np.arange(first, min(max(end, first + 1), total), step)
        starts = every[every < len(bars)]
        stop = min(int(starts[-1]) + step, len(bars))
        lasts = np.minimum(starts + step, stop) - 1
        marks = np.zeros(0) if self.data.marks is None else np.add.reduceat(self.data.marks[:stop], starts, dtype=int)
        return {
            "first": first,
            "step": step,
            "time": bars.time[starts].tolist(),
            "open": bars.open[starts].tolist(),
            "high": np.maximum.reduceat(bars.high[:stop], starts).tolist(),
            "low": np.minimum.reduceat(bars.low[:stop], starts).tolist(),
            "close": bars.close[lasts].tolist(),
            "volume": np.add.reduceat(bars.volume[:stop], starts).tolist(),
            "lines": [[_drawable(line[lasts]) for _, line in pane.lines] for pane in self.data.panes],
            "fills": {kind: fills.by_candle(first, stop, step) for kind, fills in self.fills.items()},
            "marks": [(at, int(marks[at])) for at in np.flatnonzero(marks).tolist()],
            "sealed_time": self.sealed_times[every[len(starts) :] - len(bars)].tolist(),
        }

    def bar_at(self, time: int) -> int:
        """The number of the first training bar that opens at `time` or later, or else of the last one."""
        return min(self.data.bars.index_of(time), len(self.data.bars) - 1)

    def marked_bar(self, bar: int, later: bool) -> int | None:
        """The nearest bar after `bar`, or before it, with an entry or a mark. None if there is none."""
        marks = [] if self.data.marks is None else [np.flatnonzero(self.data.marks)]
        marked = np.concatenate([self.fills["long"].bars, self.fills["short"].bars, *marks])
        found = marked[marked > bar] if later else marked[marked < bar]
        return int(found.min() if later else found.max()) if len(found) else None


def _drawable(values: Floats) -> list[float | None]:
    """None stands for a value that is undefined, or too large for the chart's axis."""
    return [value if abs(value) < 9e13 else None for value in values.tolist()]
