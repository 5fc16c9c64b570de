"""Finds a Pine strategy that steers its own score, by taking less risk once it is ahead.

A script with variables can keep its score, stop when that is high enough, and start again at a larger size when it is
not. Each restart is another chance for luck. However it keeps count, it must then trade otherwise after another past.
So the earlier bars are shuffled, which takes away its lead, and the risk that it takes on the later ones is compared.
"""

import math
from dataclasses import replace
from statistics import NormalDist, median

import numpy as np

from arenalab.core.arrays import Floats
from arenalab.core.bars import Bars
from arenalab.core.errors import LabError
from arenalab.core.progress import Progress
from arenalab.ir.expr import PRICES
from arenalab.judge.results import BacktestResult
from arenalab.judge.runs.pooling import combined, rerun
from arenalab.judge.runs.single import run_market
from arenalab.judge.thresholds import STEERED_TRIES

_SHUFFLED = 0.9  # the share of the run's risk that was taken on the bars which are shuffled
_MOST_HELD_BACK = 0.2  # the further risk that a fair rule may take after them, as a share of the run's
_SHUFFLES = 5


def steered_score(needed: float) -> float:
    """The score that luck reaches in all the tries of a steering script as seldom as it reaches `needed` in one."""
    return round(-NormalDist().inv_cdf(NormalDist().cdf(-needed) / STEERED_TRIES), 2)


def steers(run: BacktestResult) -> bool:
    """Whether it is a Pine strategy that would have taken clearly more risk, had its earlier bars gone otherwise."""
    return run.rule.language == "pine" and held_back(run) > _MOST_HELD_BACK


def held_back(run: BacktestResult) -> float:
    """The further risk that it takes after a shuffled past, at the median, as a share of all the risk that it took."""
    in_money = _has_fixed_size(run)
    risk = _risk(run, in_money)
    if not (total := risk.sum()):
        return 0.0
    cut = int(np.searchsorted(np.cumsum(risk), _SHUFFLED * total))
    others = (_after_shuffling(run, int(run.times[cut + 1]), seed) for seed in range(_SHUFFLES))
    later = median(_risk(other, in_money)[cut:].sum() if other else math.inf for other in others)
    return float((later - risk[cut:].sum()) / total)


def _has_fixed_size(run: BacktestResult) -> bool:
    """Whether its size ignores equity. Its returns then shrink as it gains, though it has changed nothing."""
    try:
        richer = rerun(run, rules=[replace(leg.rule, capital=2 * leg.rule.capital) for leg in run.legs])
    except LabError:
        return False
    return bool(_risk(richer, True).sum() < 2 * _risk(run, True).sum())  # it is 4 times as much if sizes double


def _risk(run: BacktestResult, in_money: bool) -> Floats:
    """The square of each bar's gain, in money or as a return."""
    return np.square(np.diff(run.equity) if in_money else run.series.returns)


def _after_shuffling(run: BacktestResult, until: int, seed: int) -> BacktestResult | None:
    """The run with each market's traded bars before this time in another order. None if it stops with an error."""
    rng, legs = np.random.default_rng(seed), []
    for leg in run.legs:
        bars = _shuffled(leg.bars, leg.first + 1, leg.bars.index_of(until), rng)
        try:
            legs.append(run_market(leg.rule, leg.values, bars, leg.first, leg.replay.costs, Progress()))
        except LabError:
            return None
    return combined(run.rule, legs)


def _shuffled(bars: Bars, start: int, stop: int, rng: np.random.Generator) -> Bars:
    """Each of these bars keeps its shape and its return, so all other bars, and every time, stay as they are."""
    order = start + rng.permutation(max(stop - start, 0))
    closes = bars.close[start - 1] * np.cumprod(bars.close[order] / bars.close[order - 1])
    columns = {name: getattr(bars, name).copy() for name in (*PRICES, "volume")}
    for name, values in columns.items():
        values[start:stop] = values[order] * (closes / bars.close[order] if name in PRICES else 1)
    return replace(bars, **columns)
