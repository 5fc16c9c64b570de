"""Runs a variant again at higher costs, to see how much room its profit leaves."""

import math
from collections.abc import Callable
from dataclasses import replace
from statistics import fmean

from arenalab.judge.results import BacktestResult, MarketRun
from arenalab.judge.runs.pooling import rerun

_STEPS = 4  # the logarithm of the final equity is nearly linear in the cost, so a few steps of the secant method do
MOST_BPS = 1000.0


def cost_bps(run: MarketRun) -> float:
    """The whole cost of one side in basis points, at the mean price of the run's bars."""
    return run.replay.costs.bps_per_side(float(run.bars.close[run.first :].mean()))


def with_margin(run: BacktestResult) -> BacktestResult:
    """The run at twice each market's cost, and at least 1 bp a side more."""
    return _at_extra_cost(run, [max(cost_bps(leg), 1.0) for leg in run.legs])


def break_even_bps(run: BacktestResult, on_run: Callable[[BacktestResult], None] = lambda _: None) -> float | None:
    """About the cost a side, in basis points and at most 1,000, at which the profit is gone. None if there is none.

    On several markets each pays the same extra cost, and the result is their mean. `on_run` is given each run.
    """
    if run.metrics.net_return <= 0:
        return None
    extra, growth, next_extra = 0.0, _growth(run), 1.0
    for _ in range(_STEPS):
        on_run(dearer := _at_extra_cost(run, [next_extra] * len(run.legs)))
        next_growth = _growth(dearer)
        slope = (next_growth - growth) / (next_extra - extra)
        extra, growth = next_extra, next_growth
        next_extra = min(max(extra - growth / slope, 0.0), MOST_BPS) if slope < 0 else min(4 * extra, MOST_BPS)
        if abs(next_extra - extra) <= 0.01 * extra:
            break
    return min(fmean(map(cost_bps, run.legs)) + next_extra, MOST_BPS)


def _growth(run: BacktestResult) -> float:
    return math.log(max(1 + run.metrics.net_return, 1e-3))


def _at_extra_cost(run: BacktestResult, extra_bps: list[float]) -> BacktestResult:
    costs = (leg.replay.costs for leg in run.legs)
    return rerun(
        run, costs=[replace(own, fee_bps=own.fee_bps + more) for own, more in zip(costs, extra_bps, strict=True)]
    )
