"""Recognises one market under two names: rescaled, inverted, in another timeframe, cut, extended or shifted."""

import numpy as np

from arenalab.core.arrays import Floats, Ints
from arenalab.core.bars import Bars
from arenalab.core.times import DAY

TWIN_CORRELATION = 0.98
_ENOUGH, _FEWEST, _SAME = 30, 6, 0.9999  # under 30 shared returns, only a copy counts
_SAMPLE, _PROBE = 4000, 64
_ZONE_LAGS = sorted(range(-14 * 3600, 14 * 3600 + 1, 1800), key=abs)


def twin_lag(a: Bars, b: Bars) -> int | None:
    """None for two markets. For one, the seconds by which b's times are later than a's; under one bar is 0."""
    if a.timeframe < b.timeframe:
        lag = twin_lag(b, a)
        return lag and -lag
    ends, fine_ends = a.timeframe.ends(a.time), b.timeframe.ends(b.time)
    if _tracks(a, ends, b, fine_ends):
        return 0
    if a.timeframe == b.timeframe:
        lags = _matching_runs(a, b) + [-lag for lag in _matching_runs(b, a)]
    elif a.timeframe.seconds > DAY:  # a week or a month may be named by any of its days
        lags = [days * DAY for days in range(-min(a.timeframe.seconds // DAY, 31), 8)]
    else:  # another zone, or a day that ends at another hour
        lags = _ZONE_LAGS[1:]
    for lag in lags:
        if _tracks(a, ends + lag, b, fine_ends):
            return lag if abs(lag) >= a.timeframe.seconds else 0
    return None


def _tracks(coarse: Bars, ends: Ints, fine: Bars, fine_ends: Ints) -> bool:
    """Whether the coarse bars' returns follow the fine closes taken at `ends`, overall or in the latest stretch."""
    first, last = np.searchsorted(ends, [fine_ends[0], fine_ends[-1] + 1])
    bars = np.arange(first + 1, last, max(1, (last - first) // _SAMPLE))
    now, before = (np.searchsorted(fine_ends, ends[at], side="right") - 1 for at in (bars, bars - 1))
    fresh = (now > before) & (ends[bars - 1] - fine_ends[before] < coarse.timeframe.seconds)
    ours = np.log(coarse.close[bars] / coarse.close[bars - 1])[fresh]
    theirs = np.log(fine.close[now] / fine.close[before])[fresh]
    half = len(ours) // 2
    parts = [slice(None), slice(half), slice(half, None)] if half >= 10 * _ENOUGH else [slice(None)]
    return any(_correlated(ours[part], theirs[part]) for part in parts)


def _correlated(x: Floats, y: Floats) -> bool:
    """Pearson's correlation, as it is and with outliers clipped: an unadjusted split must not hide a twin."""
    moving = min(np.count_nonzero(x), np.count_nonzero(y))
    if moving < _FEWEST:
        return False
    needed = TWIN_CORRELATION if moving >= _ENOUGH else _SAME
    return _correlation(x, y) >= needed or _correlation(_clipped(x), _clipped(y)) >= needed


def _correlation(x: Floats, y: Floats) -> float:
    x, y = x - x.mean(), y - y.mean()
    scale = float(np.sqrt(np.sum(x * x) * np.sum(y * y)))
    return abs(float(np.sum(x * y))) / scale if scale > 1e-20 else 0.0


def _clipped(returns: Floats) -> Floats:
    limit = 4 * np.median(np.abs(returns[returns != 0])) if returns.any() else 0.0
    return np.clip(returns, -limit, limit)


def _matching_runs(a: Bars, b: Bars) -> list[int]:
    """The lags at which a's first or last run of returns occurs in b. Two histories that overlap share such a run."""
    if min(len(a), len(b)) <= _PROBE:
        return []
    theirs = np.sign(np.diff(b.close)).astype(np.float32)
    lags = []
    for start in (0, len(a) - 1 - _PROBE):
        probe = np.sign(np.diff(a.close[start : start + _PROBE + 1])).astype(np.float32)
        agreement = np.abs(np.correlate(theirs, probe))
        if agreement[at := int(agreement.argmax())] >= 0.75 * np.count_nonzero(probe) > 0:
            lags.append(int(b.time[at] - a.time[start]))
    return lags
