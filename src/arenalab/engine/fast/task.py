"""What every back end is given: one rule on one window of bars, laid out for the simulator."""

from dataclasses import replace
from functools import cached_property

from arenalab.core.bars import Bars, Costs
from arenalab.core.progress import Progress
from arenalab.engine.fast.market_arrays import market_arrays
from arenalab.engine.fast.orders import OrderTables
from arenalab.engine.fast.simulate import MarketArrays
from arenalab.ir.expr import TICK, column, walk
from arenalab.ir.rule import Rule


class SweepTask:
    """A rule, bars and costs. Trading runs from bar index `first` to the last bar; earlier bars only warm up."""

    def __init__(self, rule: Rule, bars: Bars, first: int, costs: Costs, progress: Progress | None = None) -> None:
        if bars.tick != costs.tick and column(TICK) in walk(rule.expressions()):
            bars = replace(bars, tick=costs.tick)
        self.rule, self.bars, self.first, self.costs = rule, bars, first, costs
        self.progress = progress or Progress()
        self.orders = OrderTables.of(rule)

    @cached_property
    def market(self) -> MarketArrays:
        return market_arrays(self.bars, self.first, self.costs, self.rule.capital)
