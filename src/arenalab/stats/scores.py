"""The score: how clearly a rule's returns, after costs, beat what holding the market would explain.

The part that the market explains is taken out with a hedge. The score is the sum of the hedged returns over the root
of the sum of their squares: a z-score. In this self-normalised form its tail stays near the normal one under fat
tails and changing volatility (de la Pena, Lai and Shao, "Self-Normalized Processes", 2009).
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple, Self

import numpy as np

from arenalab.core.arrays import Floats

TINY = 1e-9


def dot(a: Floats, b: Floats) -> float:
    """The dot product. It avoids BLAS, whose result depends on the number of threads."""
    return float(np.einsum("i,i", a, b))


def z_score(hedged: Floats, hedged_at_close: Floats, extra_variance: float = 0.0) -> float:
    """The sum of the hedged returns in standard errors. Each bar's risk is the larger of its two returns."""
    risk = hedged if hedged_at_close is hedged else np.maximum(np.abs(hedged), np.abs(hedged_at_close))
    root = math.sqrt(dot(risk, risk) + extra_variance)
    return float(hedged.sum()) / root if root >= TINY else 0.0


class Hedge(Enum):
    """How much of the market is sold against the rule."""

    POSITION = auto()  # the mean exposure, which removes the market's drift and the timing of volatility
    BETA = auto()  # the rule's beta, which removes the pay for bearing risk
    RUNNING = auto()  # the mean exposure so far, which removes a bias toward slow contrarian rules


class Hedged(NamedTuple):
    """The returns that a hedge leaves, one for each bar, and their score."""

    score: float
    returns: Floats


class ReturnSeries(ABC):
    """A run's `returns` beside the market's (`benchmark`), as fractions, one for each bar. It computes the scores."""

    returns: Floats
    benchmark: Floats

    @abstractmethod
    def hedged(self, hedge: Hedge) -> Hedged:
        """The returns that this hedge leaves, with their score."""

    @abstractmethod
    def filled_at_close(self) -> Self:
        """The same run with every fill inside a bar moved to that bar's close. Itself, if it has no such fill."""

    @abstractmethod
    def without(self, bars: slice) -> Self:
        """The same run without some consecutive bars."""

    def squared_moves(self) -> Floats:
        """The market's squared return on each bar."""
        return self.benchmark**2

    def training_hedged(self) -> Hedged:
        """Of the position hedge and the beta hedge, the one with the lower score."""
        return min(self.hedged(Hedge.POSITION), self.hedged(Hedge.BETA), key=lambda hedged: hedged.score)

    def score(self) -> float:
        """The training score."""
        return self.training_hedged().score

    def cautious_score(self) -> float:
        """The lower of the training score and that with fills at the close.

        The search ranks by this, because the plain score would lead it straight to the tightest stop.
        """
        at_close = self.filled_at_close()
        return self.score() if at_close is self else min(self.score(), at_close.score())

    def sealed_score(self) -> float:
        """The lowest score of all three hedges."""
        return min(self.hedged(hedge).score for hedge in Hedge)

    def wildest(self) -> slice:
        """The stretch in which the market moved most: 5% of the bars or 60 bars, but at most a quarter of them."""
        count = len(self.benchmark)
        width = min(max(60, count // 20), count // 4)
        running = np.append(0.0, np.cumsum(self.squared_moves()))
        start = int(np.argmax(running[width:] - running[: count + 1 - width]))
        return slice(start, start + width)

    def without_wildest(self) -> Self:
        """The same run without the market's wildest stretch."""
        return self.without(self.wildest())


@dataclass(frozen=True, eq=False)
class MarketReturns(ReturnSeries):
    """A run on one market. `engine.fast.results.Curves` defines the first three arrays.

    `lookback` is for how many bars a return can go on shaping the rule's positions. See `hedge_ratio`.
    """

    returns: Floats
    returns_at_close: Floats  # the very same array as `returns` if nothing filled inside a bar
    exposure: Floats
    benchmark: Floats
    lookback: int = 0

    @property
    def fills_inside_bar(self) -> bool:
        return self.returns_at_close is not self.returns

    def hedge_ratio(self, hedge: Hedge) -> float | Floats:
        """How much of the market the hedge sells, as a fraction of equity: one number, or one for each bar.

        A trend rule's next positions follow from this bar's return, so a hedge that averaged over them would sell
        more of the market just when it rose. The hedge for a bar therefore leaves out the `lookback` bars after it,
        or half of all bars if that is fewer.
        """
        skipped = min(self.lookback, len(self.benchmark) // 2)
        if skipped and hedge is Hedge.POSITION:
            return _sums_skipping(self.exposure, skipped) / (len(self.exposure) - skipped)
        if skipped and hedge is Hedge.BETA:
            variances = _sums_skipping(self.benchmark**2, skipped)
            return _sums_skipping(self.returns * self.benchmark, skipped) / np.where(
                variances > TINY**2, variances, np.inf
            )
        if hedge is Hedge.BETA:
            variance = dot(self.benchmark, self.benchmark)
            return dot(self.returns, self.benchmark) / variance if variance else 0.0
        if hedge is Hedge.POSITION:
            return float(self.exposure.sum()) / max(len(self.exposure), 1)
        return np.cumsum(self.exposure) / np.arange(1, len(self.exposure) + 1)

    def less_hedge(self, hedge: Hedge) -> Self:
        """The run with the hedge taken out of both its returns."""
        market = self.hedge_ratio(hedge) * self.benchmark
        hedged = self.returns - market
        at_close = self.returns_at_close - market if self.fills_inside_bar else hedged
        return type(self)(hedged, at_close, self.exposure, self.benchmark)

    def hedged(self, hedge: Hedge) -> Hedged:
        left = self.less_hedge(hedge)
        return Hedged(z_score(left.returns, left.returns_at_close), left.returns)

    def training_hedged(self) -> Hedged:
        """On one market the training score hedges with all bars, which lets a sweep bound it and so rank exactly.

        The bias is then about 0.8 * sqrt(lookback / bars) of score. It adds up only over many markets.
        """
        return replace(self, lookback=0).training_hedged() if self.lookback else super().training_hedged()

    def filled_at_close(self) -> "MarketReturns":
        if not self.fills_inside_bar:
            return self
        return replace(self, returns=self.returns_at_close, returns_at_close=self.returns)

    def without(self, bars: slice) -> "MarketReturns":
        returns = np.delete(self.returns, bars)
        at_close = np.delete(self.returns_at_close, bars) if self.fills_inside_bar else returns
        exposure, benchmark = np.delete(self.exposure, bars), np.delete(self.benchmark, bars)
        return MarketReturns(returns, at_close, exposure, benchmark, self.lookback)


def _sums_skipping(values: Floats, count: int) -> Floats:
    """For each position, the sum of all values but the `count` after it.

    The gap wraps around at the end, so that every value has the same weight and the market's drift cancels.
    """
    running = np.cumsum(np.concatenate([values, values[:count]]))
    sums: Floats = running[len(values) - 1] - (running[count:] - running[: len(values)])
    return sums
