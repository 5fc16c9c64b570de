"""Reduces a proof's runs and grid to the few points that its report draws."""

import numpy as np

from arenalab.judge.models import Curve, ReportData, ScoreGrid
from arenalab.judge.results import BacktestResult
from arenalab.judge.runs.selection import SelectedVariant

_POINTS, _CELLS = 600, 40


def build_report_data(selection: SelectedVariant, sealed: BacktestResult | None) -> ReportData:
    """The equity curves, the grid's scores and the trades. `sealed` is None if the seal stayed shut."""
    legs = (sealed or selection.run).legs
    return ReportData(
        training=_curve(selection.run),
        sealed=_curve(sealed) if sealed else None,
        heat=_heat(selection),
        trades=[leg.trades for leg in legs] if sealed or len(legs) > 1 else [],
        costs=[leg.replay.costs for leg in legs],
    )


def _curve(run: BacktestResult) -> Curve:
    equity, close = run.equity, run.market
    extremes = [equity.argmax(), equity.argmin(), (equity / np.maximum.accumulate(equity)).argmin()]
    at = np.union1d(np.linspace(0, len(equity) - 1, _POINTS).astype(np.int64), extremes)
    time, growth, market = run.times[at], equity[at] / equity[0], close[at] / close[0]
    return Curve(time=time.tolist(), equity=growth.tolist(), market=market.tolist())


def _heat(selection: SelectedVariant) -> ScoreGrid | None:
    grid = selection.sweep.grid
    shown = sorted(sorted((k for k, size in enumerate(grid.shape) if size > 1), key=lambda k: -grid.shape[k])[:2])
    if not shown:
        return None
    picks = [
        np.flatnonzero(axis == value)[:1] for axis, value in zip(grid.axes, selection.run.values.values(), strict=True)
    ]
    for k in shown:
        picks[k] = np.union1d(np.linspace(0, grid.shape[k] - 1, _CELLS).round().astype(np.int64), picks[k])
    scores = selection.sweep.estimates.figures.reshape(grid.shape)[np.ix_(*picks)].reshape(len(picks[shown[0]]), -1)
    names, values = [grid.rule.params[k].name for k in shown], [grid.axes[k][picks[k]].tolist() for k in shown]
    return ScoreGrid(names=names, values=values, scores=scores.round(3).tolist())
