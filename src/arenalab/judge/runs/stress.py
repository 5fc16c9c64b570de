"""Replays a sealed run under harder conditions, for the gates that ask whether it could really be traded."""

from collections.abc import Container
from dataclasses import dataclass, replace

from arenalab.judge.results import BacktestResult, MarketRun
from arenalab.judge.runs import costs
from arenalab.judge.runs.pooling import combined, rerun
from arenalab.judge.thresholds import SEALED_EVENTS
from arenalab.passes.delay import delayed
from arenalab.stats.price_quality import suspect_opens

_FRACTION = 1e-4  # of a quantity step


@dataclass(frozen=True)
class StressTests:
    """How a sealed run fares with late fills and with higher costs.

    `suspect` says what is wrong with the opens of each market that has a fault, by its position in the list.
    `late_score` is the sealed score with every order on those markets one bar late; None if there are none.
    `margin_return` is the net return at the higher costs.
    """

    suspect: dict[int, str]
    late_score: float | None
    margin_return: float
    break_even_bps: float | None


def stress(run: BacktestResult) -> StressTests:
    """Run the tests. A market with a stated spread pays that on each fill, and its opens are trusted."""
    suspect = {
        at: fault
        for at, leg in enumerate(run.legs)
        if not leg.replay.costs.spread_bps
        and (fault := suspect_opens(leg.bars.open[leg.first :], leg.bars.close[leg.first :]))
    }
    late_score = score_one_bar_late(run, suspect) if suspect else None
    return StressTests(suspect, late_score, costs.with_margin(run).metrics.net_return, costs.break_even_bps(run))


def score_one_bar_late(run: BacktestResult, markets: Container[int] | None = None) -> float:
    """The sealed score with every order one bar late: on all markets, or on those at these positions in the list."""
    legs = [_one_bar_late(leg) if markets is None or at in markets else leg for at, leg in enumerate(run.legs)]
    return combined(run.rule, legs).series.sealed_score()


def _one_bar_late(run: MarketRun) -> MarketRun:
    """The run with every order one bar late. A late limit order would fill like any other, so there the fills move."""
    if late := run.replay.one_bar_late():
        return replace(run, replay=late)
    return rerun(run, rules=[delayed(run.rule)]).legs[0]


def affordable(run: BacktestResult) -> BacktestResult:
    """The run, with fractional quantities on each market where whole ones left it too few trades to judge.

    Prices can outgrow the capital during the sealed period, which cannot be known before the opening is spent.
    """

    def starved(leg: MarketRun) -> bool:
        return bool(leg.replay.no_size) and (not leg.events or run.events < SEALED_EVENTS)

    if run.ruined or not any(map(starved, run.legs)):
        return run
    own = [leg.replay.costs for leg in run.legs]
    finer = [replace(each, qty_step=float(f"{each.qty_step * _FRACTION:.12g}")) for each in own]
    return rerun(run, costs=[finer[at] if starved(leg) else own[at] for at, leg in enumerate(run.legs)])
