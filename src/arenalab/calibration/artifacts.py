"""Families of files with a fault that looks like an edge. Under most lies a fair price, on which nobody can earn."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from arenalab.calibration.markets import NOISE, Family, bridged_bars
from arenalab.core.arrays import Floats
from arenalab.core.bars import Bars


def _fair(rng: Generator, n: int) -> tuple[Floats, Floats]:
    """The log opens and closes of a random walk with a fifth of its variance between the bars."""
    path = np.cumsum(NOISE * np.sqrt([0.2, 0.8]) * rng.standard_normal((n, 2)))
    return path[::2], path[1::2]


def _file(rng: Generator, opens: Floats, closes: Floats, noise: float = NOISE / 3) -> Bars:
    return bridged_bars(rng, closes - opens, noise, opens - np.append(0.0, closes[:-1]))


def _last_close(closes: Floats) -> Floats:
    return np.append(closes[0], closes[:-1])


def _lagging(closes: Floats, stale: float) -> Floats:
    """An index of which the share `stale` has not traded since the last print."""
    return np.convolve(closes, (1 - stale) * stale ** np.arange(40))[: len(closes)]


def _copied_opens(rng: Generator, n: int) -> Bars:
    closes = _lagging(_fair(rng, n)[1], 0.25)
    return _file(rng, _last_close(closes), closes)


def _smoothed_index(rng: Generator, n: int) -> Bars:
    opens, closes = _fair(rng, n)
    printed = _lagging(closes, 0.35)
    return _file(rng, 0.7 * _last_close(printed) + 0.3 * opens, printed)


def _bounce(rng: Generator, n: int) -> Bars:
    closes = _fair(rng, n)[1] + rng.choice([-0.006, 0.006], n)
    return _file(rng, _last_close(closes), closes)


def _bad_ticks(rng: Generator, n: int) -> Bars:
    closes = _fair(rng, n)[1] + rng.choice([-0.06, 0.0, 0.06], n, p=[0.02, 0.96, 0.02])
    return _file(rng, _last_close(closes), closes)


def _under_any_cost(rng: Generator, n: int) -> Bars:
    """A real rebound on a quiet market, worth about half a basis point for each side traded."""
    gaps, moves = 0.0005 * np.sqrt([[0.2], [0.8]]) * rng.standard_normal((2, n))
    returns = np.convolve(gaps + moves, (-0.13) ** np.arange(12))[:n]
    return replace(bridged_bars(rng, returns - gaps, 0.0003, gaps), volume=np.ones(n))


ARTIFACTS = {
    "copied_opens": Family("a lagging index whose opens are the last close", _copied_opens),
    "smoothed_index": Family("a lagging index with opens of its own", _smoothed_index),
    "bid_ask_bounce": Family("closes at the bid or the ask, 1.2% apart", _bounce),
    "bad_ticks": Family("one close in 25 is wrong by 6%", _bad_ticks),
    "under_any_cost": Family("an edge of half a basis point a side, with the fee set to 0", _under_any_cost),
}
