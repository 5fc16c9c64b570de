"""Measures how two series of bars move together, across timeframes and shifted clocks.

Twins and related markets are both found with these functions. They read sealed prices, so no figure that they return
may reach a result or a message.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arenalab.core.arrays import Floats, Ints
from arenalab.core.bars import Bars
from arenalab.core.times import Timeframe

_CLIP = 4  # in typical moves: 2.7 standard deviations of normal returns
_SAMPLE = 1000  # returns that are enough to tell the typical move
_MOST_CELLS = 1 << 21
_CELLS_A_BAR = 8
_LONGEST_KEPT = 1 << 19  # cells
FEWEST_SHIFTED = 30  # returns that two series must share at a shift that a search has picked


class Spectrum:
    """A series that keeps its short Fourier transforms, since one import is compared with every stored history."""

    def __init__(self, values: NDArray[np.number]) -> None:
        self.values = values.astype(np.float32)
        self.power = float(np.mean(self.values * self.values)) if len(values) else 0.0
        self._kept: dict[int, NDArray[np.complexfloating]] = {}

    def __len__(self) -> int:
        return len(self.values)

    def transform(self, size: int) -> NDArray[np.complexfloating]:
        """The transform of the values, padded with zeros to `size`."""
        if size > _LONGEST_KEPT:
            return np.fft.rfft(self.values, size)
        if size not in self._kept:
            self._kept[size] = np.fft.rfft(self.values, size)
        return self._kept[size]


@dataclass(frozen=True, eq=False)
class Closes:
    """The log of each bar's close, with the time at which the bar ends, in seconds since 1970."""

    ends: Ints
    levels: Floats
    timeframe: Timeframe
    _by_time: dict[tuple[int, int], Spectrum] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, bars: Bars) -> "Closes":
        return cls(bars.timeframe.ends(bars.time), np.log(bars.close), bars.timeframe)

    def __len__(self) -> int:
        return len(self.ends)

    def between(self, since: int, until: int) -> "Closes":
        """The bars that end from `since` to `until`, both included."""
        rows = slice(*np.searchsorted(self.ends, [since, until + 1]))
        return Closes(self.ends[rows], self.levels[rows], self.timeframe)

    def split(self, seal: int | None) -> list["Closes"]:
        """The bars that are over by the seal, and those after it. A part with no bars is left out."""
        if seal is None:
            return [self]
        parts = (self.between(int(self.ends[0]), seal), self.between(seal + 1, int(self.ends[-1])))
        return [part for part in parts if len(part)]

    @cached_property
    def moves(self) -> Floats:
        """The return of each bar after the first, `standardised`."""
        return standardised(np.diff(self.levels))

    @cached_property
    def by_bar(self) -> "Spectrum":
        """The moves, one to a cell."""
        return Spectrum(self.moves)

    def by_time(self, step: int, cells: int = 1) -> "Spectrum":
        """The moves, summed into cells of `step` seconds. Each cell then holds the sum of the last `cells` of them."""
        if (step, cells) not in self._by_time:
            sums = np.bincount((self.ends[1:] - self.ends[0]) // step, self.moves)
            if cells > 1:
                total = np.cumsum(sums)
                sums = np.concatenate([total[:cells], total[cells:] - total[:-cells]])
            self._by_time.clear()
            self._by_time[step, cells] = Spectrum(sums)
        return self._by_time[step, cells]


class Paired(NamedTuple):
    """The log returns of two series over the same stretches of time."""

    coarse: Floats
    fine: Floats


class Shift(NamedTuple):
    """The shift at which two series agree best, and how clearly, in standard errors."""

    amount: int
    clarity: float


def paired(coarse: Closes, fine: Closes, lag: int = 0) -> Paired:
    """The coarse series' returns, with the fine one's between the same closes, taken `lag` seconds later."""
    coarse = coarse.between(int(fine.ends[0]) - lag, int(fine.ends[-1]) - lag)
    at = np.searchsorted(fine.ends, coarse.ends + lag, side="right") - 1
    fresh = (coarse.ends + lag - fine.ends[at] < coarse.timeframe.seconds) & (np.diff(at, prepend=-1) > 0)
    return Paired(np.diff(coarse.levels[fresh]), np.diff(fine.levels[at[fresh]]))


def typical_move(returns: Floats) -> float:
    """The median size of the returns that are not 0, from a sample of them. It is 0 if the price never moves."""
    sizes = np.abs(returns[returns != 0])
    sizes = sizes[:: len(sizes) // _SAMPLE + 1]
    return float(np.partition(sizes, len(sizes) // 2)[len(sizes) // 2]) if len(sizes) else 0.0


def standardised(returns: Floats) -> Floats:
    """The returns with outliers clipped, then with a mean of 0 and a variance of 1. All 0 if they do not vary."""
    limit = _CLIP * typical_move(returns)
    if not limit:
        return np.zeros(len(returns))
    clipped = np.maximum(np.minimum(returns, limit), -limit)
    clipped -= clipped.sum() / len(clipped)
    spread = float(np.sqrt((clipped * clipped).sum() / len(clipped)))
    return clipped / spread if spread > 1e-12 else np.zeros(len(returns))


def correlation(x: Floats, y: Floats) -> float:
    """The size of the correlation, from 0 to 1, with outliers clipped: one wild bar neither makes nor hides it."""
    return min(abs(float((standardised(x) * standardised(y)).sum())) / max(len(x), 1), 1.0)


def at_least(measured: float, count: float, errors: float) -> float:
    """A correlation that was measured on `count` independent returns, less so many standard errors."""
    if count <= 3:
        return -1.0
    return float(np.tanh(np.arctanh(min(measured, 1 - 1e-12)) - errors / np.sqrt(count - 3)))


def shift_in_bars(a: Closes, b: Closes) -> Shift:
    """By how many bars b's run of returns best follows a's, whatever their times."""
    return _best_shift(a.by_bar, b.by_bar, 1.0)


def shift_in_time(coarse: Closes, fine: Closes, within: int | None = None) -> Shift:
    """By how many seconds, to the nearest `search_step`, the fine series best follows the coarse one.

    Every shift is tried, or those of up to `within` seconds either way.
    """
    step, length = search_step(coarse, fine), coarse.timeframe.seconds
    ours, theirs = coarse.by_time(step), fine.by_time(step, max(round(length / step), 1))
    start = int(fine.ends[0] - coarse.ends[0])
    allowed = None if within is None else (-((within + start) // step), (within - start) // step)
    found = _best_shift(ours, theirs, min(len(coarse) / len(ours), 1.0), allowed)
    return Shift(start + found.amount * step, found.clarity)


def search_step(coarse: Closes, fine: Closes) -> int:
    """The seconds between the shifts that `shift_in_time` tries: a whole number of fine bars."""
    span = int(coarse.ends[-1] - coarse.ends[0] + fine.ends[-1] - fine.ends[0])
    least = max(coarse.timeframe.seconds // _CELLS_A_BAR, span // _MOST_CELLS)
    return fine.timeframe.seconds * max(least // fine.timeframe.seconds, 1)


def _best_shift(x: Spectrum, y: Spectrum, density: float, allowed: tuple[int, int] | None = None) -> Shift:
    """The k at which x[i] and y[i + k] correlate most clearly. `density` is the share of x that holds a return."""
    fewest = int(FEWEST_SHIFTED / density)
    low, high = fewest - len(x), len(y) - fewest
    if allowed:
        low, high = max(low, allowed[0]), min(high, allowed[1])
    if min(len(x), len(y)) < fewest or low > high or not (x.power and y.power):
        return Shift(0, 0.0)
    size = 1 << (len(x) + len(y)).bit_length()
    size = next(size * eighths // 8 for eighths in (5, 6, 8) if size * eighths // 8 >= len(x) + len(y))
    sums = np.fft.irfft(x.transform(size).conj() * y.transform(size), size)
    sums = np.concatenate([sums[size + min(low, 0) : size + min(high + 1, 0)], sums[max(low, 0) : max(high + 1, 0)]])
    shifts = np.arange(low, high + 1, dtype=np.float32)
    shared = np.minimum(len(x), len(y) - shifts) - np.maximum(-shifts, 0)
    scores = sums * sums / shared
    best = int(scores.argmax())
    return Shift(low + best, float(np.sqrt(scores[best] / (x.power * y.power))))
