"""Recognises one market under two names: rescaled, inverted, in another timeframe, cut, extended, noisy or shifted."""

import numpy as np

from arenalab.core.arrays import Floats
from arenalab.core.times import DAY
from arenalab.data.comovement import (
    FEWEST_SHIFTED,
    Closes,
    at_least,
    correlation,
    paired,
    search_step,
    shift_in_bars,
    shift_in_time,
    standardised,
    typical_move,
)

TWIN_CORRELATION = 0.98
FEWEST_RETURNS = 6
_ENOUGH, _SAME = 30, 0.9999  # under 30 shared returns, only a copy counts
_STRETCH, _STRETCH_CORRELATION = 300, 0.995
_HORIZONS = (4, 8, 16, 32, 64, 128, 256, 512, 1024)
_FEWEST_BLOCKS = 12
_SURELY_ABOVE, _ERRORS = 0.97, 3.5  # a longer horizon has fewer returns, so its correlation must be this sure too
_WILD = 15  # typical moves
_WORTH_CHECKING = 5  # standard errors
_ZONE_LAGS = sorted(range(-14 * 3600, 14 * 3600 + 1, 1800), key=abs)


def twin_lag(stored: Closes, sealed_from: int | None, arrived: Closes) -> int | None:
    """None for two markets. For one, the seconds by which the arrived times are later; under one bar is 0.

    Training bars and sealed bars are compared apart. Otherwise a file could be made to lie just at the limit on known
    prices, so that the answer would depend on a single sealed one.
    """
    for part in stored.split(sealed_from):
        if min(len(part), len(arrived)) > FEWEST_RETURNS and (lag := _lag(part, arrived)) is not None:
            return lag if abs(lag) >= max(stored.timeframe, arrived.timeframe).seconds else 0
    return None


def tracks(x: Floats, y: Floats) -> bool:
    """Whether two series of returns are those of one market, bar by bar or over a longer horizon."""
    return _bar_by_bar(x, y) or _over_longer_horizons(x, y)


def _lag(a: Closes, b: Closes) -> int | None:
    if a.timeframe < b.timeframe:
        lag = _lag(b, a)
        return lag and -lag
    unshifted = paired(a, b)
    if _bar_by_bar(*unshifted):
        return 0
    if a.timeframe == b.timeframe and (lag := _lag_of_same_run(a, b)) is not None:
        return lag
    shifted = [(lag, paired(a, b, lag)) for lag in _likely_lags(a, b, len(unshifted.coarse))]
    if len(shifted) > 1:
        shifted.sort(key=lambda each: -correlation(*each[1]))
    exact = (lag for lag, returns in shifted if _bar_by_bar(*returns))
    rough = (lag for lag, returns in [*shifted[:1], (0, unshifted)] if _over_longer_horizons(*returns))
    return next(exact, next(rough, None))


def _lag_of_same_run(a: Closes, b: Closes) -> int | None:
    """The usual lag if b has a's run of returns under any times, such as those of another calendar."""
    shift = shift_in_bars(a, b)
    if shift.clarity < _WORTH_CHECKING:
        return None
    ours = slice(max(-shift.amount, 0), min(len(a), len(b) - shift.amount))
    theirs = slice(ours.start + shift.amount, ours.stop + shift.amount)
    if not tracks(np.diff(a.levels[ours]), np.diff(b.levels[theirs])):
        return None
    lags = np.sort(b.ends[theirs] - a.ends[ours])
    return int(lags[len(lags) // 2])


def _likely_lags(coarse: Closes, fine: Closes, shared: int) -> list[int]:
    """The lags around the one that fits best. Too few bars cannot show it, and get the lags that honest files have."""
    shift, seconds = shift_in_time(coarse, fine), coarse.timeframe.seconds
    if shift.clarity >= _WORTH_CHECKING:
        step = search_step(coarse, fine)
        finer = max(fine.timeframe.seconds, step // 6)
        reach = step // finer - 1 if coarse.timeframe == fine.timeframe else step // finer + (seconds > DAY)
        return [shift.amount + finer * away for away in sorted(range(-reach, reach + 1), key=abs)]
    if coarse.timeframe == fine.timeframe or not FEWEST_RETURNS - 2 <= shared <= 3 * FEWEST_SHIFTED:
        return []
    if seconds > DAY:  # a week or a month may be named by any of its days
        return [days * DAY for days in range(-min(seconds // DAY, 31), 8)]
    return _ZONE_LAGS[1:]  # another zone, or a day that ends at another hour


def _bar_by_bar(x: Floats, y: Floats) -> bool:
    """Whether the returns agree overall, in either half, or very closely in any one stretch."""
    if len(x) < 2 * _STRETCH:
        return _correlated(x, y, TWIN_CORRELATION)
    count = len(x) // _STRETCH
    ours, theirs = (standardised(each)[-count * _STRETCH :].reshape(count, -1) for each in (x, y))
    alike = (ours * theirs).sum(1) ** 2 / ((ours * ours).sum(1) * (theirs * theirs).sum(1) + 1e-12)
    if alike.max() < 0.5:
        return False
    start, half = len(x) - (count - int(alike.argmax())) * _STRETCH, len(x) // 2
    best = slice(start, start + _STRETCH)
    return _correlated(x[best], y[best], _STRETCH_CORRELATION) or any(
        _correlated(x[part], y[part], TWIN_CORRELATION) for part in (slice(None), slice(half), slice(half, None))
    )


def _correlated(x: Floats, y: Floats, needed: float) -> bool:
    moving = min(np.count_nonzero(x), np.count_nonzero(y))
    if moving < FEWEST_RETURNS:
        return False
    return correlation(*_without_wild_bars(x, y)) >= (needed if moving >= _ENOUGH else _SAME)


def _over_longer_horizons(x: Floats, y: Floats) -> bool:
    """Whether the mean prices of blocks of bars move alike, overall or in either half.

    Noise on the prices, and times that are a few bars out, matter less the longer a block is.
    """
    if len(x) < _HORIZONS[0] * _FEWEST_BLOCKS or correlation(x, y) * np.sqrt(len(x)) < _ERRORS:
        return False
    moving = min(int(np.count_nonzero(x)), int(np.count_nonzero(y))) / len(x)
    levels = np.cumsum(_without_wild_bars(x, y), axis=1)
    for part in (levels, *np.array_split(levels, 2, axis=1)):
        for horizon in _HORIZONS:
            blocks = part.shape[1] // horizon
            if blocks * min(moving * horizon, 1) < _FEWEST_BLOCKS:
                continue
            measured = correlation(*np.diff(part[:, -blocks * horizon :].reshape(2, blocks, horizon).mean(axis=2)))
            independent = min(blocks - 1, moving * part.shape[1] / 4)
            if measured >= TWIN_CORRELATION and at_least(measured, independent, _ERRORS) >= _SURELY_ABOVE:
                return True
    return False


def _without_wild_bars(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Leave out splits and bad prices. One of them can make unrelated markets look alike, or hide a twin."""
    tame = (np.abs(x) <= _WILD * typical_move(x)) & (np.abs(y) <= _WILD * typical_move(y))
    return (x[tame], y[tame]) if np.count_nonzero(x[tame] * y[tame]) >= FEWEST_RETURNS else (x[:0], y[:0])
