"""What every back end is given: one rule on one window of bars, laid out for the simulator."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from arenalab.core.bars import Bars, Costs
from arenalab.core.progress import Progress
from arenalab.engine.fast.market_arrays import market_arrays
from arenalab.engine.fast.orders import OrderTables
from arenalab.engine.fast.simulate import MarketArrays
from arenalab.engine.fast.tiling import Workload
from arenalab.ir.expr import TICK, column, walk
from arenalab.ir.program import Program
from arenalab.ir.rule import Rule
from arenalab.passes.lower import lowered
from arenalab.passes.tier import tier

if TYPE_CHECKING:
    from arenalab.engine.general.runner import Runner


class SweepTask:
    """A rule, bars and costs. Trading runs from bar index `first` to the last bar; earlier bars only warm up.

    `runner` is set if the general tier runs it: if the rule needs that, or a `program` is given to run in its place.
    """

    def __init__(
        self,
        rule: Rule,
        bars: Bars,
        first: int,
        costs: Costs,
        progress: Progress | None = None,
        program: Program | None = None,
    ) -> None:
        if bars.tick != costs.tick and (rule.language == "pine" or column(TICK) in walk(rule.expressions())):
            bars = replace(bars, tick=costs.tick)
        self.rule, self.bars, self.first, self.costs = rule, bars, first, costs
        self.progress = progress or Progress()
        self.runner: Runner | None = None
        if program or tier(rule) == "general":
            from arenalab.engine.general import runner  # so that a rule of the fast tier never loads it

            self.runner = runner.Runner(program or lowered(rule, bars), bars, first, costs, rule.capital)

    @cached_property
    def orders(self) -> OrderTables:
        return OrderTables.of(self.rule)

    @property
    def workload(self) -> Workload:
        return self.runner or self.orders

    @cached_property
    def market(self) -> MarketArrays:
        return market_arrays(self.bars, self.first, self.costs, self.rule.capital)
