"""Reduces runs and grids to the few points that a report draws."""

from itertools import pairwise

import numpy as np

from arenalab.core.arrays import Floats, Ints
from arenalab.judge.models import Curve, ReportData, ScoreGrid
from arenalab.judge.results import BacktestResult
from arenalab.judge.runs.selection import SelectedVariant
from arenalab.judge.runs.sweep import GridSweep
from arenalab.judge.sheet import Breakdown, ListedTrade, Peak

_POINTS, _CELLS, _LISTED_TRADES, _BINS_A_SIDE = 600, 40, 15, 12
_PLATEAU = 2 / 3  # of the best figure, which the median neighbour must reach
_SEALED_DECIMALS = 4  # of an excursion, which would otherwise spell out a sealed high or low


def build_report_data(selection: SelectedVariant, sealed: BacktestResult | None) -> ReportData:
    """The equity curves, the grid's scores and the trades. `sealed` is None if the seal stayed shut."""
    legs = (sealed or selection.run).legs
    tables = [leg.table for leg in legs] if sealed or len(legs) > 1 else []
    return ReportData(
        training=curve(selection.run),
        sealed=curve(sealed) if sealed else None,
        heat=score_grid(selection.sweep, selection.index),
        trades=[list(table.trades) for table in tables],
        excursions=[
            np.round(table.excursions, _SEALED_DECIMALS).tolist() for table in tables if table.excursions is not None
        ],
        costs=[leg.replay.costs for leg in legs],
    )


def curve(run: BacktestResult) -> Curve:
    """The run's thinned curve, with its breakdown."""
    return thinned(run).model_copy(update={"breakdown": _breakdown(run, _drawn_bars(run))})


def thinned(run: BacktestResult) -> Curve:
    """The run's equity and buy-and-hold, thinned so that the extremes stay."""
    equity, close, at = run.equity, run.market, _drawn_bars(run)
    time, growth, market = run.times[at], equity[at] / equity[0], close[at] / close[0]
    return Curve(time=time.tolist(), equity=growth.tolist(), market=market.tolist())


def _drawn_bars(run: BacktestResult) -> Ints:
    extremes = [run.equity.argmax(), run.equity.argmin(), run.drawdown.argmax()]
    return np.union1d(np.linspace(0, len(run.equity) - 1, _POINTS).astype(np.int64), extremes)


def _breakdown(run: BacktestResult, points: Ints) -> Breakdown:
    first, last = run.times[[0, -1]].astype("datetime64[s]").astype("datetime64[M]").astype(np.int64).tolist()
    next_months = np.arange(first + 1, last + 2)
    starts = next_months.astype("datetime64[M]").astype("datetime64[s]").astype(np.int64)
    month_ends = np.searchsorted(run.times, starts) - 1
    year_ends = month_ends[(next_months % 12 == 0) | (next_months > last)]
    edges, counts = _histogram(np.concatenate([leg.table.returns[leg.table.is_closed] for leg in run.legs]))
    listed = [
        ListedTrade(at, trade, gain)
        for at, leg in enumerate(run.legs)
        for trade, gain in zip(leg.trades[-_LISTED_TRADES:], leg.table.returns[-_LISTED_TRADES:].tolist(), strict=True)
    ]
    return Breakdown(
        underwater=np.maximum.reduceat(run.drawdown, np.append(0, points[:-1] + 1)).round(4).tolist(),
        first_month=first,
        months=_returns_to(run.equity, month_ends),
        years=_returns_to(run.equity, year_ends),
        market_years=_returns_to(run.market, year_ends),
        trade_edges=edges,
        trade_counts=counts,
        last_trades=sorted(listed, key=lambda each: each.trade.entry_time)[-_LISTED_TRADES:],
    )


def _returns_to(values: Floats, ends: Ints) -> list[float | None]:
    """The return of each period, given the index of each one's last value."""
    levels = values[np.append(0, ends)].tolist()
    return [after / before - 1 if before > 0 else None for before, after in pairwise(levels)]


def _histogram(returns: Floats) -> tuple[list[float], list[int]]:
    """Bins of equal width with an edge at 0, so that none mixes winners and losers. Outliers fall in the outermost."""
    if not len(returns):
        return [], []
    reach = float(np.sort(np.abs(returns))[int(0.98 * len(returns))]) or 0.01
    width = float(f"{reach / _BINS_A_SIDE:.1g}")
    bins = np.clip(np.ceil(returns / width) - 1, -_BINS_A_SIDE - 4, _BINS_A_SIDE + 3).astype(np.int64)
    low, high = min(int(bins.min()), -1), max(int(bins.max()), 0)
    return (np.arange(low, high + 2) * width).tolist(), np.bincount(bins - low, minlength=high - low + 1).tolist()


def score_grid(sweep: GridSweep, index: int) -> ScoreGrid | None:
    """The sweep's estimates around the variant at `index`, for a heat map. None if there is only one variant."""
    grid = sweep.grid
    shown = sorted(sorted((k for k, size in enumerate(grid.shape) if size > 1), key=lambda k: -grid.shape[k])[:2])
    if not shown:
        return None
    figures, best = sweep.estimates.figures.reshape(grid.shape), [int(at) for at in np.unravel_index(index, grid.shape)]
    picks = [np.array([at]) for at in best]
    for k in shown:
        picks[k] = np.union1d(np.linspace(0, grid.shape[k] - 1, _CELLS).round().astype(np.int64), picks[k])
    scores = figures[np.ix_(*picks)].reshape(len(picks[shown[0]]), -1)
    names, values = [grid.rule.params[k].name for k in shown], [grid.axes[k][picks[k]].tolist() for k in shown]
    return ScoreGrid(names=names, values=values, scores=scores.round(3).tolist(), peak=peak(figures, best))


def peak(figures: Floats, best: list[int]) -> Peak:
    """Compare the figure at the position `best` of a grid of several variants with those around it."""
    reaches = [max(1, size // 10) for size in figures.shape]
    box = tuple(slice(max(at - reach, 0), at + reach + 1) for at, reach in zip(best, reaches, strict=True))
    own = np.ravel_multi_index([at - part.start for at, part in zip(best, box, strict=True)], figures[box].shape)
    around, top = np.delete(figures[box], own), float(figures[tuple(best)])
    median = float(np.median(around))
    if top <= 0:
        return Peak(shape="no_gain", neighbours=len(around), median=median)
    return Peak(shape="plateau" if median >= _PLATEAU * top else "lone_peak", neighbours=len(around), median=median)
