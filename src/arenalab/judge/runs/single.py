"""Runs one variant on one market."""

from collections.abc import Mapping

from arenalab.core.bars import Bars, Costs
from arenalab.core.progress import Progress
from arenalab.engine.run import Engine
from arenalab.ir.rule import Rule
from arenalab.judge.results import MarketRun


def run_market(
    rule: Rule, values: Mapping[str, float], bars: Bars, first: int, costs: Costs, progress: Progress
) -> MarketRun:
    """Run the rule with these param values. Trading begins at bar index `first`; earlier bars only warm up."""
    (replay,) = Engine(rule, bars, first, costs, progress).replay([values])
    return MarketRun(rule, values, replay)
