"""Lays out bars, a window and costs as the arrays that the simulator reads."""

import numpy as np

from arenalab.core.arrays import Floats
from arenalab.core.bars import Bars, Costs
from arenalab.engine.fast import simulate as sim


def build_stage(bars: Bars, first: int, costs: Costs, capital: float) -> sim.Stage:
    """The window runs from bar `first` to the last bar; earlier bars only warm indicators."""
    marks, ranges = _marks(bars, costs.tick), np.empty((3, len(bars)))
    ranges[sim.HIGH_FIRST] = bars.high - bars.open < bars.open - bars.low  # raw prices: float rounding decides ties
    extremes = ranges
    for m, prices in enumerate((bars.high, bars.low)):
        ticks, side = prices / costs.tick, 1 - 2 * m
        rounded = np.floor(ticks + 0.5)
        between = np.abs(ticks - rounded) >= sim.ON_GRID / 100  # decided bar by bar, so that no later bar has a say
        if extremes is ranges and between.any():
            extremes = ranges[:2].copy()
        ranges[m], extremes[m] = side * rounded, side * np.where(between, ticks, rounded)

    words = np.arange(0, len(bars), 64)
    lowest, highest = np.minimum.reduceat(bars.close, words), np.maximum.reduceat(bars.close, words)
    adverse = np.stack([np.append(lowest, lowest.min()), np.append(highest, highest.max())])
    edges = first + np.arange(1, sim.BLOCKS + 1) * (len(bars) - 1 - first) // sim.BLOCKS
    terms = np.array([capital, costs.fee, costs.slippage_ticks, costs.tick, costs.qty_step])
    return marks, ranges, extremes, adverse, edges, terms, first


def _marks(bars: Bars, tick: float) -> Floats:
    before = np.concatenate([bars.close[:1], bars.close[:-1]])
    returns = bars.close / before - 1
    squares = returns * returns
    marks = np.empty((len(bars), sim.MARKS))
    marks[:, sim.CLOSE], marks[:, sim.OPEN], marks[:, sim.RETURN] = (
        bars.close,
        np.floor(bars.open / tick + 0.5),
        returns,
    )
    np.cumsum(squares, out=marks[:, sim.SQUARED])
    np.cumsum(squares * before, out=marks[:, sim.PRICED])
    np.cumsum(returns - np.log(bars.close / before) - squares / 2, out=marks[:, sim.CUBED])
    return marks
