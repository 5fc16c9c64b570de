"""The score of one rule on several markets. It is taken over time, so markets that move together count as one."""

from collections.abc import Iterable, Sequence

import numpy as np

from arenalab.core.arrays import Floats, Ints
from arenalab.stats.scores import Hedge, Hedged, MarketReturns, ReturnSeries, dot, z_score


class PooledReturns(ReturnSeries):
    """Each market's returns (`parts`), with the step of a shared calendar that each return falls in (`steps`).

    The calendar has `count` steps. Every market is hedged against itself, since holding one that rises and shorting one
    that falls is no edge. The markets have equal weights at all times, so none comes to outweigh the others through its
    past gains.
    """

    def __init__(self, parts: Sequence[MarketReturns], steps: Sequence[Ints], count: int) -> None:
        self.parts, self.steps, self.count = parts, steps, count
        self.returns, self.benchmark = (
            self._mean(part.returns for part in parts),
            self._mean(part.benchmark for part in parts),
        )

    def _aligned(self, series: Iterable[Floats]) -> Iterable[Floats]:
        for steps, each in zip(self.steps, series, strict=True):
            yield np.bincount(steps, each, self.count) / len(self.parts)

    def _mean(self, series: Iterable[Floats]) -> Floats:
        return sum(self._aligned(series), np.zeros(self.count))

    def hedged(self, hedge: Hedge) -> Hedged:
        """Markets whose sessions or holidays differ share one move over two steps, so that covariance is risk too."""
        left = [part.less_hedge(hedge) for part in self.parts]
        total, within_markets = np.zeros(self.count), 0.0
        for each in self._aligned(part.returns for part in left):
            total += each
            within_markets += dot(each[1:], each[:-1])
        inside = any(part.fills_inside_bar for part in left)
        at_close = self._mean(part.returns_at_close for part in left) if inside else total
        across_markets = max(dot(total[1:], total[:-1]) - within_markets, 0.0)
        return Hedged(z_score(total, at_close, 2 * across_markets), total)

    def filled_at_close(self) -> "PooledReturns":
        if not any(part.fills_inside_bar for part in self.parts):
            return self
        return PooledReturns([part.filled_at_close() for part in self.parts], self.steps, self.count)

    def squared_moves(self) -> Floats:
        return self._mean(part.benchmark**2 for part in self.parts)

    def without_wildest(self) -> "PooledReturns":
        """Without the stretch that is wildest overall, and then without each market's own wildest stretch."""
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

    def mean_correlation(self) -> float:
        """The mean correlation between two markets' hedged returns, over the markets on which the rule traded."""
        total, traded = np.zeros(self.count), 0
        for each in self._aligned(part.less_hedge(Hedge.POSITION).returns for part in self.parts):
            each -= each.mean()
            if size := dot(each, each) ** 0.5:
                total += each / size
                traded += 1
        return (dot(total, total) - traded) / (traded * (traded - 1)) if traded > 1 else 1.0
