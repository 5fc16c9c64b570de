"""The bars that Pine's `request.security` reads, and which of them each of the chart's bars sees."""

from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from arenalab.core.alignment import last_closed
from arenalab.core.arrays import Bools, Ints
from arenalab.core.bars import Bars
from arenalab.core.errors import Code, LabError
from arenalab.core.periods import Periods, trading_clock
from arenalab.core.times import Timeframe
from arenalab.engine.signals.chart_times import opens, periods
from arenalab.ir.program_series import Request


class Requested(NamedTuple):
    """The bars of a request."""

    bars: Bars
    seen: Ints  # for each of the chart's bars, the index of the one whose value it has, or -1

    @classmethod
    def of(cls, chart: Bars, request: Request) -> "Requested":
        """A longer bar is seen from the chart bar that closes it, or with `lookahead` from the one that opens it."""
        source = chart.references[request.symbol].bars if request.symbol else chart
        timeframe = Timeframe.parse(request.timeframe) if request.timeframe else chart.timeframe
        bars, holder, ends_it = _grouped(source, timeframe)
        if not request.symbol:
            rows = np.arange(len(chart))
        elif request.lookahead and timeframe > chart.timeframe:
            rows = np.searchsorted(opens(source), opens(chart), "right") - 1
        else:
            rows = last_closed(chart, source)
        seen = np.where(rows < 0, -1, holder[rows] - (0 if request.lookahead else ~ends_it[rows]))
        if request.gaps:
            seen = np.where(np.diff(seen, prepend=-1) != 0, seen, -1)
        bars = replace(bars, tick=source.tick or chart.tick, references=chart.references)
        return cls(_heikin_ashi(bars) if request.heikin_ashi else bars, seen)


def _grouped(bars: Bars, timeframe: Timeframe) -> tuple[Bars, Ints, Bools]:
    """Bars of a timeframe. For each of the given bars, also the index of the one that holds it, and if it ends that."""
    own = bars.timeframe
    if timeframe == own:
        return bars, np.arange(len(bars)), np.ones(len(bars), np.bool_)
    if not own.adds_up_to(timeframe):
        message = f"The script requests {timeframe} bars, which cannot be made from {own} bars."
        raise LabError(Code.RUN_FAILED, message, f"Run it on bars that add up to {timeframe}.")
    starts, ends = periods(bars, timeframe)
    begins_one = np.append(True, starts[1:] != starts[:-1])
    firsts = np.flatnonzero(begins_one)
    ends_it = np.append(begins_one[1:], own.end(int(trading_clock(bars)[-1])) >= ends[-1])
    times = bars.time - (trading_clock(bars) - starts) if timeframe.intraday else starts
    longer = Periods(bars, timeframe, times[firsts], firsts).longer_bars()
    return replace(longer, timezone=bars.timezone, closes_at=bars.closes_at), np.cumsum(begins_one) - 1, ends_it


def _heikin_ashi(bars: Bars) -> Bars:
    close = (bars.open + bars.high + bars.low + bars.close) / 4
    first = (bars.open[0] + bars.close[0]) / 2
    open = np.array(list(accumulate(close[:-1].tolist(), lambda last, each: (last + each) / 2, initial=first)))
    high, low = np.maximum.reduce([bars.high, open, close]), np.minimum.reduce([bars.low, open, close])
    return replace(bars, open=open, high=high, low=low, close=close)
