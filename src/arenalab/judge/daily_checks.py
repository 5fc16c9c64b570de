"""What a forward test would have said on every day of a made-up market. It serves calibration alone."""

from typing import NamedTuple

import numpy as np

from arenalab.core.arrays import Floats, Ints
from arenalab.core.bars import Bars, Costs
from arenalab.core.progress import Progress
from arenalab.engine.fast.results import EVENT_GAP
from arenalab.ir.rule import Rule
from arenalab.judge.forward import reaches
from arenalab.judge.runs.single import run_market
from arenalab.judge.thresholds import GRADUATED, SEALED_EVENTS, SUPPORTED
from arenalab.stats.evidence import e_value
from arenalab.stats.scores import TINY, Hedge, MarketReturns


class EverReached(NamedTuple):
    """Whether on any day the rule had the e-value for support, and for graduation before the other gates."""

    supported: bool
    graduated_from_seal: bool
    graduated_from_following: bool


def ever_reached(rule: Rule, bars: Bars, costs: Costs, sealed: int) -> EverReached:
    """Check a rule with no params after each bar. Its proof ran on the first `sealed` bars, and it was followed then.

    Each check reads a part of one run, so it does not start flat, and has the whole run's median holding time.
    """
    run = run_market(rule, {}, bars, 0, costs, Progress())
    enough = _enough_trades(run.replay.opening_bars, sealed, len(bars))
    fresh, per_year = run.series.without(slice(sealed)), run.per_year
    supported = _ever(fresh, enough - sealed, per_year, SUPPORTED)
    return EverReached(
        supported,
        _ever(run.series, enough, per_year, GRADUATED),
        supported and _ever(fresh, enough - sealed, per_year, GRADUATED),
    )


def _enough_trades(entries: Ints, first: int, never: int) -> int:
    """The bar on which the rule has made enough independent trades after bar `first`."""
    last = first - EVENT_GAP + 1
    for _ in range(SEALED_EVENTS):
        if (at := int(np.searchsorted(entries, last + EVENT_GAP))) == len(entries):
            return never
        last = int(entries[at])
    return last


def _ever(series: MarketReturns, fewest: int, per_year: float, needed: float) -> bool:
    """Whether any beginning of the series, of at least `fewest` returns, reaches this e-value.

    The score is never above that of the running hedge, which running sums give for every day at once. Only the days
    on which that one could reach the e-value are scored in full.
    """
    bound = np.minimum(*(_running_scores(each) for each in (series, series.filled_at_close())))
    years = np.arange(1, len(bound) + 1) / per_year
    most = np.log(2) - np.log1p(years) / 2 + years / (1 + years) * np.maximum(bound, 0) ** 2 / 2  # of the e-value's log
    days = np.flatnonzero(most >= np.log(needed))
    return any(
        e_value(bound[day], years[day]) >= needed and reaches(series.without(slice(day + 1, None)), years[day], needed)
        for day in sorted(days[days + 1 >= fewest].tolist(), key=lambda day: -most[day])
    )


def _running_scores(series: MarketReturns) -> Floats:
    left = series.less_hedge(Hedge.RUNNING)
    risk = np.sqrt(np.cumsum(np.maximum(left.returns**2, left.returns_at_close**2)))
    return np.asarray(np.cumsum(left.returns) / np.maximum(risk, TINY))
