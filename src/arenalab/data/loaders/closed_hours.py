"""Leaves out the bars with which some sources fill the hours in which the market was closed."""

import numpy as np

from arenalab.core.arrays import Bools
from arenalab.core.bars import Bars
from arenalab.core.errors import Note
from arenalab.core.times import DAY, day_of_week
from arenalab.data.loaders.bar_checks import count

_NIGHT = 6 * 3600  # a stretch this long shows that the source fills closed hours
_BREAK = 3600  # the shortest stretch that is then left out; a shorter one is a quiet market


def without_filler(bars: Bars) -> tuple[Bars, list[Note]]:
    """The bars without the stretches that have no volume and repeat one price. No order could be filled in those."""
    flat = bars.high == bars.low
    if not flat.any() or flat.mean() > 0.95 or bars.timeframe.seconds > DAY:
        return bars, []
    flat &= bars.volume == 0
    repeats = bars.close[1:] == bars.close[:-1]
    idle = flat & (np.r_[False, repeats] | np.r_[repeats & flat[1:], False])
    filler = _closed_stretches(bars, idle) if bars.timeframe.intraday else idle & _has_closed_weekday(bars, idle)
    if not filler.any() or filler.all():
        return bars, []
    message = (
        f"The import left out {count(np.count_nonzero(filler), 'bar')} with no volume and one repeated price. "
        "The source wrote them while the market was closed, and no order could have been filled in them."
    )
    return bars.take(np.flatnonzero(~filler)), [Note("data.filler_dropped", message)]


def _closed_stretches(bars: Bars, idle: Bools) -> Bools:
    edges = np.flatnonzero(np.diff(idle, prepend=False, append=False))
    lengths = edges[1::2] - edges[::2]
    seconds = lengths * bars.timeframe.seconds
    closed = np.zeros(len(bars), dtype=bool)
    if (seconds >= _NIGHT).any():
        closed[idle] = np.repeat(seconds >= _BREAK, lengths)
    return closed


def _has_closed_weekday(bars: Bars, idle: Bools) -> bool:
    """Whether nearly all the bars of some day of the week are idle."""
    weekdays = day_of_week(bars.time)
    return bool((np.bincount(weekdays, idle) >= np.maximum(0.8 * np.bincount(weekdays), 2)).any())
