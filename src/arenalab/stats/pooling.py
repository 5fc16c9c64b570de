"""The skill of one rule on several markets, tested by time, so that markets that move together count as one."""

from collections.abc import Iterable, Sequence

import numpy as np

from arenalab.core.arrays import Floats, Ints
from arenalab.stats.skill import Hedge, HedgedTests, Returns, dot, z_of


class PooledReturns(HedgedTests):
    """Each market's returns, with the step of a shared calendar that each of them falls in.

    Every market is hedged against itself: holding one that rises and shorting one that falls is no skill. The means
    give each an equal weight at all times, so that no market comes to outweigh the others by its past gains.
    """

    def __init__(self, parts: Sequence[Returns], steps: Sequence[Ints], count: int) -> None:
        self.parts, self.steps, self.count = parts, steps, count
        self.x, self.r = self._mean(part.x for part in parts), self._mean(part.r for part in parts)

    def _aligned(self, series: Iterable[Floats]) -> Iterable[Floats]:
        for steps, each in zip(self.steps, series, strict=True):
            yield np.bincount(steps, each, self.count) / len(self.parts)

    def _mean(self, series: Iterable[Floats]) -> Floats:
        return sum(self._aligned(series), np.zeros(self.count))

    def hedged(self, hedge: Hedge) -> tuple[float, Floats]:
        """Markets whose sessions or holidays differ share a move over two steps, so that covariance is risk too."""
        left = [part.left(hedge) for part in self.parts]
        skill, own = np.zeros(self.count), 0.0
        for each in self._aligned(pair[0] for pair in left):
            skill += each
            own += dot(each[1:], each[:-1])
        at_closes = skill if all(x is u for x, u in left) else self._mean(pair[1] for pair in left)
        return z_of(skill, at_closes, 2 * max(dot(skill[1:], skill[:-1]) - own, 0.0)), skill

    def at_closes(self) -> "PooledReturns":
        if all(part.u is part.x for part in self.parts):
            return self
        return PooledReturns([part.at_closes() for part in self.parts], self.steps, self.count)

    def moves(self) -> Floats:
        return self._mean(part.r**2 for part in self.parts)

    def calmer(self) -> "PooledReturns":
        """Without the stretch that is wildest overall, and then without each market's own: one crash each is few."""
        rest = self.without(self.wildest())
        wild = [part.wildest() for part in rest.parts]
        parts = [part.without(bars) for part, bars in zip(rest.parts, wild, strict=True)]
        return PooledReturns(parts, [np.delete(*pair) for pair in zip(rest.steps, wild, strict=True)], rest.count)

    def without(self, bars: slice) -> "PooledReturns":
        start, stop, _ = bars.indices(self.count)
        parts, kept = [], []
        for part, steps in zip(self.parts, self.steps, strict=True):
            low, high = np.searchsorted(steps, [start, stop])
            parts.append(part.without(slice(low, high)))
            kept.append(np.append(steps[:low], steps[high:] - (stop - start)))
        return PooledReturns(parts, kept, self.count - (stop - start))
