"""Skill: what a rule earns, net of costs, beyond holding the market. docs/judge.md defines x, u, w and r.

z is a self-normalised sum, whose tail stays near the normal one under fat tails and changing volatility
(de la Pena, Lai and Shao, "Self-Normalized Processes", 2009).
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import Enum, auto
from typing import Self

import numpy as np

from arenalab.core.arrays import Floats

TINY = 1e-9


def dot(a: Floats, b: Floats) -> float:
    return float(np.einsum("i,i", a, b))  # not BLAS, whose sum depends on its threads


def z_of(skill: Floats, at_closes: Floats, shared: float = 0.0) -> float:
    """The sum of `skill` over the root of its risk: on each bar the larger of the two squares, and `shared` more."""
    risk = skill if at_closes is skill else np.maximum(np.abs(skill), np.abs(at_closes))
    root = math.sqrt(dot(risk, risk) + shared)
    return float(skill.sum()) / root if root >= TINY else 0.0


class Hedge(Enum):
    """How much of the market is sold against the rule."""

    POSITION = auto()  # the mean position, which removes drift and volatility timing
    BETA = auto()  # which removes pay for risk
    RUNNING = auto()  # the running mean position, which removes a bias toward slow contrarian rules


class HedgedTests(ABC):
    """The tests of a run's returns `x` beside the market's `r`."""

    x: Floats
    r: Floats

    @abstractmethod
    def hedged(self, hedge: Hedge) -> tuple[float, Floats]:
        """The z of the returns that the hedge leaves, and those returns."""

    @abstractmethod
    def at_closes(self) -> Self:
        """The same run with every fill inside a bar taken at that bar's close instead. Itself, if it has none."""

    @abstractmethod
    def without(self, bars: slice) -> Self:
        """The same run less some consecutive bars."""

    def moves(self) -> Floats:
        """How far the market moved on each bar, squared."""
        return self.r**2

    def scored(self) -> tuple[float, Floats]:
        """The training score, which is the lower z of the fixed hedges, and the returns that set it."""
        return min(self.hedged(Hedge.POSITION), self.hedged(Hedge.BETA), key=lambda found: found[0])

    def score(self) -> float:
        return self.scored()[0]

    def firm_score(self) -> float:
        """The score that needs no exact fill. A search by the plain score runs straight to the tightest stop."""
        closes = self.at_closes()
        return self.score() if closes is self else min(self.score(), closes.score())

    def sealed_z(self) -> float:
        """The lowest z of all three hedges."""
        return min(self.hedged(hedge)[0] for hedge in Hedge)

    def wildest(self) -> slice:
        """The consecutive bars in which the market moved most."""
        count = len(self.r)
        width = min(max(60, count // 20), count // 4)
        running = np.append(0.0, np.cumsum(self.moves()))
        start = int(np.argmax(running[width:] - running[: count + 1 - width]))
        return slice(start, start + width)

    def calmer(self) -> Self:
        """The same run without its wildest stretch."""
        return self.without(self.wildest())


@dataclass(frozen=True, eq=False)
class Returns(HedgedTests):
    """A rule's returns beside one market's, bar by bar."""

    x: Floats
    u: Floats
    w: Floats
    r: Floats

    def share(self, hedge: Hedge) -> float | Floats:
        """How much of the market the hedge sells."""
        if hedge is Hedge.BETA:
            variance = dot(self.r, self.r)
            return dot(self.x, self.r) / variance if variance else 0.0
        if hedge is Hedge.POSITION:
            return float(self.w.sum()) / max(len(self.w), 1)
        return np.cumsum(self.w) / np.arange(1, len(self.w) + 1)

    def left(self, hedge: Hedge) -> tuple[Floats, Floats]:
        """What the hedge leaves of x and of u."""
        market = self.share(hedge) * self.r
        skill = self.x - market
        return skill, skill if self.u is self.x else self.u - market

    def hedged(self, hedge: Hedge) -> tuple[float, Floats]:
        skill, at_closes = self.left(hedge)
        return z_of(skill, at_closes), skill

    def at_closes(self) -> "Returns":
        return self if self.u is self.x else Returns(self.u, self.x, self.w, self.r)

    def without(self, bars: slice) -> "Returns":
        x, w, r = (np.delete(series, bars) for series in (self.x, self.w, self.r))
        return Returns(x, x if self.u is self.x else np.delete(self.u, bars), w, r)
